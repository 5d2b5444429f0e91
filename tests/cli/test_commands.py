import json
import os
import signal
import subprocess

import numpy as np
import pytest
import soundfile

import dinsift
from dinsift.audio.vad import speech_power
from dinsift.cli.demo import SPOKEN
from tests.support import (
    COMMANDS,
    DIGITS,
    DINSIFT,
    RATE,
    SPEECH,
    heed_interrupts,
    rows_of,
    run,
    said,
    write_manifest,
)


@pytest.fixture
def noises(tmp_path):
    (tmp_path / "noise").mkdir()
    white = np.random.default_rng(0).normal(0, 0.1, 5 * RATE)
    soundfile.write(tmp_path / "noise/white.wav", white, RATE)
    soundfile.write(tmp_path / "noise/rumble.flac", np.convolve(white, np.hanning(20) / 10), RATE)
    return tmp_path / "noise"


def test_the_demo_prints_what_the_model_hears_in_the_mixtures(digits, tmp_path):
    rows = run("demo", "--out-dir", tmp_path).stdout.splitlines()
    assert ["clean", "0", *SPOKEN.split()] in [row.split() for row in rows]
    heard = digits.transcribe(tmp_path / "demo_-10dB.wav").text or "(nothing)"
    assert next(row for row in rows if row.startswith("-10 dB")).endswith(f"  {heard}")


def test_train_then_info_then_transcribe(tmp_path, noises):
    corpus, model = write_manifest(tmp_path / "few.tsv", rows_of(COMMANDS[:10])), tmp_path / "mine.dinsift"
    done = run(
        "train", corpus, "--out", model, "--system", "gmm", "--effort", "low", "--noise", noises, "--seed", 3
    )
    assert (done.returncode, done.stdout) == (0, "")
    info = run("info", model).stdout
    assert all(fact in info for fact in ["format version 2", "gmm", "вперёд", "seed 3", "noises 2"])
    assert run("transcribe", COMMANDS[10].path, "--model", model).stdout == f"{said(COMMANDS[10])}\n"


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_train_leaves_the_older_model_and_no_litter(tmp_path, commands_file, interruption):
    (tmp_path / "scratch").mkdir()
    (model := tmp_path / "mine.dinsift").write_bytes(commands_file.read_bytes())
    command = [*DINSIFT, "train", SPEECH / "commands.tsv", "--out", model, "--seed", "1", "--jobs", "2"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path / "scratch")},
        preexec_fn=heed_interrupts,
    ) as process:
        next(line for line in process.stderr if line.startswith("Aligning"))
        process.send_signal(interruption)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode != 0
    assert model.read_bytes() == commands_file.read_bytes()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["mine.dinsift", "scratch"]


def test_evaluate_counts_by_noise_and_snr(tmp_path, noises):
    done = run(
        "evaluate",
        SPEECH / "digits.tsv",
        "--noise",
        noises,
        "--snr",
        "clean,20,-15",
        "--json",
        tmp_path / "e",
    )
    figures = json.loads((tmp_path / "e").read_text())
    assert [(row["snr"], row["noise"], row["words"]) for row in figures["conditions"]] == [
        ("clean", None, 16),
        *((snr, noise, 16) for snr in (20, -15) for noise in ("rumble", "white")),
    ]
    clean, _, drowned = figures["by_snr"]
    assert (clean["word_errors"], drowned["words"]) == (0, 32)
    assert (
        drowned["word_errors"] == drowned["substitutions"] + drowned["deletions"] + drowned["insertions"] > 8
    )
    assert f"{drowned['word_error_percent']:.1f}" in done.stdout.splitlines()[-1].split()


def test_evaluate_gives_the_same_figures_on_any_number_of_workers(digits, tmp_path, noises):
    corpus = write_manifest(tmp_path / "list.tsv", rows_of(DIGITS * 14))
    options = {"noise": noises, "snrs": range(-10, 0, 2)}
    assert dinsift.evaluate(digits, corpus, jobs=2, **options) == dinsift.evaluate(
        digits, corpus, jobs=1, **options
    )


def test_evaluate_names_unknown_words_and_bad_files(tmp_path):
    rows = [(DIGITS[1].path, "fünf"), ("gone.wav", "one"), (DIGITS[4].path, "sechs")]
    done = run("evaluate", write_manifest(tmp_path / "list.tsv", rows), "--same", "sechs=six")
    assert done.stdout.splitlines()[1].split() == [
        "clean",
        "2",
        "1",
        "0",
        "0",
        "50.0",
        "2",
        "50.0",
        "0/1",
        "1/1",
    ]
    assert "list.tsv:2: the model lacks the word fünf" in done.stderr
    assert "list.tsv:3: " in done.stderr
    assert ("sechs" in done.stderr, done.returncode) == (False, 1)


def test_score_prints_the_counts(tmp_path):
    (tmp_path / "ref").write_text("one oh two (a)\nsix (b)\n")
    (tmp_path / "hyp").write_text("six six (b)\none zero two (a)\n")
    done = run("score", tmp_path / "ref", tmp_path / "hyp", "--same", "oh=zero")
    assert done.stdout.splitlines()[1].split() == ["4", "0", "0", "1", "25.0", "2", "50.0"]


def test_mix_is_seeded_and_has_the_asked_snr(tmp_path, noises):
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        run(
            "mix",
            DIGITS[0].path,
            "--noise",
            noises,
            "--snr",
            5,
            "--out",
            tmp_path / f"{name}.wav",
            "--seed",
            seed,
        )
    a, b, c = ((tmp_path / f"{name}.wav").read_bytes() for name in "abc")
    assert a == b != c
    speech = DIGITS[0].read(RATE)
    added = soundfile.read(tmp_path / "a.wav")[0] - speech
    assert 10 * np.log10(speech_power(speech) / added.var()) == pytest.approx(5, abs=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train list.tsv --out list.tsv", "list.tsv is an input too"),
        ("train list.tsv --out nowhere/m.dinsift", "the folder nowhere does not exist"),
        ("train gone.tsv --out m.dinsift", "gone.tsv: not found"),
        ("evaluate list.tsv --json noise/white.wav", "is not a .json file"),
        ("align noise/white.wav", "--text"),
        ("transcribe noise/white.wav --out-dir list.tsv", "is a file"),
        ("transcribe noise/white.wav noise/white.wav --out-dir out", "listed twice"),
        ("evaluate list.tsv --snr 10", "needs noise"),
        ("evaluate list.tsv --snr loud", "--snr takes numbers"),
        ("evaluate list.tsv --noise noise --snr nan", "an SNR must be between"),
        ("mix noise/white.wav --noise noise --snr 0 --out noise/white.wav", "is an input too"),
        ("transcribe noise/white.wav --grammar list.tsv", "list.tsv:1: a grammar starts with"),
        ("info list.tsv", "not a dinsift model"),
        ("evaluate list.tsv --report noise/white.wav", "is not a .html file"),
    ],
)
def test_a_mistake_gives_one_plain_message_and_loses_nothing(tmp_path, noises, arguments, message):
    write_manifest(tmp_path / "list.tsv", rows_of(DIGITS))
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.*")}
    done = run(*arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (
        2 if "--snr " in arguments and "mix" not in arguments else 1,
        "",
        1,
    )
    assert message in done.stderr
    assert {file: file.read_bytes() for file in tmp_path.rglob("*.*")} == before
