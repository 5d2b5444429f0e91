import os

import pytest

from dinsift.models.whisper import conversion
from dinsift.models.whisper.converted_cache import get_converted_directory
from dinsift.models.whisper.download import FILES
from tests.support import DIGITS, run

CONVERTED_FILES = {"encoder.onnx": b"encoder", "spellings.json": b"{}"}
DAMAGE = {
    "missing": lambda path: path.unlink(),
    "truncated": lambda path: os.truncate(path, 1),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
}


@pytest.fixture
def conversions(tmp_path, monkeypatch):
    """Make `tmp_path` a model with a trivial conversion, and return the list of its calls."""
    calls = []
    for name in FILES:
        (tmp_path / name).touch()
    monkeypatch.setattr(
        conversion, "convert_model", lambda path: calls.append(path) or CONVERTED_FILES.items()
    )
    return calls


def test_intact_files_are_reused(conversions, tmp_path):
    assert get_converted_directory(tmp_path) == get_converted_directory(tmp_path)
    assert conversions == [tmp_path]


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", [*CONVERTED_FILES, "checksums.json"])
def test_damaged_file_is_converted_again(conversions, tmp_path, name, damage):
    DAMAGE[damage](get_converted_directory(tmp_path) / name)
    directory = get_converted_directory(tmp_path)
    assert {name: (directory / name).read_bytes() for name in CONVERTED_FILES} == CONVERTED_FILES
    assert len(conversions) == 2


def test_real_model_recovers_from_a_truncated_graph(whisper):
    os.truncate(get_converted_directory(whisper) / "decoder.onnx", 1000)
    process = run("transcribe", DIGITS[1].path, "--model", whisper, "--words", "five, stop")
    assert (process.stdout, process.stderr) == ("five\n", "")
