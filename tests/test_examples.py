import configparser
import shutil
import subprocess
import sys

import pytest
import soundfile

from dinsift.data.corpus.manifest import read_manifest
from tests.support import DIGITS, RATE, ROOT, SPEECH, fake_microphone, in_a_row, run

HOME = read_manifest(SPEECH / "home.tsv")
PICKING = ["Go to aisle 4, shelf 2", "Those are not this shelf's digits", "Take 5", "Noted: 6 of 5"]
PICKING += ["Go to aisle 9, shelf 1", "Take 6", "Done"]


def with_pauses(takes):
    return in_a_row(1, *(piece for take in takes for piece in (take, 2.5)))


def printed(name, *arguments, **options):
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    return subprocess.check_output(command, text=True, timeout=60, **options).splitlines()


def test_voice_picking_hears_the_microphone(tmp_path):
    sound = with_pauses(DIGITS[at] for at in (5, 0, 4, 5, 4))
    assert printed("voice_picking.py", env=fake_microphone(tmp_path, in_a_row(sound, 10))) == PICKING


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("smart_home.py", ["The kitchen light is off", "The timer rings in 720 seconds"]),
        ("wake_word.py", ["Obeying: stop the pump"]),
    ],
)
def test_an_example_obeys_only_its_own_commands(whisper, tmp_path, name, expected):
    soundfile.write(file := tmp_path / "said.wav", with_pauses(HOME), RATE)
    assert printed(name, file, whisper) == expected


def test_systemd_accepts_the_unit(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("install systemd to check the unit")
    text = (ROOT / "deploy/dinsift.service").read_text()
    (unit := tmp_path / "dinsift.service").write_text(
        text.replace("/opt/dinsift/bin/dinsift", sys.executable)
    )
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (done.returncode, [line for line in done.stderr.splitlines() if "dinsift" in line]) == (0, [])


@pytest.mark.parametrize(
    "options", [["--no-such-option"], ["--host", "192.0.2.1"], ["--min-confidence", "80"]]
)
def test_unit_does_not_restart_after_a_wrong_option(options):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(ROOT / "deploy/dinsift.service")
    assert run("serve", "--port", 0, *options).returncode == int(unit["Service"]["RestartPreventExitStatus"])
