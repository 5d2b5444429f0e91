"""Moves a running stream to an open-vocabulary decoder while its grammar has words that its own decoder lacks."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from dinsift.decoding.protocol import Decoder, DecoderStream, Hypothesis
from dinsift.grammar.grammar import Grammar
from dinsift.result import Alternative, Utterance, Word
from dinsift.units import Floats, Seconds
from dinsift.words import unknown_words

type LoadFallback = Callable[[Grammar | None], Decoder]
"""Returns an open-vocabulary decoder under the given grammar."""

_MAX_REPLAY_SECONDS = 20  # the longest utterance of a pretrained model
_WORD_DECAY_SECONDS = 0.1


def needs_fallback(decoder: Decoder, grammar: Grammar) -> bool:
    return bool(unknown_words(grammar.automaton.words, decoder.words))


class FallbackStream:
    """A `DecoderStream` that keeps the audio since its last hypothesis, and replays it when the decoder changes."""

    def __init__(
        self,
        decoder: Decoder,
        load_fallback: LoadFallback,
        start_stream: Callable[[Decoder], DecoderStream],
        sample_rate: float,
    ) -> None:
        self._decoder = decoder
        self._load_fallback = load_fallback
        self._start_stream = start_stream
        self._sample_rate = sample_rate
        self._stream = start_stream(decoder)
        self._uses_fallback = False
        self._offset_seconds = 0.0  # the time of the first sample that `_stream` received
        self._blocks = deque[Floats]()
        self._buffer_start = 0  # the index of the first sample in `_blocks`
        self._sample_count = 0
        self._replay_start = 0

    @property
    def awaited(self) -> Seconds:
        return self._stream.awaited

    @property
    def partial(self) -> Sequence[str]:
        return self._stream.partial

    @property
    def notes(self) -> tuple[str, ...]:
        return self._stream.notes

    @property
    def lips_set_aside(self) -> str | None:
        return self._stream.lips_set_aside

    def padded(self, blocks: Iterable[Floats]) -> Iterable[Floats]:
        return self._stream.padded(blocks)

    def note_accepted(self, utterance: Utterance) -> None:
        self._stream.note_accepted(_shift_times(utterance, -self._offset_seconds))

    def push(self, samples: Floats, *, last: bool) -> Iterable[Hypothesis]:
        self._blocks.append(samples.copy())  # the caller may reuse its array
        self._sample_count += len(samples)
        self._discard_before(self._sample_count - round(_MAX_REPLAY_SECONDS * self._sample_rate))
        return self._track_hypotheses(self._stream.push(samples, last=last))

    def set_grammar(self, grammar: Grammar | None) -> Iterable[Hypothesis]:
        uses_fallback = needs_fallback(self._decoder, grammar) if grammar else self._uses_fallback
        if grammar is None or uses_fallback == self._uses_fallback:
            return self._track_hypotheses(self._stream.set_grammar(grammar))
        decoder = self._load_fallback(grammar) if uses_fallback else self._decoder.with_grammar(grammar)
        self._stream = self._start_stream(decoder)
        self._uses_fallback = uses_fallback
        self._offset_seconds = self._replay_start / self._sample_rate
        samples = np.concatenate([np.zeros(0, np.float32), *self._blocks])
        return self._track_hypotheses(
            self._stream.push(samples[self._replay_start - self._buffer_start :], last=False)
        )

    def _discard_before(self, sample_index: int) -> None:
        self._replay_start = min(max(self._replay_start, sample_index), self._sample_count)
        while self._blocks and self._buffer_start + len(self._blocks[0]) <= self._replay_start:
            self._buffer_start += len(self._blocks.popleft())

    def _track_hypotheses(self, hypotheses: Iterable[Hypothesis]) -> Iterator[Hypothesis]:
        """Yield `hypotheses` on the clock of the whole stream, and never replay their audio."""
        for hypothesis in hypotheses:
            shifted = _shift_hypothesis(hypothesis, self._offset_seconds)
            if shifted.utterance.words and not shifted.is_guess:
                end_seconds = shifted.utterance.words[-1].end + _WORD_DECAY_SECONDS
                self._discard_before(round(end_seconds * self._sample_rate))
            yield shifted


def _shift_hypothesis(hypothesis: Hypothesis, offset_seconds: Seconds) -> Hypothesis:
    def list_alternatives(count: int, since: Seconds) -> tuple[Alternative, ...]:
        alternatives = hypothesis.alternatives(count, since - offset_seconds)
        return tuple(_shift_times(alternative, offset_seconds) for alternative in alternatives)

    return Hypothesis(
        _shift_times(hypothesis.utterance, offset_seconds), hypothesis.is_guess, list_alternatives
    )


def _shift_times[Sentence: (Utterance, Alternative)](sentence: Sentence, offset_seconds: Seconds) -> Sentence:
    def shift_word(word: Word) -> Word:
        return replace(word, start=word.start + offset_seconds, end=word.end + offset_seconds)

    return replace(sentence, words=tuple(map(shift_word, sentence.words)))
