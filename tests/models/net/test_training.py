"""`net` and `auto`, from recordings to words."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile

import dinsift
from dinsift.training import auto
from dinsift.training.development import DevelopmentResult
from tests.support import (
    COMMANDS,
    DINSIFT,
    ORDERS,
    RATE,
    SPEECH,
    heed_interrupts,
    hiss,
    offline,
    rows_of,
    run,
    said,
    write_manifest,
)

TRAIN = ["train", SPEECH / "commands.tsv", "--system", "net", "--effort", "low", "--gaussians", 2]
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from dinsift.cli import main; main()"


def run_without_torch(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-c", WITHOUT_TORCH, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        **options,
    )


@pytest.fixture(scope="module")
def net_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("net") / "net.dinsift"
    assert run(*TRAIN, "--out", path, "--jobs", 1).returncode == 0
    return path


def test_the_network_hears_new_voices_without_pytorch(net_file):
    done = run_without_torch(
        "transcribe", "--model", net_file, "--format", "jsonl", *(each.path for each in ORDERS)
    )
    assert [json.loads(line)["text"] for line in done.stdout.splitlines()] == [said(each) for each in ORDERS]


def test_silence_and_steady_noise_give_no_words(net_file):
    recognizer, noise = dinsift.load(net_file), np.random.default_rng(0).normal(0, 0.1, 10 * RATE)
    for sound in (0 * noise, noise, noise.cumsum() / 300):
        assert recognizer.transcribe(sound, RATE).words == ()


def test_adapting_a_network_to_a_voice_or_to_noise_keeps_its_words(net_file, tmp_path):
    old = dinsift.load(net_file)
    soundfile.write(tmp_path / "hiss.wav", hiss(3), RATE)
    voiced = dinsift.adapt(old, write_manifest(tmp_path / "one.tsv", rows_of(ORDERS[:1])))
    placed = dinsift.adapt(old, noise=tmp_path / "hiss.wav")
    for new, tower in ((voiced, "sound"), (placed, "trunk")):
        assert [new.transcribe(each.path).text for each in ORDERS] == list(map(said, ORDERS))
        before, after = (each.model.scorer.towers for each in (old, new))
        assert [name for name in before if (before[name][-1].bias != after[name][-1].bias).any()] == [tower]


def test_an_interrupted_training_goes_on_to_the_same_model(net_file, tmp_path, monkeypatch):
    monkeypatch.setenv("DINSIFT_CACHE", str(tmp_path))
    out = tmp_path / "again.dinsift"
    with subprocess.Popen(
        [*DINSIFT, *map(str, TRAIN), "--out", out],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=heed_interrupts,
    ) as first:
        while first.poll() is None and not list(tmp_path.glob("training/*.checkpoint")):
            time.sleep(0.05)
        first.send_signal(signal.SIGINT)
        assert "Traceback" not in first.stderr.read()
    assert not out.exists()
    assert "Going on from epoch" in run(*TRAIN, "--out", out, "--jobs", 2).stderr
    assert out.read_bytes() == net_file.read_bytes()
    assert not list((tmp_path / "training").iterdir())


def test_without_pytorch_net_names_the_extra_and_auto_does_its_best(tmp_path):
    out = tmp_path / "mine.dinsift"
    assert "needs the train extra" in run_without_torch(*TRAIN, "--out", out).stderr
    corpus = write_manifest(tmp_path / "few.tsv", rows_of(COMMANDS[:10]))
    small = ["--gaussians", 2, "--regions", 4, "--speech-atoms", 200, "--noise-atoms", 50]
    done = run_without_torch("train", corpus, "--effort", "high", *small, "--out", out, env=offline(tmp_path))
    assert "pip install '.[train]'" in done.stderr
    model = dinsift.load(out).model
    assert f"Chose {model.system}." in done.stderr
    assert list(model.training["compared"]) == ["gmm", "splice", "gmm+sc"]


@pytest.mark.parametrize(
    ("errors", "chosen"),
    [
        ({"gmm": 200, "net": 100, "net+gmm": 96}, "net"),
        ({"gmm": 200, "net": 100, "net+gmm": 85}, "net+gmm"),
        ({"gmm": 90, "net": 100, "net+gmm": 88}, "gmm"),
        ({"net": 100, "encoder": 120, "net+encoder": 96}, "net+encoder"),
        ({"gmm": 100, "gmm+sc": 80}, "gmm"),
        ({"gmm": 100, "gmm+sc": 50}, "gmm+sc"),
    ],
)
def test_a_slower_system_must_earn_its_time(errors, chosen):
    assert (
        auto.choose_system({name: DevelopmentResult([], count, 1000) for name, count in errors.items()})
        == chosen
    )
