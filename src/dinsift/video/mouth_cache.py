"""The mouths of a corpus's videos are kept on disk, under a digest of each file, because finding them is slow."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy

from dinsift.audio.files import is_sound_only
from dinsift.cache import file_digest
from dinsift.errors import DinsiftError
from dinsift.files import cache_folder, remove_abandoned_drafts, write_atomically
from dinsift.video.mouths import HEIGHT, WIDTH, Mouth, Video
from dinsift.video.reading import read_mouths

MOST_BYTES = 4 * 10**9
_VERSION = 2  # raise it whenever the crops would change
_SUFFIX = ".mouths"


def cached_mouths(video: Video) -> list[Mouth]:
    if is_sound_only(video.path):
        return []
    file = _folder() / f"{file_digest(Path(video.path))}-{video.mouth_only:d}-{_VERSION}{_SUFFIX}"
    with contextlib.suppress(OSError, safetensors.SafetensorError, KeyError):
        return _load(file)
    mouths = list(read_mouths(video))
    with contextlib.suppress(OSError, DinsiftError):  # a cache that cannot be written only costs time
        _save(file, mouths)
    return mouths


def trim_cache() -> None:
    """Remove the oldest files until the rest fit."""
    with contextlib.suppress(OSError):
        remove_abandoned_drafts(_folder())
        size = 0
        for file in sorted(_folder().glob(f"*{_SUFFIX}"), key=lambda file: -file.stat().st_mtime):
            if (size := size + file.stat().st_size) > MOST_BYTES:
                file.unlink()


def _folder() -> Path:
    return cache_folder("mouths")


def _load(file: Path) -> list[Mouth]:
    arrays = safetensors.numpy.load_file(file)
    pictures = iter(arrays["pictures"])
    return [
        Mouth(time, next(pictures) if seen else None)
        for time, seen in zip(arrays["times"].tolist(), arrays["seen"], strict=True)
    ]


def _save(file: Path, mouths: Sequence[Mouth]) -> None:
    pictures = [picture for _, picture in mouths if picture is not None]
    arrays = {
        "times": np.array([time for time, _ in mouths], float),
        "seen": np.array([picture is not None for _, picture in mouths], bool),
        "pictures": np.array(pictures, np.uint8).reshape(-1, HEIGHT, WIDTH, 3),
    }
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # these are people's faces
    write_atomically(file, safetensors.numpy.save(arrays))
