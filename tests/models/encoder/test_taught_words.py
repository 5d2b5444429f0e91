import subprocess
import sys

import numpy as np
import pytest
import soundfile

import dinsift
from dinsift.audio.mixing import Mixture, Noise
from dinsift.audio.resampling import resample
from dinsift.models.encoder.embedding import EmbeddingStream
from tests.support import (
    COMMANDS,
    DIGITS,
    ORDERS,
    RATE,
    grammar,
    hiss,
    in_a_row,
    offline,
    rows_of,
    run,
    said,
    trimmed,
    write_manifest,
)

TEACHER, STRANGERS = COMMANDS[:5], COMMANDS[20:]  # one man teaches, and women speak
STOP = said(COMMANDS[4])
STOPS = [take for take in COMMANDS if said(take) == STOP]
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from dinsift.cli import main; main()"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_manifest(tmp_path_factory.mktemp("teacher") / "takes.tsv", rows_of(TEACHER))


@pytest.fixture(scope="module")
def taught_file(whisper, corpus):
    command = [sys.executable, "-c", WITHOUT_TORCH, "train", corpus, "--out", corpus.with_name("m.dinsift")]
    subprocess.run(command, check=True)
    return command[-1]


@pytest.fixture(scope="module")
def taught(taught_file):
    return dinsift.load(taught_file)


@pytest.fixture(scope="module")
def extended(whisper, digits, corpus):
    dinsift.adapt(digits, corpus).save(file := corpus.with_name("extended.dinsift"))
    return dinsift.load(file)


def texts(recognizer, takes, **options):
    return [recognizer.transcribe(take.path, **options).text for take in takes]


def right(recognizer, takes, **options):
    return sum(map(str.__eq__, texts(recognizer, takes, **options), map(said, takes), strict=True))


def test_one_voice_teaches_words_and_strings_for_other_voices(taught):
    assert taught.model.system == "encoder"
    assert right(taught, STRANGERS) >= 19
    assert right(taught, ORDERS, reject=False) >= 5


def test_they_are_understood_in_noise(taught):
    white, sounds = Noise("white", hiss(10, 1)), (take.read(RATE) for take in STRANGERS)
    heard = (
        taught.transcribe(Mixture(white, 0, 10).render(each), RATE, reject=False).text for each in sounds
    )
    assert sum(map(str.__eq__, heard, map(said, STRANGERS), strict=True)) >= 17


def test_other_speech_and_noise_are_rejected(taught):
    assert not any(texts(taught, DIGITS))
    assert not taught.transcribe(hiss(20, 0.1), RATE).text


def test_a_faint_word_in_the_noise_before_the_speaker_is_dropped_but_not_in_quiet(taught, monkeypatch):
    speech = in_a_row(1.5, trimmed(COMMANDS[5]) / 4, 1, COMMANDS[21], 1)
    noisy = speech + hiss(len(speech) / RATE, trimmed(COMMANDS[21]).std() / 6)

    def heard(sound):
        return taught.transcribe(sound, RATE, reject=False).text.split()

    assert heard(speech) == [said(COMMANDS[5]), said(COMMANDS[21])]
    assert heard(noisy) == [said(COMMANDS[21])]
    monkeypatch.setattr(type(taught.model.scorer), "is_deaf_to_level", False)
    assert len(heard(noisy)) == 2


def test_the_file_is_small_and_needs_nothing_else(taught_file, tmp_path):
    assert taught_file.stat().st_size <= 15e6
    done = run("transcribe", STRANGERS[0].path, "--model", taught_file, env=offline(tmp_path))
    assert done.stdout == f"{said(STRANGERS[0])}\n"


def test_the_same_seed_gives_the_same_bytes(taught_file, corpus, tmp_path):
    dinsift.train(corpus, jobs=2).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == taught_file.read_bytes()


