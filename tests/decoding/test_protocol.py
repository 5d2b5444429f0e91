"""A decoder without any HMM gets files, streams, wake words, slots and rejection from the protocol alone."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import soundfile

from dinsift import Grammar, Recognizer, SettingsError, Utterance, Word
from dinsift.decoding.protocol import Hypothesis
from tests.support import RATE, grammar

TONES = {"low": 400, "high": 900}


@dataclass(frozen=True)
class ToneDecoder:
    """Each second of audio is one word, by its pitch."""

    grammar: Grammar | None = None
    system, words, interpretable_seconds, align = "tones", tuple(TONES), 0, NotImplemented
    language = "en"
    reads_lips = has_open_vocabulary = False

    def with_grammar(self, grammar):
        return replace(self, grammar=grammar)

    def start(self, sample_rate, mouths, listening):
        return ToneStream()


class ToneStream(list):
    awaited, partial, notes = 0, (), ()

    def push(self, samples, *, last):
        self.append(samples)
        if last:
            pitches = np.abs(np.fft.rfft(np.concatenate(self).reshape(-1, RATE))).argmax(axis=1)
            words = tuple(
                Word("high" if pitch > 650 else "low", at, at + 1, 1) for at, pitch in enumerate(pitches)
            )
            yield Hypothesis(Utterance(words, confidence=1), False, lambda count, since: ())

    def padded(self, blocks):
        return blocks

    def note_accepted(self, utterance):
        pass


def test_another_decoder_serves_files_and_streams(tmp_path):
    sound = np.concatenate(
        [np.sin(2 * np.pi * TONES[word] * np.arange(RATE) / RATE) for word in ("high", "low")]
    )
    soundfile.write(tmp_path / "a.flac", sound / 2, RATE)
    recognizer = Recognizer(ToneDecoder())
    assert recognizer.transcribe(tmp_path / "a.flac").text == "high low"
    assert recognizer.transcribe(sound[RATE:], RATE, wake="high").text == ""
    stream = recognizer.with_grammar(grammar("public <s> = low {pitch};")).stream(RATE, wake="high")
    assert [(each.text, each.slots) for each in stream.accept(sound) + stream.finish()] == [
        ("low", {"pitch": "low"})
    ]
    with pytest.raises(SettingsError, match="a model that dinsift trained, and not tones"):
        recognizer.save(tmp_path / "a.dinsift")
