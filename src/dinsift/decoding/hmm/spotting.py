"""Keyword spotting finds a model's words within other speech."""

from collections.abc import Iterable, Iterator

import numpy as np

from dinsift.decoding.hmm.endpointer import given_segments
from dinsift.decoding.hmm.gated_scoring import sound_scoring
from dinsift.decoding.hmm.graph import build_graphs
from dinsift.decoding.hmm.hypotheses import to_utterance
from dinsift.decoding.hmm.model import HmmModel
from dinsift.decoding.hmm.states import SILENCE
from dinsift.grammar.automaton import Automaton
from dinsift.result import MIN_CONFIDENCE, Utterance, Word
from dinsift.units import MIXING_RATE, Floats, seconds_to_frames


class Spotter:
    def __init__(self, model: HmmModel, words: Iterable[str]) -> None:
        """It looks for these of the model's `words`."""
        self._model, self._graphs = model, build_graphs(Automaton.loop(words), model.states, model.search)

    def spot(self, samples: Floats) -> tuple[list[Word], bool]:
        """Return the words that are probably there, and whether they are accepted as all that was said."""
        scoring = sound_scoring(self._model, MIXING_RATE)
        utterances = self._utterances(scores := scoring.push(samples, last=True))
        words = [word for each in utterances for word in each.words]
        if words and all(each.accepted and _is_probable(each) for each in utterances):
            return words, True
        return [each for word in words for each in self._alone(word, scores)], False

    def _alone(self, word: Word, scores: Floats) -> Iterator[Word]:
        """The speech around the word would count against it, so silence takes its place."""
        own = slice(seconds_to_frames(word.start), seconds_to_frames(word.end))
        isolated = np.full_like(scores, scores.min())
        isolated[:, SILENCE], isolated[own] = 0, scores[own]
        return (found for each in self._utterances(isolated) if _is_probable(each) for found in each.words)

    def _utterances(self, scores: Floats) -> list[Utterance]:
        return [to_utterance(self._model, segment) for segment in given_segments(self._graphs, scores)]


def _is_probable(utterance: Utterance) -> bool:
    return utterance.confidence >= MIN_CONFIDENCE
