"""A wrong argument raises a DinsiftError that names it. One whose meaning is evident is taken."""

import inspect
from functools import partial

import numpy as np
import pytest

import dinsift
from dinsift import DinsiftError, FeatureSettings, Grammar, SettingsError, SparseSettings
from tests.support import DIGITS, RATE, SPEECH, said

TAKE, CORPUS = DIGITS[0].path, SPEECH / "digits.tsv"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: Grammar.of_words("one two"), r"words must be a list \(each item text\), not 'one two'"),
        (lambda r: Grammar.of_words([1, 2]), "words must be"),
        (lambda r: dinsift.evaluate(r, CORPUS, snrs="clean"), "snrs must be a list"),
        (lambda r: dinsift.evaluate(r, CORPUS, snrs=["10"]), "a number or clean"),
        (lambda r: dinsift.evaluate(r, CORPUS, same=("oh", "zero")), "same must be"),
        (lambda r: dinsift.evaluate("bundled", CORPUS), "recognizer must be a Recognizer"),
        (lambda r: r.transcribe([0.0], sample_rate="16000"), "sample_rate must be a number or None"),
        (lambda r: r.transcribe(TAKE, reject="no"), "reject must be True or False"),
        (lambda r: r.transcribe(TAKE, gate_db=float("nan")), "gate_db must be a number"),
        (lambda r: r.transcribe(TAKE, video=dinsift.Video(7)), "video must be"),
        (lambda r: r.transcribe("a\0.wav"), "sound must be a path or samples"),
        (
            lambda r: r.transcribe(TAKE, rejection=False),
            "unexpected keyword argument 'rejection'; it takes sound",
        ),
        (lambda r: r.align(TAKE, ["one"]), "text must be text"),
        (lambda r: dinsift.train(CORPUS, gausians=2), "'gausians'; it takes condition"),
        (lambda r: dinsift.train(CORPUS, features={"sample_rate": 8000}), "must be a FeatureSettings"),
        (lambda r: dinsift.train(CORPUS, search={"beam": "wide"}), "beam must be a number"),
        (lambda r: dinsift.train_systems(CORPUS, "gmm"), "systems must be a list"),
    ],
)
def test_a_wrong_argument_is_named(digits, call, message):
    with pytest.raises(SettingsError, match=message):
        call(digits)


def test_no_parameter_of_any_public_function_lets_a_strange_value_through(digits, tmp_path):
    stream = digits.stream(RATE)
    functions = [getattr(dinsift, name) for name in dinsift.__all__ if name.islower()]
    functions += [FeatureSettings, SparseSettings, dinsift.RawAudio, Grammar.from_file, Grammar.from_text]
    functions += [Grammar.of_words, stream.accept, stream.set_grammar, digits.transcribe, digits.align]
    functions += [digits.stream, digits.save, digits.with_grammar, digits.with_noise, digits.with_solver]
    usual = {
        "recognizer": digits,
        "sound": TAKE,
        "text": "one",
        "words": ["one"],
        "systems": ["gmm"],
        "sample_rate": RATE,
    }
    for function in functions:
        parameters = inspect.signature(function).parameters.values()
        needed = [each.name for each in parameters if each.default is each.empty and each.name != "options"]
        call = partial(function, **{name: usual.get(name, tmp_path / "a") for name in needed})
        for each in parameters:
            with pytest.raises(DinsiftError, match=rf"{each.name}\b.*(must be|it takes)|samples"):
                call(**{each.name: object()})


def test_numpy_numbers_and_the_name_bundled_are_taken():
    result = dinsift.load("bundled").transcribe(DIGITS[0].read(RATE), np.int64(RATE), n_best=np.int32(2))
    assert result.text == said(DIGITS[0])
    assert FeatureSettings(sample_rate=np.float32(16_000)) == FeatureSettings(sample_rate=16_000)
