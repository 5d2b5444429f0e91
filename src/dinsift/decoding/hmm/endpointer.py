"""The endpointer cuts a stream of scores into utterances, at the pauses that the search itself finds.

Two searches run side by side. One is held to the grammar. The other, the free loop, may take any of the words in any
order, and so finds what was really said.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from dinsift.decoding.endpointing import Endpointing, EndpointRules
from dinsift.decoding.hmm.background import without_background
from dinsift.decoding.hmm.graph import Graphs, closed_graph_states, with_words_required
from dinsift.decoding.hmm.lattice import Lattice, Path, Span
from dinsift.decoding.hmm.states import FILLER
from dinsift.decoding.hmm.viterbi import ViterbiSearch, search
from dinsift.decoding.protocol import is_recent
from dinsift.units import Floats, frames_to_seconds, seconds_to_frames

# A whole sentence waits for longer than the pauses between groups of digits.
ENDPOINTING = Endpointing(closed=0.3, whole=1.6, unfinished=4, longest=120)
USUAL_RULES = ENDPOINTING.rules(ENDPOINTING)

# A word may be starting unnoticed, so each search goes over up to this much of the pause again.
_OVERLAP = seconds_to_frames(0.5)
_WIDER = 10
_SHORTEST_WORD = seconds_to_frames(0.15)


@dataclass(frozen=True)
class Segment:
    """A segment is a part of the stream with words or other sounds in it. Its paths count frames from `start`."""

    start: int
    scores: Floats
    searched: Floats
    """These are the scores that its lattices come from, in which faint words have given way to silence."""
    lattice: Lattice | None
    """It has the sentences of the grammar, and is None if none is short enough."""
    free: Lattice
    search_wider: Callable[[], Lattice | None]

    @property
    def is_guess(self) -> bool:
        """The free loop found only filler."""
        return not self.free.best.words


class Endpointer:
    def __init__(self, graphs: Graphs, rules: EndpointRules = USUAL_RULES, start: int = 0) -> None:
        self.graphs, self._rules, self._closed = graphs, rules, closed_graph_states(graphs.grammar)
        self.shortest_pause = rules.closed if self._closed.any() else rules.whole
        self._scores: list[Floats]
        self._restart(start)

    @property
    def position(self) -> int:
        """So many frames of the stream have been searched."""
        return self.start + self._own.frames

    @property
    def frames_awaited(self) -> int:
        """No utterance ends before so many more have come."""
        return self._next_check - self._own.frames

    def accept(
        self, scores: Floats, *, last: bool, mask: Callable[[Floats, int], Floats] | None = None
    ) -> Iterator[Segment]:
        """Yield the segments that end in this block. `mask` gets each step's scores and first frame just in time."""
        while len(scores):
            # Decisions fall on frames that the scores alone fix, so the size of the blocks changes nothing.
            step, scores = np.split(scores, [self.frames_awaited])
            self._search(mask(step, self.position) if mask else step)
            if not self.frames_awaited:
                yield from self._check()
        if last:
            yield from self._conclude()

    def best_so_far(self) -> Path:
        return self._own.best_so_far()

    def under(self, graphs: Graphs) -> tuple[Endpointer, list[Segment]]:
        """Return one that has searched the present segment under another grammar, and what ended on the way."""
        other = Endpointer(graphs, self._rules, self.start)
        return other, [each for block in self._scores for each in other.accept(block, last=False)]

    def _restart(self, start: int) -> None:
        grammar, free, settings = self.graphs
        self.start, self._scores, self._next_check = start, [], self.shortest_pause
        self._own = ViterbiSearch(grammar, settings.beam)
        self._free = self._own if free is grammar else ViterbiSearch(free, settings.beam)

    def _search(self, scores: Floats) -> None:
        self._scores.append(scores)
        for each in {self._own, self._free}:
            each.accept(scores)

    def _check(self) -> Iterator[Segment]:
        pause, needed = self._pause()
        if pause < needed:
            # The best path may yet change, and with it the rule.
            self._next_check += min(needed - pause, self.shortest_pause)
            return
        ended, again = self._conclude(), min(pause // 2, _OVERLAP)
        scores = np.concatenate(self._scores)
        self._restart(self.position - again)
        self._search(scores[len(scores) - again :])
        self._next_check += again
        yield from ended

    def _pause(self) -> tuple[int, int]:
        """Return the frames since either search's last word, and how many would end the utterance."""
        paths = [each.best_so_far() for each in {self._own, self._free}]
        words = [span for path in paths for span in path.words]
        last_filler = max((span.end for path in paths for span in path.fillers), default=0)
        frames, graph_state, rules = self._own.frames, self._own.graph_state_so_far(), self._rules
        if not words:  # a sound that was cut in two would be guessed at twice
            usual = USUAL_RULES.unfinished if last_filler > frames - _OVERLAP else USUAL_RULES.whole
            return frames, usual
        first_word, last_word = min(span.start for span in words), max(span.end for span in words)
        if not np.isfinite(self.graphs.grammar.final[graph_state]):
            needed = rules.unfinished
        else:
            needed = rules.closed if self._closed[graph_state] and last_filler <= last_word else rules.whole
        return frames - last_word, rules.hastened(needed, frames - first_word)

    def _conclude(self) -> list[Segment]:
        if not self._own.frames:
            return []
        scores, graphs = np.concatenate(self._scores), self.graphs
        free = self._free.lattice() or search(graphs.free, scores, _WIDER * graphs.settings.beam)
        assert free is not None  # silence always gets through
        if not free.best.words and not _has_other_sound(free.best, scores):
            return []
        heard = self._segment(scores, scores, free if self._own is self._free else self._own.lattice(), free)
        return [self._without_background(heard)]

    def _without_background(self, heard: Segment) -> Segment:
        grammar, free_graph, settings = self.graphs
        if (searched := without_background(heard.scores, heard.free.best, settings.background_share)) is None:
            return heard
        free = search(free_graph, searched, settings.beam)
        assert free is not None
        own = free if grammar is free_graph else search(grammar, searched, settings.beam)
        is_needed = own is not None and own.best.labels == heard.free.best.labels
        return heard if is_needed else self._segment(heard.scores, searched, own, free)

    def _segment(self, scores: Floats, searched: Floats, own: Lattice | None, free: Lattice) -> Segment:
        wider = partial(
            search, with_words_required(self.graphs.grammar), searched, _WIDER * self.graphs.settings.beam
        )
        return Segment(self.start, scores, searched, own if own and own.best.words else wider(), free, wider)


def _has_other_sound(path: Path, scores: Floats) -> bool:
    """The filler counts where its penalties kept it off the path too."""
    edges = np.flatnonzero(np.diff(scores.argmax(axis=1) == FILLER.start, prepend=False, append=False))
    lengths = [*(edges[1::2] - edges[::2]), *(span.end - span.start for span in path.fillers)]
    return bool(max(lengths, default=0) >= _SHORTEST_WORD)


def given_segments(graphs: Graphs, scores: Floats, rules: EndpointRules = USUAL_RULES) -> list[Segment]:
    """Return the segments that a stream gives for a whole recording's `(frames, states)` log scores."""
    segments = list(Endpointer(graphs, rules).accept(scores, last=True))
    return [each for each in segments if not each.is_guess] or [
        each
        for each in segments
        if each.lattice
        and is_recent(*map(frames_to_seconds, (each.start + each.lattice.best.words[-1].end, len(scores))))
    ]


def best_guess(graphs: Graphs, scores: Floats, rules: EndpointRules = USUAL_RULES) -> list[Span]:
    return [
        span
        for each in given_segments(graphs, scores, rules)
        if each.lattice
        for span in each.lattice.best.words
    ]
