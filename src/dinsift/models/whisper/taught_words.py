"""Each segment gets a second reading, in which taught words are spotted by their sound and Whisper reads the rest."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dinsift.decoding.hmm.model import HmmModel
from dinsift.decoding.hmm.spotting import Spotter
from dinsift.grammar.automaton import Automaton
from dinsift.models.whisper.hypotheses import Decoded, to_utterance
from dinsift.models.whisper.transcriber import Transcriber
from dinsift.result import MIN_CONFIDENCE, Utterance, Word
from dinsift.units import HOP, Floats, Seconds, frames_to_seconds, seconds_to_frames
from dinsift.words import word_key

_MAX_ATTEMPTS = 3


class TaughtWords:
    def __init__(
        self,
        model: HmmModel,
        automaton: Automaton,
        create_transcriber: Callable[[Automaton], Transcriber],
        silent_words: set[str],
    ) -> None:
        self._automaton = automaton
        self._create_transcriber = create_transcriber
        self._silent_words = silent_words
        shared = sorted(automaton.words - model.states.unknown(automaton.words))
        self._spotter = Spotter(model, shared) if shared else None
        self._typed_as = {word_key(word): word for word in shared}

    def improved(
        self, typed: Utterance, samples: Floats, is_speech: NDArray[np.bool_], start: int
    ) -> Utterance | None:
        """Return a sentence with taught words, if it is better than Whisper's own. `start` is the first frame."""
        found, is_all = self._spotter.spot(samples) if self._spotter else ([], False)
        spots = [replace(word, word=self._typed_as[word_key(word.word)]) for word in found]
        is_credible = typed.accepted and typed.confidence >= MIN_CONFIDENCE
        if is_credible and _is_within(spots, typed.words):
            return None
        if not (own := self._sentence(spots, is_all, samples, is_speech)):
            return None
        # Whisper passes over a word that it cannot spell, and is sure of the others all the same.
        is_better = not is_credible or own.confidence > typed.confidence or _is_within(typed.words, own.words)
        return replace(own, words=_in_turn(own.words, frames_to_seconds(start))) if is_better else None

    def _sentence(
        self, spots: Sequence[Word], is_all: bool, samples: Floats, is_speech: NDArray[np.bool_]
    ) -> Utterance | None:
        if is_all and (words := self._complete_sentence(spots)):
            return Utterance(words, confidence=math.prod(word.confidence for word in spots))
        # A part of a typed word may be spotted as a taught one, so the least confident spots are dropped in turn.
        for threshold in sorted(word.confidence for word in spots)[-_MAX_ATTEMPTS:]:
            kept = [word for word in spots if word.confidence >= threshold]
            if (rest := self._around(kept, samples, is_speech)) and rest.accepted:
                spoken = [word for word in rest.words if word.word not in self._silent_words]
                merged = sorted([*kept, *spoken], key=lambda word: word.start + word.end)
                if words := self._complete_sentence(merged):
                    confidence = rest.confidence * math.prod(word.confidence for word in kept)
                    return Utterance(words, confidence=confidence)
        return None

    def _complete_sentence(self, words: Sequence[Word]) -> tuple[Word, ...]:
        """Return `words` with the unspoken symbols that make them a sentence, or nothing if they are none."""
        paths: dict[tuple[int, int], tuple[Word, ...]] = {(0, 0): ()}
        queue = [(0, 0)] if words else []
        for state, index in queue:
            path = paths[state, index]
            if index == len(words) and self._automaton.finals[state] > -math.inf:
                return path
            for arc in self._automaton.arcs[state]:
                if index < len(words) and arc.word == words[index].word:
                    successor = arc.target, index + 1
                    word = words[index]
                elif arc.word in self._silent_words:
                    successor = arc.target, index
                    time = path[-1].end if path else words[0].start
                    word = Word(arc.word, time, time, 1.0)
                else:
                    continue
                if successor not in paths:
                    paths[successor] = (*path, word)
                    queue.append(successor)
        return ()

    def _around(
        self, spots: Sequence[Word], samples: Floats, is_speech: NDArray[np.bool_]
    ) -> Utterance | None:
        if not (automaton := self._automaton.remove_subsequence([word.word for word in spots])).arcs[0]:
            return None
        samples, is_speech = samples.copy(), is_speech.copy()
        for word in spots:
            first, last = map(seconds_to_frames, (word.start, word.end))
            samples[first * HOP : last * HOP], is_speech[first:last] = 0, False
        return to_utterance(
            Decoded(self._create_transcriber(automaton).transcribe(samples, is_speech), 0, is_speech)
        )


def _is_within(words: Sequence[Word], others: Sequence[Word]) -> bool:
    """Tell whether the others have these words, in this order."""
    rest = (each.word for each in others)
    return all(each.word in rest for each in words)


def _in_turn(words: Sequence[Word], offset: Seconds) -> tuple[Word, ...]:
    """Whisper's words may reach across a taught one, so each ends where the next starts, at the latest."""
    timed: list[Word] = []
    for word, following in zip(words, [*words[1:], None], strict=True):
        first = max(word.start + offset, timed[-1].end if timed else 0)
        last = min(word.end, following.start) if following and following.start > word.start else word.end
        timed.append(replace(word, start=first, end=max(last + offset, first)))
    return tuple(timed)
