"""The lattice is what a search leaves behind. It gives the best path, N-best lists and word posteriors."""

import heapq
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dinsift.decoding.hmm.graph import NO_WORD, OTHER_SOUND
from dinsift.jit import kernel
from dinsift.units import Floats, Ints


class Span(NamedTuple):
    """A span is an arc's label, and the frames that a path spent in it."""

    label: int
    start: int
    end: int


@dataclass(frozen=True)
class Path:
    spans: tuple[Span, ...]
    score: float

    @property
    def words(self) -> list[Span]:
        return [span for span in self.spans if span.label > NO_WORD]

    @property
    def labels(self) -> tuple[int, ...]:
        return tuple(span.label for span in self.words)

    @property
    def fillers(self) -> list[Span]:
        return [span for span in self.spans if span.label == OTHER_SOUND]


class Backpointers(NamedTuple):
    """There is one entry for each time that a path left an arc, in order of time. Backpointer 0 is the start."""

    arc: Ints
    previous: Ints
    winner: Ints
    """This is the best of the backpointers that reached the same graph state in the same frame.

    Only it is continued.
    """
    end: Ints
    score: Floats

    @classmethod
    def empty(cls, room: int) -> Backpointers:
        arc, previous, winner, end = np.zeros((4, room), np.int32)
        return cls(arc, previous, winner, end, np.zeros(room))

    def doubled(self) -> Backpointers:
        return Backpointers._make(np.concatenate([column, column]) for column in self)

    def first(self, count: int) -> Backpointers:
        return Backpointers(
            self.arc[:count], self.previous[:count], self.winner[:count], self.end[:count], self.score[:count]
        )

    def span(self, pointer: int, labels: Ints) -> Span:
        start = self.end.item(self.previous.item(pointer))
        return Span(labels.item(self.arc.item(pointer)), start, self.end.item(pointer))

    def spans(self, pointer: int, labels: Ints) -> tuple[Span, ...]:
        """Return the path that ends with `pointer`."""
        spans = []
        while pointer:
            spans.append(self.span(pointer, labels))
            pointer = self.previous.item(pointer)
        return tuple(reversed(spans))


class Lattice:
    def __init__(
        self, pointers: Backpointers, labels: Ints, last_pointers: Ints, final_weights: Floats
    ) -> None:
        self._pointers, self._labels = pointers, labels
        self._last_pointers, self._final_weights = last_pointers, final_weights

    @cached_property
    def best(self) -> Path:
        totals = self._pointers.score[self._last_pointers] + self._final_weights
        return Path(
            self._pointers.spans(int(self._last_pointers[totals.argmax()]), self._labels), float(totals.max())
        )

    def running_scores(self) -> dict[int, float]:
        """Return the best path's score at its start and at the end of each span, by frame."""
        totals = self._pointers.score[self._last_pointers] + self._final_weights
        pointer, scores = self._last_pointers.item(totals.argmax()), {0: 0.0}
        while pointer:
            scores[self._pointers.end.item(pointer)] = self._pointers.score.item(pointer)
            pointer = self._pointers.previous.item(pointer)
        return scores

    def confidences(self, words: list[Span], scale: float) -> list[float]:
        """Return each word's share among the words, and the pause, that some path has at its middle frame."""
        middles = np.array([(word.start + word.end) // 2 for word in words], np.int32)
        rivals = _best_by_label(self._pointers, self._labels, self._rest, middles)
        odds = np.exp((rivals - self.best.score) / scale)
        return [float(row[word.label + 1] / row.sum()) for row, word in zip(odds, words, strict=True)]

    def n_best(self, count: int) -> list[Path]:
        """Return the best paths with different words, best first. Pauses are left out of all but the first.

        A word keeps only its best start for each end, so a rival may score a little lower than it would alone.
        """
        pointers, rest = self._pointers, self._rest
        usable = np.flatnonzero(np.isfinite(rest[pointers.winner]))[1:]
        usable = usable[np.argsort(pointers.previous[usable], kind="stable")]
        first_after = np.searchsorted(pointers.previous[usable], np.arange(len(rest) + 1))
        paths = {self.best.labels: self.best}
        seen = set()
        # A* from the start. `rest` is exact, so whole paths come off the queue in order.
        queue: list[tuple[float, int, float, tuple[Span, ...]]] = [(-rest[0], 0, 0.0, ())]
        while queue and len(paths) < count:
            estimate, at, score, words = heapq.heappop(queue)
            labels = tuple(word.label for word in words)
            if (at, labels) in seen:
                continue
            seen.add((at, labels))
            if at in self._last_pointers:
                paths.setdefault(labels, Path(words, -float(estimate)))
            for pointer in usable[first_after[at] : first_after[at + 1]].tolist():
                span, winner = pointers.span(pointer, self._labels), pointers.winner.item(pointer)
                total = score + pointers.score.item(pointer) - pointers.score.item(at)
                longer = words if span.label <= NO_WORD else (*words, span)
                heapq.heappush(queue, (-total - rest[winner], winner, total, longer))
        return list(paths.values())

    @cached_property
    def _rest(self) -> Floats:
        """Return for each winning backpointer the best score that can still be added on the way to the end."""
        rest = np.full(len(self._pointers.score), -np.inf)
        rest[self._last_pointers] = self._final_weights
        _sweep_back(self._pointers, rest)
        return rest


@kernel
def _sweep_back(pointers: Backpointers, rest: Floats) -> None:
    for pointer in range(len(rest) - 1, 0, -1):
        previous = pointers.previous[pointer]
        rest[previous] = max(
            rest[previous],
            pointers.score[pointer] - pointers.score[previous] + rest[pointers.winner[pointer]],
        )


@kernel
def _best_by_label(pointers: Backpointers, labels: Ints, rest: Floats, frames: Ints) -> Floats:
    """`[i, label + 1]` is the score of the best whole path that has `label` at `frames[i]`, which ascend."""
    largest = 0
    for label in labels:
        largest = max(largest, label)
    best = np.full((len(frames), largest + 2), -np.inf)
    passed = 0
    for pointer in range(1, len(rest)):
        while passed < len(frames) and frames[passed] < pointers.end[pointer]:
            passed += 1
        column, through = (
            max(labels[pointers.arc[pointer]] + 1, 0),
            pointers.score[pointer] + rest[pointers.winner[pointer]],
        )
        i = passed - 1
        while i >= 0 and frames[i] >= pointers.end[pointers.previous[pointer]]:
            best[i, column] = max(best[i, column], through)
            i -= 1
    return best
