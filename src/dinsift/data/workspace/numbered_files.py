"""Writes files under increasing numbers, so that none is ever overwritten."""

from collections.abc import Iterable
from pathlib import Path

from dinsift.errors import DinsiftError
from dinsift.files import write_atomically, writing


def write_numbered_file(directory: Path, content: bytes, suffix: str, reserved: Iterable[Path] = ()) -> Path:
    """The number also exceeds those of `reserved`, so a manifest row of a deleted file never gets new audio."""
    directory.mkdir(exist_ok=True)
    numbers = (int(file.stem) for file in (*directory.iterdir(), *reserved) if file.stem.isdecimal())
    path = directory / f"{max(numbers, default=0) + 1:04}{suffix}"
    with writing(path):
        path.touch(exist_ok=False)
    try:
        write_atomically(path, content)
    except DinsiftError:
        path.unlink()
        raise
    return path
