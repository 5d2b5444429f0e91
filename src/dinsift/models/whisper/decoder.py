"""Whisper is a `Decoder`. It decodes each segment of speech when a pause follows it."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dinsift.audio.resampling import resample
from dinsift.audio.vad import speech_power
from dinsift.decoding.endpointing import Endpointing
from dinsift.decoding.hmm.model import HmmModel
from dinsift.decoding.protocol import GUESSED_SECONDS, Hypothesis, Listening, n_best_list
from dinsift.decoding.segmenter import Segment, Segmenter
from dinsift.decoding.user_level import UserLevel
from dinsift.decoding.vad import NetDetector
from dinsift.decoding.wake_word import WakeWord
from dinsift.errors import AudioError, CorpusError, SettingsError
from dinsift.grammar.automaton import Automaton
from dinsift.grammar.grammar import Grammar
from dinsift.models.file import ModelParts, TypedWords
from dinsift.models.whisper.download import get_model_reference
from dinsift.models.whisper.hypotheses import Decoded, alternatives, to_utterance
from dinsift.models.whisper.mel import LONGEST_SECONDS
from dinsift.models.whisper.network import open_network
from dinsift.models.whisper.spelling_graph import Spellings, check_pronounceable, is_silent
from dinsift.models.whisper.taught_words import TaughtWords
from dinsift.models.whisper.transcriber import MOST_TOKENS, Transcriber
from dinsift.models.whisper.verbalization import has_letters
from dinsift.result import Result, Utterance
from dinsift.units import MIXING_RATE, Floats, Seconds, frames_to_seconds, seconds_to_frames
from dinsift.video.mouths import Mouth
from dinsift.words import language_code, split_words

_LONGEST_SECONDS = 20  # the memory for attention grows with the square of this
ENDPOINTING = Endpointing(closed=0.3, whole=0.54, unfinished=1.6, longest=_LONGEST_SECONDS)
_PARTIAL_STEP = seconds_to_frames(0.5)
_PARTIAL_GROWTH = 1.4  # all partial results together then cost about as much as two final ones
_GUESSED_FRAMES = seconds_to_frames(GUESSED_SECONDS)
_CLEAR_SPEECH_FRAMES = seconds_to_frames(0.2)


class WhisperDecoder:
    reads_lips = False
    has_open_vocabulary = True
    interpretable_seconds = 0.0

    def __init__(
        self,
        system: str,
        folder: Path,
        grammar: Grammar | None,
        language: str,
        spellings: Mapping[str, str | Iterable[str]],
        taught: HmmModel | None = None,
    ) -> None:
        self._taught = taught
        self._folder = folder
        self.system = system
        self.grammar = grammar
        self.language = language_code(language)
        self._typed_spellings = {
            word: [texts] if isinstance(texts, str) else list(texts) for word, texts in spellings.items()
        }
        self._spellings = _normalize_spellings(self._typed_spellings, language)
        self._network = open_network(folder)
        self._network.config.get_start_tokens(self.language)
        self.words = tuple(sorted(grammar.automaton.words)) if grammar else ()
        if grammar:
            check_pronounceable(grammar.automaton, self.language, self._spellings)
        self._transcriber = grammar and self._create_transcriber(grammar.automaton)
        self._wake_transcribers: dict[tuple[str, ...], Transcriber] = {}
        """This keeps the latest wake word's, so that each stream need not decode its prompt again."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the network itself."""
        return type(self), (
            self.system,
            self._folder,
            self.grammar,
            self.language,
            self._typed_spellings,
            self._taught,
        )

    def with_grammar(self, grammar: Grammar | None) -> WhisperDecoder:
        if grammar is None and self.words:
            grammar = Grammar.of_words(self.words, repeated=True, language=self.language)
        return WhisperDecoder(
            self.system, self._folder, grammar, self.language, self._typed_spellings, self._taught
        )

    def with_language(self, language: str) -> WhisperDecoder:
        """Return this decoder for `language`, with the grammar's number ranges spelled out in it."""
        self._network.config.get_start_tokens(language_code(language))  # validates the language
        grammar = self.grammar and self.grammar.with_language(language)
        return WhisperDecoder(
            self.system, self._folder, grammar, language, self._typed_spellings, self._taught
        )

    def get_model_parts(self) -> ModelParts:
        pretrained_model = get_model_reference(self._folder)
        return ModelParts(
            self._taught, TypedWords(pretrained_model, self.language, self.grammar, self._typed_spellings)
        )

    def start(self, sample_rate: float, mouths: Iterable[Mouth], listening: Listening) -> _WhisperStream:
        if (listening.endpointing.longest or 0) > _LONGEST_SECONDS:
            raise SettingsError(f"{self.system} takes utterances of at most {_LONGEST_SECONDS} s")
        return _WhisperStream(self, sample_rate, listening)

    def align(
        self, words: Sequence[str], blocks: Iterable[Floats], sample_rate: float, mouths: Iterable[Mouth]
    ) -> Result:
        sound: Floats = np.zeros(0, np.float32)
        for block in blocks:
            if len(sound := np.concatenate([sound, block])) > LONGEST_SECONDS * sample_rate:
                raise AudioError(f"{self.system} aligns at most {LONGEST_SECONDS} s; cut the recording")
        duration, sound = len(sound) / sample_rate, resample(sound, sample_rate, MIXING_RATE)
        words = [word for word in words if has_letters(word) or word in self._spellings]  # skip symbols
        if len(self._network.tokenised(" ".join(words))) > MOST_TOKENS:
            raise CorpusError(f"the transcript is too long for {self.system}; cut the recording")
        if not words:
            return Result((), duration)
        is_speech = NetDetector()(sound, True) > 0.5
        transcript = self._create_transcriber(Automaton.sentence(words)).transcribe(sound, is_speech)
        if not transcript.sentences or len(is_speech) < len(words):
            raise CorpusError(f"{duration:.2f} s of sound is too short for the transcript")
        found = to_utterance(Decoded(transcript, 0, is_speech))
        return Result((Utterance(found.words, confidence=found.confidence),), duration)

    def transcriber(self, wake: WakeWord | None) -> Transcriber:
        if not (self._transcriber and self.grammar):
            raise SettingsError(
                f"{self.system} needs a grammar or words",
                cli_remedy='give some, as in --words "lights on, lights off"',
                ui_remedy="type some words first",
            )
        if not wake:
            return self._transcriber
        transcriber = self._wake_transcribers.get(wake.words)
        if not transcriber:
            check_pronounceable(Automaton.sentence(wake.words), self.language, self._spellings)
            transcriber = self._create_transcriber(wake.before(self.grammar.automaton))
        self._wake_transcribers = {wake.words: transcriber}
        return transcriber

    def taught_words(self, automaton: Automaton) -> TaughtWords | None:
        if not self._taught:
            return None
        silent_words = {word for word in automaton.words if is_silent(word, self._spellings)}
        return TaughtWords(self._taught, automaton, self._create_transcriber, silent_words)

    def _create_transcriber(self, automaton: Automaton) -> Transcriber:
        return Transcriber(self._network, automaton, self.language, self._spellings)