@pytest.mark.parametrize("block", [160, 7001])
def test_the_size_of_the_blocks_changes_nothing(taught, extended, block):
    sound = in_a_row(
        0.5, *COMMANDS[20:30], 3, COMMANDS[31], 2
    )  # the first run of speech is over two windows long
    embedder = taught.model.scorer.embedder
    stream, pieces = EmbeddingStream(embedder), np.split(sound, range(block, len(sound), block))
    rows = np.concatenate([stream.push(piece, last=piece is pieces[-1]) for piece in pieces])
    assert len(rows) == len(sound) // 160
    assert rows == pytest.approx(EmbeddingStream(embedder).push(sound, last=True), abs=1e-4)
    for recognizer in (taught, extended):
        live = recognizer.stream(RATE, reject=False)
        utterances = [each for piece in pieces for each in live.accept(piece)] + live.finish()
        assert (
            " ".join(each.text for each in utterances)
            == recognizer.transcribe(sound, RATE, reject=False).text
        )


def test_a_word_recorded_as_a_negative_no_longer_passes_for_one_like_it(whisper, tmp_path):
    left, others = ([take for take in COMMANDS if said(take) == word] for word in ("влево", "вправо"))
    plain, warned = (
        dinsift.train(write_manifest(tmp_path / "takes.tsv", rows_of(left[:3]) + extra), effort="low")
        for extra in ([], [(take.path, "", take.speaker) for take in others[:3]])
    )

    def confidence(recognizer, takes):
        found = (each for take in takes for each in recognizer.transcribe(take.path).utterances)
        return sum(each.confidence for each in found) / len(takes)

    assert confidence(warned, others[3:]) < confidence(plain, others[3:]) / 2
    assert right(warned, left[3:]) == 5


def test_takes_of_an_odd_voice_adapt_the_words_to_it(taught, tmp_path):
    def odd(take):
        soundfile.write(
            file := tmp_path / f"{take.path.stem}.wav", resample(take.read(RATE), RATE * 1.6, RATE), RATE
        )
        return file, said(take)

    adapted = dinsift.adapt(taught, write_manifest(tmp_path / "odd.tsv", map(odd, STRANGERS[:5])))
    before, after = (
        sum(each.transcribe(file).text == text for file, text in map(odd, STRANGERS[5:]))
        for each in (taught, adapted)
    )
    assert after >= before + 3
    assert right(adapted, COMMANDS[5:20]) >= 14


def test_words_added_to_the_bundled_digits_leave_those_as_they_were(extended, digits):
    assert right(extended, STRANGERS) >= 18
    for take in DIGITS:
        before, after = (each.transcribe(take.path) for each in (digits, extended))
        assert after.text == before.text == said(take)
        assert [word.end for word in after.words] == [word.end for word in before.words]
    own = extended.with_grammar(grammar(f"public <s> = (five | six) {{code}} {STOP};"))
    (utterance,) = own.transcribe(in_a_row(0.5, DIGITS[1], 0.2, STOPS[5], 0.5), RATE).utterances
    assert (utterance.accepted, utterance.text, utterance.slots) == (True, f"five {STOP}", {"code": "five"})


@pytest.mark.parametrize("base", ["bundled", "encoder"])
def test_words_are_added_twice_and_the_second_time_offline(whisper, base, tmp_path):
    old, new = tmp_path / "old.dinsift", tmp_path / "new.dinsift"
    first, second, third = (
        write_manifest(tmp_path / f"{at}.tsv", rows_of(COMMANDS[at:15:5])) for at in (0, 4, 2)
    )
    start = dinsift.load() if base == "bundled" else dinsift.train(first, effort="low")
    dinsift.adapt(start, second).save(old)
    assert (
        "cannot be downloaded"
        not in run("train", third, "--from", old, "--out", new, env=offline(tmp_path)).stderr
    )
    takes = [take for take in STRANGERS if said(take) in dinsift.load(new).words]
    assert len(takes) == (8 if base == "bundled" else 12)
    assert right(dinsift.load(new), takes) >= len(takes) - 1


def test_offline_training_does_without_the_encoder_and_says_what_it_would_gain(corpus, tmp_path):
    out, options = tmp_path / "m.dinsift", {"env": offline(tmp_path)}
    done = run("train", corpus, "--effort", "low", "--out", out, **options)
    assert "other people's words are far more often right" in done.stderr
    assert dinsift.load(out).model.system == "gmm"
    done = run("train", corpus, "--system", "encoder", "--out", out, **options)
    assert "named whisper-tiny in the working directory" in done.stderr
