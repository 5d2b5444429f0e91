"""The transcript of a segment becomes timed words, confidences and an N-best list."""

from collections.abc import Iterable
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dinsift.decoding.protocol import n_best_list
from dinsift.grammar.grammar import Grammar
from dinsift.models.whisper.confidence_features import confidence_features, confidence_model
from dinsift.models.whisper.transcriber import Sentence, Transcriber, Transcript
from dinsift.models.whisper.word_times import word_spans
from dinsift.result import NO_SENTENCE, OTHER_SOUND, Alternative, Utterance, Word
from dinsift.units import Seconds, frames_to_seconds


class Decoded(NamedTuple):
    transcript: Transcript
    start: int
    """This is the segment's first frame in the stream."""
    is_speech: NDArray[np.bool_]


def to_utterance(decoded: Decoded) -> Utterance:
    if not (transcript := decoded.transcript).sentences:
        return Utterance((), rejection=NO_SENTENCE)
    confidence = confidence_model().estimate(confidence_features(transcript, int(decoded.is_speech.sum())))
    reason = NO_SENTENCE if transcript.is_unfinished else OTHER_SOUND
    accepted = confidence.accepted and decoded.is_speech.any()
    words = _align_words(decoded, transcript.sentences[0], confidence.words)
    return Utterance(words, rejection=None if accepted else reason, confidence=confidence.sentence)


def alternatives(
    transcriber: Transcriber, grammar: Grammar | None, decoded: Decoded, count: int, since: Seconds
) -> tuple[Alternative, ...]:
    """Return the N best sequences of the words that lie mostly after `since`."""
    sentences = transcriber.n_best(decoded.transcript, count)
    aligned = (_align_words(decoded, sentence, repeat(0)) for sentence in sentences)
    scores = [sentence.score - sentences[0].score for sentence in sentences]
    return n_best_list(aligned, scores, since, grammar)


def _align_words(decoded: Decoded, sentence: Sentence, confidences: Iterable[float]) -> tuple[Word, ...]:
    """Return the timed words. `confidences` covers the spoken ones; an unspoken symbol has confidence 1."""
    spans = word_spans(sentence.words, sentence.reading.tokens, decoded.is_speech)
    spoken_confidences = iter(confidences)
    return tuple(
        Word(
            word.word,
            frames_to_seconds(decoded.start + start),
            frames_to_seconds(decoded.start + end),
            next(spoken_confidences) if word.end > word.start else 1.0,
        )
        for word, (start, end) in zip(sentence.words, spans, strict=True)
    )
