"""No output of any command replaces an input, or a file that is not its own."""

import os
import shlex
import shutil
import signal
import subprocess
import sys

import pytest
import soundfile
import typer
from typer.testing import CliRunner

import dinsift
from dinsift import DinsiftError
from dinsift.cli import app
from dinsift.files import write_atomically
from tests.support import COMMANDS, DIGITS, RATE, ROOT, hiss, jsgf, rows_of, run, said, write_manifest

MODELS = ROOT / "tests/models/version-1"
TRAIN = "train --noise noise --grammar words.gram --system gmm --gaussians 1 --effort low --jobs 1 words.tsv"
EVALUATE = "evaluate list.tsv --model digits.dinsift --grammar g.gram --noise noise --snr 20 --jobs 1"
EVALUATED = "list.tsv take.wav digits.dinsift g.gram polite.gram noise/hum.wav"
# The command, where its output lands, and its inputs.
CASES = {
    "transcribe --out-dir": (
        "transcribe take.wav -g g.gram -m digits.dinsift --out-dir out",
        "out/take.txt",
        "take.wav g.gram digits.dinsift",
    ),
    "align --out-dir": (
        "align beside --format text --out-dir out",
        "out/take.txt",
        "beside/take.wav beside/take.txt",
    ),
    "demo --out-dir": ("demo --out-dir out", "out/demo_0dB.wav", ""),
    "mix --out": (
        "mix take.wav --noise noise --snr 5 --out out/a.wav",
        "out/a.wav",
        "take.wav noise/hum.wav",
    ),
    "picture --out": (
        "picture take.wav --model sc.dinsift --out out/a.svg",
        "out/a.svg",
        "take.wav sc.dinsift",
    ),
    "mouths --out": ("mouths stop.mp4 --out out/a.png", "out/a.png", "stop.mp4"),
    "score --json": ("score said.trn heard.trn --json out/a.json", "out/a.json", "said.trn heard.trn"),
    "check --json": ("check list.tsv --jobs 1 --json out/a.json", "out/a.json", "list.tsv take.wav"),
    "evaluate --json": (f"{EVALUATE} --json out/a.json", "out/a.json", EVALUATED),
    "evaluate --report": (f"{EVALUATE} --report out/a.html", "out/a.html", EVALUATED),
    "train --out": (
        f"{TRAIN} --out out/a.dinsift",
        "out/a.dinsift",
        "words.tsv word.flac words.gram noise/hum.wav",
    ),
    "experiment --out": (
        "experiment r.toml --jobs 1 --out out",
        "out/results.csv",
        "r.toml list.tsv take.wav",
    ),
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("noise", "out", "beside"):
        (tmp_path / name).mkdir()
    for name in ("take.wav", "beside/take.wav"):
        soundfile.write(name, DIGITS[0].read(RATE), RATE)
    soundfile.write("noise/hum.wav", hiss(2, 0.1), RATE)
    soundfile.write("word.flac", COMMANDS[0].read(RATE), RATE)
    write_manifest(tmp_path / "list.tsv", [("take.wav", said(DIGITS[0]))])
    write_manifest(tmp_path / "words.tsv", [("word.flac", said(COMMANDS[0])), *rows_of(COMMANDS[1:2])])
    texts = {
        "beside/take.txt": said(DIGITS[0]),
        "g.gram": jsgf(f"import <polite.*>; public <s> = {said(DIGITS[0])} | <no>;"),
        "polite.gram": "#JSGF V1.0; grammar polite; public <no> = oh;",
        "words.gram": jsgf(f"public <s> = {said(COMMANDS[0])};"),
        "said.trn": "one two (a)\n",
        "heard.trn": "one (a)\n",
        "r.toml": 'corpora.c.test = "list.tsv"\n[[systems]]\nname = "b"\nmodel = "bundled"\n',
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text, "utf-8")
    shutil.copy(MODELS / "stop.mp4", tmp_path)
    shutil.copy(next(MODELS.glob("gmm*sc.dinsift")), "sc.dinsift")
    dinsift.load().save("digits.dinsift")
    return tmp_path


def command(line):
    outcome = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output


def contents(folder):
    return {
        file: file.read_bytes() for file in folder.rglob("*") if file.is_file() and "cache" not in file.parts
    }


def test_every_output_option_is_among_the_cases():
    options = {
        f"{name} {option.opts[0]}"
        for name, own in typer.main.get_command(app).commands.items()
        for option in own.params
        if option.opts[0] in ("--out", "--out-dir", "--json", "--report") and not option.is_flag
    }
    assert options == {*CASES, "record --out"}  # that one only ever adds files


@pytest.mark.parametrize("case", CASES)
def test_an_input_is_never_replaced(home, case):
    line, output, inputs = CASES[case]
    for name in inputs.split():
        (home / output).hardlink_to(name)
        before = contents(home)
        with pytest.raises(DinsiftError, match="is an input too"):
            command(f"{line} --force")
        assert contents(home) == before
        (home / output).unlink()


@pytest.mark.parametrize("case", CASES)
def test_only_its_own_results_are_replaced_without_force(home, case):
    line, output, _ = CASES[case]
    command(line)
    command(line)
    (home / output).write_text('{"my own": "work"}')
    before = contents(home)
    with pytest.raises(DinsiftError, match="--force"):
        command(line)
    assert contents(home) == before
    command(f"{line} --force")
    assert b"my own" not in (home / output).read_bytes()


@pytest.mark.parametrize(
    "case",
    [
        "demo --out-dir",
        "mix --out",
        "score --json",
        "check --json",
        "evaluate --json",
        "evaluate --report",
        "experiment --out",
    ],
)
def test_results_are_recognised_without_their_receipts(home, case, monkeypatch):
    command(CASES[case][0])
    monkeypatch.setenv("DINSIFT_CACHE", str(home / "cache"))
    shutil.rmtree(home / "out/cache", ignore_errors=True)
    command(CASES[case][0])


def test_two_results_cannot_share_a_file(home):
    with pytest.raises(DinsiftError, match="two results"):
        command(f"{EVALUATE} --json out/a --report out/../out/a")


def test_save_replaces_a_model_but_no_input_and_nothing_else_without_force(home):
    recognizer = dinsift.load("digits.dinsift", grammar="g.gram")
    recognizer.save("digits.dinsift")
    (home / "notes.dinsift").write_text("mine")
    before = contents(home)
    with pytest.raises(DinsiftError, match="force=True"):
        recognizer.save("notes.dinsift")
    with pytest.raises(DinsiftError, match="is an input too"):
        recognizer.save("polite.gram", force=True)
    assert contents(home) == before
    recognizer.save("notes.dinsift", force=True)
    assert dinsift.load("notes.dinsift").words == recognizer.words


def test_a_killed_save_leaves_nothing_after_the_next(digits, tmp_path):
    dying = (
        "import os, dinsift; os.fsync = lambda _: os.kill(os.getpid(), 9); dinsift.load().save('a.dinsift')"
    )
    assert subprocess.run([sys.executable, "-c", dying], cwd=tmp_path).returncode == -signal.SIGKILL
    assert len(list(tmp_path.iterdir())) == 1
    digits.save(tmp_path / "b.dinsift")
    assert [file.name for file in tmp_path.iterdir()] == ["b.dinsift"]


def test_a_save_spares_the_draft_of_a_live_writer(digits, tmp_path, monkeypatch):
    def meanwhile(_):
        monkeypatch.undo()
        digits.save(tmp_path / "b.dinsift")

    monkeypatch.setattr(os, "fsync", meanwhile)
    write_atomically(tmp_path / "a", b"whole")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a", "b.dinsift"]


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="this system has no /dev/full")
@pytest.mark.parametrize("case", ["score --json", "mix --out", "evaluate --report", "transcribe --out-dir"])
def test_a_full_disk_is_named(home, case):
    (home / CASES[case][1]).symlink_to("/dev/full")
    with pytest.raises(DinsiftError, match=r"cannot write out/.*the disk is full"):
        command(CASES[case][0])


def test_each_replaced_model_is_kept_once(tmp_path):
    path = tmp_path / "mine.dinsift"
    contents = []
    for name in ("gmm", "splice", "splice", "gmm", "net"):
        dinsift.load(MODELS / f"{name}.dinsift").save(path)
        path.chmod(0o600)
        contents.append(path.read_bytes())
    backups = sorted(tmp_path.glob("mine.dinsift.*.bak"))
    assert [backup.read_bytes() for backup in backups] == contents[:2]
    assert [backup.stat().st_mode & 0o777 for backup in backups] == [0o600, 0o600]


def test_train_names_the_backup(tmp_path):
    shutil.copy(MODELS / "splice.dinsift", tmp_path / "mine.dinsift")
    corpus = write_manifest(tmp_path / "corpus.tsv", rows_of(COMMANDS[:10]))
    process = run("train", corpus, "--system", "gmm", "--effort", "low", "--out", tmp_path / "mine.dinsift")
    assert "mine.dinsift.1.bak" in process.stderr
    assert dinsift.load(tmp_path / "mine.dinsift.1.bak").model.system == "splice"
