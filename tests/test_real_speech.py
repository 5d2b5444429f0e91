"""The figures that the docs promise, on real speakers and real noise."""

import pytest

import dinsift
from benchmarks import taught_words, wrong_words
from dinsift.audio.mixing import read_noises
from dinsift.data.corpus.manifest import read_manifest
from tests.support import COMMANDS, rows_of, write_manifest


def errors_by_snr(recognizer, corpus, **options):
    evaluation = dinsift.evaluate(recognizer, corpus, same=[("oh", "zero")], **options)
    assert not evaluation.failures
    return {snr: tally.word_error_percent for snr, tally in evaluation.by_snr().items()}


def digit_errors(recognizer, data, snrs):
    noise = [data / "noise/test-a", data / "noise/test-b"]
    return errors_by_snr(recognizer, data / "digits-test.tsv", noise=noise, snrs=snrs)


def test_gaussians_on_english_digits_in_noise(data):
    gmm = dinsift.train(data / "digits-train.tsv", system="gmm", noise=[data / "noise/train"])
    errors = digit_errors(gmm, data, ["clean", 10, 0])
    assert errors["clean"] <= 1.8
    assert errors[10] <= 6
    assert errors[0] <= 27


def test_the_bundled_model_in_noise(data, digits):
    errors = digit_errors(digits, data, ["clean", 10, 0, -5])
    assert errors["clean"] <= 1.1
    assert errors[10] <= 1.6
    assert errors[0] <= 12
    assert errors[-5] <= 29
    assert errors_by_snr(digits, data / "digits-crowd-test.tsv")["clean"] <= 4.6


@pytest.mark.parametrize(("name", "most"), [("talk", 0), ("events", 0), ("other-words", 16)])
def test_the_bundled_model_rejects(data, digits, name, most):
    verdicts = dinsift.evaluate(digits, data / f"{name}-test.tsv").verdicts_by_snr()["clean"]
    assert verdicts.false_accepts <= most < verdicts.strays


def test_the_bundled_model_bends_few_codes_to_a_grammar(data, digits):
    shares = wrong_words.under_grammars(digits, wrong_words.spoken(data / "digits-test.tsv"))
    assert shares["right"] >= 95
    assert shares["too short"] <= 4  # the aim is 3
    assert shares["too long"] == shares["lacks a digit"] == 0


def test_the_bundled_model_in_echoes_and_rooms(data, digits):
    strings = wrong_words.spoken(data / "digits-test.tsv")
    for delay in wrong_words.ECHO_DELAYS:
        assert wrong_words.word_errors(digits, wrong_words.with_echo(strings, delay)) <= 3
    assert wrong_words.word_errors(digits, wrong_words.in_rooms(strings, data / "rooms/test")) <= 3.5


def test_the_bundled_model_is_silent_through_an_audiobook_in_noise(data, digits):
    noises = read_noises([data / "noise/test-a", data / "noise/test-b"])
    sounds = wrong_words.mixtures(read_manifest(data / "read-test.tsv"), noises, 10)
    assert wrong_words.accepts(digits, sounds) <= 1


def test_a_long_wait_in_noise_costs_the_bundled_model_little(data, digits):
    noises = read_noises(data / "noise/test-b")
    crowd = [each for each in wrong_words.spoken(data / "digits-crowd-test.tsv") for _ in noises]
    at_once, late = (
        wrong_words.word_errors(digits, wrong_words.after_waiting(crowd, noises, wait)) for wait in (0, 10)
    )
    assert at_once <= 23
    assert late <= at_once + 3


def test_auto_finds_the_encoder_better_for_arabic_digits_and_a_second_one_costs_no_room(
    data, whisper, tmp_path
):
    third = write_manifest(tmp_path / "third.tsv", rows_of(read_manifest(data / "arabic-train.tsv")[::3]))
    recognizer = dinsift.train(third, effort="low", gaussians=4, example_seconds=4000)
    compared = recognizer.model.training["compared"]
    assert (recognizer.model.system, compared["net"] < compared["gmm"]) == ("net+encoder", True)
    assert errors_by_snr(recognizer, data / "arabic-test.tsv")["clean"] <= 1
    more = write_manifest(tmp_path / "more.tsv", rows_of(COMMANDS[4:15:5]))
    dinsift.adapt(recognizer, more).save(file := tmp_path / "more.dinsift")
    assert file.stat().st_size <= 15e6
    assert dinsift.load(file).transcribe(COMMANDS[24].path).text == "стоп"


def test_one_teachers_arabic_digits_serve_others_and_keep_other_sounds_out(data, whisper, tmp_path):
    teacher = next(taught_words.teachers(read_manifest(data / "arabic-test.tsv")))
    recognizer = dinsift.train(write_manifest(tmp_path / "takes.tsv", rows_of(teacher.takes)))
    others = taught_words.outcome(recognizer, taught_words.heard(teacher.others, [], "clean"))
    assert others.word_errors <= 3
    assert (others.right >= 92, others.wrong <= 1) == (True, True)
    assert (
        sum(taught_words.files_accepted(recognizer, data / f"{name}.tsv") for name in taught_words.NEGATIVES)
        <= 6
    )
