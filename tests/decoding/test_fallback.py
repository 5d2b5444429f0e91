"""`load()` without a model follows later grammars, as if each had been given to it."""

import pickle

import numpy as np
import pytest

import dinsift
from dinsift.data.corpus.manifest import read_manifest
from tests.support import DIGIT, DIGITS, RATE, SPEECH, grammar, in_a_row

LIGHTS_ON = read_manifest(SPEECH / "phrases.tsv")[0]
DIGIT_GRAMMAR = grammar(f"{DIGIT} public <code> = <d>+;")
MIXED_GRAMMAR = grammar(f"{DIGIT} public <code> = <d>+; public <lights> = lights (on | off);")

pytestmark = pytest.mark.usefixtures("whisper")


def test_with_grammar_gives_the_result_of_load():
    recognizer = pickle.loads(pickle.dumps(dinsift.load(grammar=DIGIT_GRAMMAR)))
    result = recognizer.with_grammar(MIXED_GRAMMAR).transcribe(LIGHTS_ON.path)
    assert result.text == "lights on"
    assert result == dinsift.load(grammar=MIXED_GRAMMAR).transcribe(LIGHTS_ON.path)


def test_wake_word_and_transcript_may_bring_other_words():
    recognizer = dinsift.load(grammar=DIGIT_GRAMMAR)
    samples = in_a_row(0.5, LIGHTS_ON, 1, DIGITS[0], 1)
    assert recognizer.transcribe(samples, RATE, wake="lights on").text == "seven three one"
    assert [utterance.text for utterance in recognizer.stream(RATE, wake="lights on").finish(samples)] == [
        "seven three one"
    ]
    assert dinsift.load().align(LIGHTS_ON.path, "lights on").text == "lights on"


def test_named_model_is_never_replaced():
    recognizer = dinsift.load("bundled")
    for change_grammar in (recognizer.with_grammar, recognizer.stream(RATE).set_grammar):
        with pytest.raises(dinsift.GrammarError, match="lights"):
            change_grammar(MIXED_GRAMMAR)


def test_stream_switches_in_mid_utterance_and_keeps_its_clock():
    pieces = [in_a_row(1, DIGITS[0], 3), in_a_row(0.5, LIGHTS_ON, 3), in_a_row(0.5, DIGITS[2], 3)]
    stream = dinsift.load(grammar=DIGIT_GRAMMAR).stream(RATE, n_best=2)
    utterances = stream.accept(pieces[0])
    for samples, next_grammar in zip(pieces[1:], [MIXED_GRAMMAR, DIGIT_GRAMMAR], strict=True):
        first_half = samples[: round(0.9 * RATE)].copy()
        utterances += stream.accept(first_half)
        first_half[:] = 0  # as a caller that reuses its buffer does
        stream.set_grammar(next_grammar)
        utterances += stream.accept(samples[len(first_half) :])
    utterances += stream.finish()
    assert [(utterance.text, utterance.intent) for utterance in utterances] == [
        ("seven three one", "code"),
        ("lights on", "lights"),
        ("nine two four six", "code"),
    ]
    expected_starts = np.cumsum([0, *map(len, pieces[:2])]) / RATE + [1, 0.5, 0.5]
    assert [utterance.words[0].start for utterance in utterances] == pytest.approx(expected_starts, abs=0.2)
    assert [utterance.alternatives[0].words[0].start for utterance in utterances] == pytest.approx(
        expected_starts, abs=0.2
    )
