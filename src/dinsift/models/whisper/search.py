"""A beam search over Whisper's tokens is held to the grammar, beside a free reading.

The free reading is greedy, and ignores both the grammar and the prompt.

Scores are Whisper's own log probabilities. They are not renormalised over the allowed tokens, because how little
of the probability the grammar gets is what tells other speech apart. Paths are ranked by their merit:

    merit = score - PRIOR_WEIGHT * score over silence + COVERAGE_WEIGHT * sum(log(1 + attention / FLOOR))

The second term is internal language model subtraction: Whisper likes common words whatever it hears. It counts
only for words that attend to new speech, or else a path would gain by repeating itself for ever. The third is a
coverage reward, summed over the speech, with the most attention that any token gave to each position. Without it,
a sentence that skips words or ends early would win, as it has fewer tokens to doubt.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dinsift.models.whisper.spelling import MINUS, POINT
from dinsift.models.whisper.token_graph import Continuations, Places, TokenGraph
from dinsift.models.whisper.token_tree import OVER_SILENCE, PROMPTED, UNPROMPTED, Step, Tokens, TokenTree
from dinsift.units import Floats, Ints

_PRIOR_WEIGHT = 0.5
_COVERAGE_WEIGHT = 0.1
_ATTENTION_FLOOR = 0.01
_REPEATED_SHARE = 0.15  # less of a repetition's attention is new, and twice as much of a real word's
_TWIN_MARGIN = 1  # for the same text in more tokens
_PIECE_MARGIN = 2  # for punctuation before the likeliest token, and for a mere beginning of it
_RANK_COST = 2  # for each better path at the same place
_MOST_MARKS = 2  # tokens of punctuation in a row
_MAX_UNCONSTRAINED_STEPS = 4  # once the grammar's paths have ended


class Beam(NamedTuple):
    paths: int
    margin: float
    """A path that is further behind the best is dropped."""
    rival_margin: float
    """So is one this far behind a path that has reached the same place in the grammar, as both go on alike."""


class Token(NamedTuple):
    end: int
    """The plain spelling of the text has this length once the token is written."""
    score: float
    """This is the log probability of all tokens with its spelling."""
    attention: Floats
    prior: float = 0.0
    """This is its score over silence. Punctuation has none."""


class Reading(NamedTuple):
    score: float = 0.0
    merit: float = 0.0
    sequence: Tokens = (PROMPTED,)
    text: str = ""
    """This is the plain spelling."""
    places: Places = frozenset()
    tokens: tuple[Token, ...] = ()
    coverage: Floats = np.zeros(1, np.float32)
    novelty: float = 1.0
    """It is 1 if the latest word attended to new speech, and 0 if not."""
    regret: float = 0.0
    """Where it ended, the best token, in or out of the grammar, was this much likelier."""


class Outcome(NamedTuple):
    """The readings are ordered from the best, and their last token is the end of the text."""

    sentences: list[Reading]
    beginnings: list[Reading]
    """These stop within a sentence."""
    free: Reading


class Search(NamedTuple):
    graph: TokenGraph
    tree: TokenTree
    speech: Ints
    """These positions of the audio hold speech."""
    beam: Beam

    def run(self, max_tokens: int, *, whole: bool) -> Outcome:
        """Unless the audio is a `whole` utterance, the search ends with the best reading, sentence or not."""
        active = [Reading(places=self.graph.start)]
        sentences: list[Reading] = []
        beginnings: list[Reading] = []
        free = Reading(sequence=(UNPROMPTED,))
        free_steps = _MAX_UNCONSTRAINED_STEPS
        best_merits: dict[str, float] = {}
        for _ in range(max_tokens):
            prompted = [reading.sequence for reading in active]
            over_silence = [(OVER_SILENCE, *sequence[1:]) for sequence in prompted]
            unprompted = [free.sequence] if free_steps > 0 else []
            drafts = self._drafts(active, prompted[:1] + over_silence[:1] + unprompted)
            steps = self.tree.decode(prompted + over_silence + unprompted, drafts)
            if free_steps > 0:
                free = self._likeliest(free, steps[-1])
                free_steps = 0 if free.sequence[-1] == self.graph.end else free_steps - (not active)
            extensions: list[Reading] = []
            for reading, step, prior in zip(active, steps, steps[len(active) :], strict=False):
                if reading.text and not reading.text.endswith((POINT, MINUS)):
                    ended = sentences if self.graph.is_final(reading.places) else beginnings
                    ended.append(self._ending(reading, step))
                extensions += self._extensions(reading, step, prior)
            extensions = _merged(extensions)
            competitors = [*extensions, *sentences, *([] if whole else beginnings)]
            threshold = max((reading.merit for reading in competitors), default=0) - self.beam.margin
            active = self._recombined(
                [reading for reading in extensions if reading.merit > threshold], best_merits
            )
            if not (active or free_steps):
                break
        return Outcome(_merged(sentences), _merged(beginnings), free)

    def _recombined(self, readings: Sequence[Reading], reached: dict[str, float]) -> list[Reading]:
        """Fill the beam with paths that differ. `reached` keeps the best merit of each text at any step."""
        by_place: dict[Places, list[Reading]] = {}
        for each in readings:
            best = reached[each.text] = max(each.merit, reached.get(each.text, -np.inf))
            if self.graph.spelling_of[each.sequence[-1]] and each.merit < best - _TWIN_MARGIN:
                continue
            rivals = by_place.setdefault(each.places, [])
            if not rivals or each.merit > rivals[0].merit - self.beam.rival_margin:
                rivals.append(each)
        ranked = [(rank, each) for rivals in by_place.values() for rank, each in enumerate(rivals)]
        ranked.sort(key=lambda pair: _RANK_COST * pair[0] - pair[1].merit)
        return [each for _, each in ranked[: self.beam.paths]]

    def _drafts(self, live: Sequence[Reading], starts: Sequence[Tokens]) -> list[Tokens]:
        """Where the grammar leaves the best path no choice, its next tokens need no steps of their own."""
        graph = self.graph
        if not live or (graph.is_final(live[0].places) and not graph.spelling_of[live[0].sequence[-1]]):
            return []
        draft = graph.draft(live[0].places)
        return [(*start, *draft[:count]) for start in starts for count in range(1, len(draft) + 1)]

    def _likeliest(self, reading: Reading, step: Step) -> Reading:
        text, score = reading.text + self.graph.spelling_of[step.best], float(step.scores[step.best])
        tokens = (*reading.tokens, Token(len(text), score, step.attention))
        return Reading(reading.score + score, 0, (*reading.sequence, step.best), text, tokens=tokens)

    def _ending(self, reading: Reading, step: Step) -> Reading:
        score = float(step.scores[self.graph.end])
        return reading._replace(
            score=reading.score + score,
            merit=reading.merit + score,
            tokens=(*reading.tokens, Token(len(reading.text), score, step.attention)),
            regret=float(step.scores[step.best]) - score,
        )

    def _extensions(self, reading: Reading, step: Step, prior: Step) -> Iterator[Reading]:
        """The tokens of one spelling share their probability, and the likeliest of them is written."""
        allowed = self.graph.continuations(reading.places)
        scores = step.scores[allowed.tokens]
        scores[self.graph.misfits(reading.text, reading.sequence[-1], allowed)] = -np.inf
        sums, priors = (_sums(each, allowed.starts) for each in (scores, prior.scores[allowed.tokens]))
        coverage, reward, novelty = _covering(reading.coverage, step.attention[self.speech])
        if not reading.text or _is_within_a_word(reading.places):
            novelty = reading.novelty  # the pieces of one word attend to much the same speech
        gains = sums - _PRIOR_WEIGHT * novelty * priors + _COVERAGE_WEIGHT * reward
        # The first spelling is that of punctuation, which is not spoken.
        gains[0], priors[0] = sums[0], 0
        gains[self._hopeless(reading, allowed, sums)] = -np.inf
        for at in np.argsort(-gains)[: self.beam.paths].tolist():
            if gains[at] > -np.inf:
                own, score = slice(allowed.starts[at], allowed.starts[at + 1]), float(sums[at])
                text = reading.text + allowed.spellings[at]
                token = Token(len(text), score, step.attention, float(priors[at]))
                yield Reading(
                    reading.score + score,
                    reading.merit + float(gains[at]),
                    (*reading.sequence, int(allowed.tokens[own][scores[own].argmax()])),
                    text,
                    allowed.places[at],
                    (*reading.tokens, token),
                    coverage if at else reading.coverage,
                    novelty,
                )

    def _hopeless(
        self, reading: Reading, allowed: Continuations, sums: NDArray[np.float64]
    ) -> NDArray[np.bool_]:
        """An odd piece of a word is as unlikely over silence, so its merit would not show how poor it is."""
        if _ends_in_marks(reading):
            sums = np.r_[-np.inf, sums[1:]]
        best = int(sums.argmax())
        hopeless: NDArray[np.bool_] = sums <= sums[best] - self.beam.margin
        for at in np.flatnonzero(~hopeless & (sums < sums[best] - _PIECE_MARGIN)).tolist():
            is_unspoken_or_unfinished = not at or _is_within_a_word(allowed.places[at])
            hopeless[at] = is_unspoken_or_unfinished and allowed.spellings[best].startswith(
                allowed.spellings[at]
            )
        return hopeless


def _covering(before: Floats, attention: Floats) -> tuple[Floats, float, float]:
    """Return the coverage after one more token, the growth of its reward, and the token's novelty from 0 to 1."""
    after = np.maximum(before, attention)
    reward = np.log((after + _ATTENTION_FLOOR) / (before + _ATTENTION_FLOOR)).sum()
    new_share = (after - before).sum() / (attention.sum() + 1e-9)
    return after, float(reward), min(max(float(new_share) / _REPEATED_SHARE - 1, 0), 1)


def _sums(scores: Floats, starts: Ints) -> NDArray[np.float64]:
    """Return the log of the summed probability of each group."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(np.add.reduceat(np.exp(scores, dtype=np.float64), starts[:-1])))


def _is_within_a_word(places: Places) -> bool:
    return all(spelt for _, spelt in places)


def _ends_in_marks(reading: Reading) -> bool:
    ends = [0, *(token.end for token in reading.tokens)]
    return ends[-_MOST_MARKS - 1 :].count(ends[-1]) > _MOST_MARKS


def _merged(readings: Iterable[Reading]) -> list[Reading]:
    """Sum over the readings that have the same plain spelling, and order them from the best."""
    by_text: dict[str, Reading] = {}
    for each in sorted(readings, key=lambda each: -each.merit):
        if (first := by_text.setdefault(each.text, each)) is not each:
            gain = float(np.logaddexp(0, each.merit - first.merit))
            by_text[each.text] = first._replace(score=first.score + gain, merit=first.merit + gain)
    return sorted(by_text.values(), key=lambda each: -each.merit)
