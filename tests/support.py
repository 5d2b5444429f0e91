"""What many tests need: the synthetic recordings, small grammars, and the real command."""

import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import dinsift
from dinsift import Grammar
from dinsift.audio.resampling import resample
from dinsift.data.corpus.manifest import read_manifest

RATE = 16_000
SPEECH = Path(__file__).parent / "speech"
COMMANDS, ORDERS, DIGITS = (
    read_manifest(SPEECH / f"{name}.tsv") for name in ("commands", "orders", "digits")
)
ROOT = Path(__file__).parents[1]
DINSIFT = [sys.executable, "-m", "dinsift"]

DIGIT = "<d> = zero | one | two | three | four | five | six | seven | eight | nine;"
train_quickly = partial(dinsift.train, system="gmm", effort="low")


def said(recording):
    return " ".join(recording.words)


def quiet(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def jsgf(rules):
    return f"#JSGF V1.0;\ngrammar test;\n{rules}\n"


def grammar(rules, **options):
    return Grammar.from_text(jsgf(rules), **options)


def rows_of(recordings):
    return [(recording.path, said(recording), recording.speaker) for recording in recordings]


def write_manifest(path, rows):
    lines = ["path\ttext\tspeaker", *("\t".join(map(str, row)) for row in rows)]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def run(*arguments, **options):
    done = subprocess.run([*DINSIFT, *map(str, arguments)], capture_output=True, encoding="utf-8", **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def offline(folder):
    """An environment without a network, and without any download."""
    return os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(folder)}


def hiss(seconds, level=0.003):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE)).astype(np.float32)


def trimmed(recording):
    samples = recording.read(RATE)
    loud = np.flatnonzero(np.abs(samples) > 0.03)
    return samples[loud[0] : loud[-1]]


def in_a_row(*pieces):
    """Recordings, samples and seconds of pause, one after another in a faint hiss."""
    sounds = [
        quiet(each)
        if isinstance(each, int | float)
        else each
        if isinstance(each, np.ndarray)
        else trimmed(each)
        for each in pieces
    ]
    sound = np.concatenate(sounds)
    return sound + np.random.default_rng(0).normal(0, 0.0005, len(sound)).astype(np.float32)


def pcm(samples):
    return (samples.clip(-1, 1) * 32767).astype("<i2").tobytes()


def _drain_slowly(pipe):
    """ALSA copies all that it records into this pipe, and so has to wait for us."""
    with pipe.open("rb") as copy:
        while copy.read(44_100 * 8 * 3 // 100):
            time.sleep(0.01)


def fake_microphone(folder, samples):
    """An environment whose default microphone plays these samples, at three times their speed."""
    try:
        import sounddevice  # noqa: F401
    except OSError:
        pytest.skip("install PortAudio to test the microphone")
    if sys.platform != "linux":
        pytest.skip("the fake microphone needs ALSA")
    resample(samples, RATE, 44_100).repeat(2).tofile(folder / "microphone.raw")
    os.mkfifo(folder / "brake")
    threading.Thread(target=_drain_slowly, args=[folder / "brake"], daemon=True).start()
    files = f'file "{folder}/brake"; infile "{folder}/microphone.raw"'
    device = f"type file; slave.pcm {{ type null }}; {files}; format raw"
    (folder / "alsa.conf").write_text(f"pcm.!default {{ {device} }}\n")
    return os.environ | {"ALSA_CONFIG_PATH": str(folder / "alsa.conf")}


def heed_interrupts():
    """For a child process, as those of a background job ignore Ctrl-C."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