def _normalize_spellings(spellings: Spellings, language: str) -> Spellings:
    """Lowercase the words and their spellings by the rules of `language`, and merge equal words."""
    normalized: dict[str, list[str]] = {}
    for word, texts in spellings.items():
        if len(words := split_words(word, language)) != 1:
            raise SettingsError(f"a spelling is for one word, and not for {word!r}")
        normalized.setdefault(words[0], []).extend(" ".join(split_words(text, language)) for text in texts)
    return normalized


class _WhisperStream:
    notes: tuple[str, ...] = ()
    lips_set_aside = None

    def __init__(self, decoder: WhisperDecoder, rate: float, listening: Listening) -> None:
        self._wake, gate_db, endpointing = listening
        self._gate = None if gate_db is None else UserLevel(gate_db)
        self._rules = endpointing.rules(ENDPOINTING)
        self._segmenter = Segmenter(rate, NetDetector(), self._rules)
        self._level, self._has_spoken = 0.0, False
        self._latest: tuple[Segment, Decoded] | None = None
        self._partial: tuple[Segment, list[str]] | None = None
        self._use(decoder)

    @property
    def awaited(self) -> Seconds:
        return frames_to_seconds(max(self._rules.closed - self._segmenter.silence, 0))

    @property
    def partial(self) -> list[str]:
        if not (segment := self._segmenter.in_progress):
            return []
        if self._latest and self._latest[0] == segment:
            self._partial = segment, self._latest[1].transcript.words_so_far
        if not self._partial or self._partial[0].start != segment.start:
            self._partial = Segment(segment.start, segment.start + _PARTIAL_STEP), []
        if (
            segment.end - segment.start
            >= _PARTIAL_GROWTH * (self._partial[0].end - segment.start) + _PARTIAL_STEP
        ):
            self._partial = segment, self._transcribed(segment, whole=False).transcript.words_so_far
        return self._partial[1]

    def push(self, samples: Floats, *, last: bool) -> Iterator[Hypothesis]:
        segmenter = self._segmenter
        for segment, is_final in segmenter.push(samples, last=last):
            self._has_spoken = True
            if self._is_too_quiet(segment):
                segmenter.close()
            elif (decoded := self._decoded(segment)).transcript.is_unfinished and not is_final:
                continue
            else:
                segmenter.close()
                yield self._with_taught_words(decoded, segment)
        if last and not self._has_spoken and 0 < segmenter.buffer.frames <= _GUESSED_FRAMES:
            yield self._hypothesis(self._decoded(Segment(0, segmenter.buffer.frames)))
        elif (
            (waiting := segmenter.in_progress)
            and segmenter.silence >= self._rules.closed
            and not self._is_too_quiet(waiting)
        ):
            self._decoded(waiting)  # the answer is then at hand when the longer pause is over
        segmenter.forget(
            0 if self._has_spoken or segmenter.buffer.frames > _GUESSED_FRAMES else _GUESSED_FRAMES
        )

    def set_grammar(self, grammar: Grammar | None) -> Iterable[Hypothesis]:
        self._use(self._decoder.with_grammar(grammar))
        return ()

    def padded(self, blocks: Iterable[Floats]) -> Iterable[Floats]:
        return blocks

    def note_accepted(self, utterance: Utterance) -> None:
        if self._gate:
            self._gate.learn(self._level)

    def _use(self, decoder: WhisperDecoder) -> None:
        self._transcriber, self._decoder = decoder.transcriber(self._wake), decoder
        self._latest = self._partial = None
        automaton = self._transcriber.automaton
        self._taught = decoder.taught_words(automaton)
        goes_on = any(
            arcs and final > -math.inf for arcs, final in zip(automaton.arcs, automaton.finals, strict=True)
        )
        self._segmenter.short_pause = self._rules.whole if goes_on else self._rules.closed

    def _is_too_quiet(self, segment: Segment) -> bool:
        if not self._gate:
            return False
        self._level = speech_power(self._segmenter.samples(segment))
        return self._level < self._gate.least

    def _decoded(self, segment: Segment) -> Decoded:
        if not self._latest or self._latest[0] != segment:
            self._latest = segment, self._transcribed(segment, whole=True)
        return self._latest[1]

    def _transcribed(self, segment: Segment, *, whole: bool) -> Decoded:
        samples, is_speech = self._segmenter.samples(segment), self._segmenter.is_speech(segment)
        return Decoded(
            self._transcriber.transcribe(samples, is_speech, whole=whole), segment.start, is_speech
        )

    def _hypothesis(self, decoded: Decoded) -> Hypothesis:
        utterance, self._latest = to_utterance(decoded), None
        is_speech = decoded.is_speech.sum() >= _CLEAR_SPEECH_FRAMES and not decoded.transcript.is_caption
        listing = partial(alternatives, self._transcriber, self._decoder.grammar, decoded)
        return Hypothesis(utterance, not (utterance.accepted or is_speech), listing)

    def _with_taught_words(self, decoded: Decoded, segment: Segment) -> Hypothesis:
        first = self._hypothesis(decoded)
        if not self._taught:
            return first
        samples = self._segmenter.samples(segment)
        if not (found := self._taught.improved(first.utterance, samples, decoded.is_speech, segment.start)):
            return first
        grammar = self._decoder.grammar
        return Hypothesis(found, False, lambda _, since: n_best_list([found.words], [0], since, grammar))
