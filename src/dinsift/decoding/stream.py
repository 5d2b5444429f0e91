"""A stream turns any decoder's hypotheses into utterances. Files, microphones and sockets all take this path."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dinsift.arguments import checked
from dinsift.audio.resampling import check_sample_rate
from dinsift.audio.samples import SampleConverter, Samples, marking_last
from dinsift.decoding.endpointing import Endpointing
from dinsift.decoding.fallback import FallbackStream, LoadFallback
from dinsift.decoding.protocol import (
    Decoder,
    DecoderStream,
    Hypothesis,
    Listening,
    check_reads_lips,
    is_recent,
)
from dinsift.decoding.wake_word import WakeWord
from dinsift.errors import DinsiftError, SettingsError, check_whole_number
from dinsift.files import PathLike
from dinsift.grammar.grammar import Grammar, as_grammar
from dinsift.result import LOW_CONFIDENCE, NO_WAKE_WORD, Utterance
from dinsift.units import Floats, Seconds
from dinsift.video.live import LiveMouths
from dinsift.video.mouths import Mouth

MOST_ALTERNATIVES = 100
_BLOCK_SECONDS = 20


class Stream:
    """A stream recognises one recording that arrives in pieces. Make one with `Recognizer.stream`."""

    def __init__(
        self,
        decoder: Decoder,
        sample_rate: float,
        mouths: Iterable[Mouth] | None,
        *,
        reject: bool,
        min_confidence: float,
        n_best: int,
        wake: str | None,
        gate_db: float | None,
        endpointing: Endpointing | None,
        load_fallback: LoadFallback | None = None,
    ) -> None:
        """Without `mouths`, they come from `accept_picture`.

        With `load_fallback`, `set_grammar` may bring words that `decoder` lacks.
        """
        check_whole_number("n_best", n_best, 1, MOST_ALTERNATIVES)
        check_sample_rate(sample_rate)
        if not 0 <= min_confidence <= 1:
            raise SettingsError(f"min_confidence must be in [0, 1], got {min_confidence:g}")
        self._grammar, self._n_best = decoder.grammar, n_best
        self._decoder = decoder
        self._reject, self._min_confidence = reject, min_confidence
        known = None if decoder.has_open_vocabulary else decoder.words
        self._wake = None if wake is None else WakeWord(wake, known, decoder.language)
        listening = Listening(self._wake, gate_db, endpointing or Endpointing())
        self._camera = LiveMouths()

        def start_stream(decoder: Decoder) -> DecoderStream:
            return decoder.start(sample_rate, self._camera if mouths is None else mouths, listening)

        self._decoding: DecoderStream = (
            FallbackStream(decoder, load_fallback, start_stream, sample_rate)
            if load_fallback
            else start_stream(decoder)
        )
        self._converter, self._rate, self._samples = SampleConverter(sample_rate), sample_rate, 0
        self._due: list[Utterance] = []
        self._guesses: list[Utterance] | None = []
        """Guesses at mere noise wait until the stream ends, and are dropped once there is anything better."""
        self._finished = False

    @property
    def duration(self) -> Seconds:
        """This much audio has been accepted."""
        return self._samples / self._rate

    @property
    def awaited(self) -> Seconds:
        """Less audio than this ends no utterance. Small blocks cost far more than their share, so it can wait."""
        return 0 if self._due else self._decoding.awaited

    @property
    def partial(self) -> str:
        """These are the words so far of the utterance in progress. They may still change."""
        return "" if self._finished else " ".join(self._decoding.partial)

    @property
    def notes(self) -> tuple[str, ...]:
        """They say what the model had to do without."""
        return self._decoding.notes or (() if self.duration else ("there is no sound",))

    @property
    def mouth(self) -> NDArray[np.uint8] | None:
        """This is what lip reading saw in the latest picture, shaped `(55, 81, 3)`, if it found a face."""
        return self._camera.latest.picture

    @property
    def lips_set_aside(self) -> str | None:
        """A model that reads lips says here why they do not count at present, if they do not."""
        return self._decoding.lips_set_aside

    def accept_picture(
        self, picture: ArrayLike, time: Seconds | None = None, *, mouth_only: bool = False
    ) -> None:
        """Take a camera's RGB picture. Its `time` is on the sound's clock. By default, it is now."""
        check_reads_lips(self._decoder)
        if not isinstance(time, Real | None):
            raise SettingsError(f"a picture's time is a number of seconds, not {time!r}")
        self._check_open()
        self._camera.accept(picture, self.duration if time is None else time, mouth_only=mouth_only)

    def accept(self, samples: Samples) -> list[Utterance]:
        """Decode more audio, and return the utterances that ended in it."""
        return self._decode(self._converter.push(samples), last=False)

    def finish(self, samples: Samples = ()) -> list[Utterance]:
        """Decode the last of the audio, if there is more, and return the remaining utterances."""
        return self._decode(self._converter.push(samples), last=True)

    def accept_all(self, blocks: Iterable[Floats]) -> Iterator[Utterance]:
        """Knowing which block is the last lets a short recording go through in a single step."""
        for block, last in marking_last(self._decoding.padded(blocks)):
            yield from self._decode(block, last=last)

    @checked
    def set_grammar(self, grammar: PathLike | Grammar | None) -> None:
        """Apply it to all that has not been returned yet. `None` allows any sequence of the model's words."""
        hypotheses = self._decoding.set_grammar(own := as_grammar(grammar, self._decoder.language))
        self._grammar = own
        self._take(hypotheses)

    def _check_open(self) -> None:
        if self._finished:
            raise DinsiftError("this stream is finished; start another with recognizer.stream()")

    def _decode(self, samples: Floats, *, last: bool) -> list[Utterance]:
        self._check_open()
        self._finished, size = last, int(_BLOCK_SECONDS * self._rate)
        self._samples += len(samples)
        for start in range(0, max(len(samples), 1), size):
            final = last and start + size >= len(samples)
            self._take(self._decoding.push(samples[start : start + size], last=final))
            if self._guesses:
                self._guesses = [
                    each
                    for each in self._guesses
                    if each.words and is_recent(each.words[-1].end, self.duration)
                ]
        given, self._due = self._due + (self._guesses or [] if last else []), []
        given = given if self._reject else [_unless_unaddressed(each) for each in given]
        return [each if each.accepted else replace(each, intent=None) for each in given]

    def _take(self, hypotheses: Iterable[Hypothesis]) -> None:
        for hypothesis in hypotheses:
            whole, utterance = hypothesis.utterance, self._if_confident(self._addressed(hypothesis.utterance))
            if hypothesis.is_guess:
                if self._guesses is not None:
                    self._guesses.append(self._with_alternatives(utterance, hypothesis))
                continue
            self._guesses = None
            if utterance.accepted:
                self._decoding.note_accepted(whole)
                if self._wake:
                    self._wake.note(whole.words, len(whole.words) - len(utterance.words))
            if utterance.words or not utterance.accepted:
                self._due.append(self._with_alternatives(utterance, hypothesis))

    def _if_confident(self, utterance: Utterance) -> Utterance:
        if utterance.accepted and utterance.confidence < self._min_confidence:
            return replace(utterance, rejection=LOW_CONFIDENCE)
        return utterance

    def _addressed(self, utterance: Utterance) -> Utterance:
        """Return it without its wake word, and with its meaning."""
        start = self._wake.command_start(self._grammar, utterance.words) if self._wake else 0
        if start is None:
            return replace(utterance, rejection=NO_WAKE_WORD)
        words = utterance.words[start:]
        meaning = self._grammar.meaning([word.word for word in words])._asdict() if self._grammar else {}
        return replace(utterance, words=words, **meaning)

    def _with_alternatives(self, utterance: Utterance, hypothesis: Hypothesis) -> Utterance:
        if self._n_best == 1 or not utterance.words:
            return utterance
        since = utterance.words[0].start if self._wake else 0
        return replace(utterance, alternatives=hypothesis.alternatives(self._n_best, since))


def _unless_unaddressed(utterance: Utterance) -> Utterance:
    """Accept the utterance, as rejection is off. A wake word that was asked for is still needed."""
    return utterance if utterance.rejection == NO_WAKE_WORD else replace(utterance, rejection=None)
