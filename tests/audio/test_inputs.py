"""Pipes and the microphone, through the real command."""

import io
import json
import signal
import struct
import subprocess
import time
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import soundfile

from dinsift import AudioError
from dinsift.cli.listen import _listen
from tests.support import DIGITS, DINSIFT, RATE, fake_microphone, heed_interrupts, in_a_row, run, said

SOUND, TEXTS = in_a_row(0.5, DIGITS[0], 3, DIGITS[2], 3), [said(DIGITS[0]), said(DIGITS[2])]


def encoded(kind="WAV", subtype=None, length=None):
    soundfile.write(content := io.BytesIO(), SOUND, RATE, subtype, format=kind)
    whole = content.getvalue()
    if length is None:
        return whole
    at, size = whole.index(b"data") + 4, struct.pack("<I", length)
    return whole[:4] + size + whole[8:at] + size + whole[at + 4 :]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("-", {"length": 0}),
        ("-", {"length": 2**32 - 1, "subtype": "FLOAT"}),
        ("/dev/stdin", {}),
        ("-", {"kind": "FLAC"}),
    ],
)
def test_a_pipe_gives_the_words_of_the_file(name, options):
    done = subprocess.run([*DINSIFT, "transcribe", name], input=encoded(**options), capture_output=True)
    assert (done.stdout.decode(), done.stderr) == (" ".join(TEXTS) + "\n", b"")


def test_a_wav_that_is_cut_off_on_a_pipe_is_named():
    done = subprocess.run([*DINSIFT, "transcribe", "-"], input=encoded()[:50_000], capture_output=True)
    assert (done.returncode, b"standard input: cut off" in done.stderr) == (1, True)


def test_rubbish_on_a_pipe_is_refused_by_name():
    done = run("transcribe", "-", input="not sound at all")
    assert (done.returncode, done.stderr.startswith("error: standard input: cannot be read")) == (1, True)


@contextmanager
def listening(folder, *options):
    folder.mkdir(exist_ok=True)
    with subprocess.Popen(
        [*DINSIFT, "listen", *options],
        env=fake_microphone(folder, SOUND),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=(folder / "messages").open("w"),
        text=True,
        preexec_fn=heed_interrupts,
    ) as process:
        try:
            yield process
            process.stdin.close()
            process.wait(20)
        finally:
            process.kill()


def test_listen_prints_each_utterance_as_it_ends(tmp_path):
    with listening(tmp_path, "--json", "--device", "default") as process:
        heard = [json.loads(process.stdout.readline())["text"] for _ in TEXTS]
        process.send_signal(signal.SIGINT)
    assert (heard, process.returncode) == (TEXTS, 0)


def test_listen_takes_typed_words(whisper, tmp_path):
    with listening(
        tmp_path, "--model", whisper, "--words", f"{TEXTS[1]}, stop", "--spelling", "stpo=stopp"
    ) as process:
        assert process.stdout.readline().strip() == TEXTS[1]
        process.send_signal(signal.SIGINT)
    assert "A spelling is given for stpo, which is not among the words" in (tmp_path / "messages").read_text()


def test_push_to_talk_hears_nothing_until_enter(tmp_path):
    with listening(tmp_path / "deaf", "--push-to-talk") as process:
        while "Press Enter" not in (tmp_path / "deaf/messages").read_text():
            time.sleep(0.1)
        time.sleep(2.5)
        assert process.communicate("")[0] == ""
    with listening(tmp_path, "--push-to-talk") as process:
        print(file=process.stdin, flush=True)
        assert process.stdout.readline().strip() == TEXTS[0]
    assert process.returncode == 0


def test_microphones_are_listed_and_a_missing_one_is_named(tmp_path):
    environment = fake_microphone(tmp_path, SOUND)
    assert "(default)" in run("listen", "--list-devices", env=environment).stdout
    assert (
        "cannot open the microphone headset" in run("listen", "--device", "headset", env=environment).stderr
    )


def test_an_unplugged_microphone_still_gives_the_utterance_in_hand(digits):
    blocks = iter(np.array_split(in_a_row(0.5, DIGITS[0], 0.05)[:, None], 40))

    def read():
        for block in blocks:
            return block
        raise AudioError("unplugged")

    heard = []
    with pytest.raises(AudioError, match="unplugged"):
        _listen(
            SimpleNamespace(read=read, sample_rate=RATE),
            None,
            lambda: digits.stream(RATE),
            False,
            heard.extend,
        )
    assert [each.text for each in heard] == TEXTS[:1]


def test_a_device_that_refuses_its_reported_rate_is_opened_at_another(tmp_path, monkeypatch):
    fake_microphone(tmp_path, SOUND)  # for its skips
    from dinsift.audio.microphone import open_microphone, sounddevice

    def only_48k_mono(rate, _size, _device, channels, *_, **__):
        if (rate, channels) != (48_000, 1):
            raise sounddevice.PortAudioError("Invalid sample rate")
        return Mock()

    facts = {"default_samplerate": 16_000.0, "max_input_channels": 2}
    monkeypatch.setattr(sounddevice, "query_devices", lambda *_: facts)
    monkeypatch.setattr(sounddevice, "InputStream", only_48k_mono)
    with open_microphone(None) as microphone:
        assert microphone.sample_rate == 48_000
