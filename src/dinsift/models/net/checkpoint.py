"""The network's progress is kept on disk, so that the same command goes on where it was interrupted."""

import contextlib
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray

from dinsift.cache import digest, file_digest
from dinsift.errors import DinsiftError
from dinsift.files import cache_folder, remove_abandoned_drafts, write_atomically

_SUFFIX = ".checkpoint"
_KEPT_SECONDS = 30 * 24 * 3600


class Checkpoint:
    """A cache that cannot be read or written only costs time."""

    def __init__(self, description: str, inputs: Iterable[Path]) -> None:
        """It belongs to this `description` and to the content of the `inputs`, and fits no other training."""
        self._file = cache_folder("training") / f"{digest(description, *map(file_digest, inputs))}{_SUFFIX}"

    def load(self) -> dict[str, NDArray[Any]]:
        with contextlib.suppress(OSError, safetensors.SafetensorError):
            return safetensors.numpy.load_file(self._file)
        return {}

    def save(self, state: Mapping[str, NDArray[Any]]) -> None:
        with contextlib.suppress(OSError, DinsiftError):
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            remove_abandoned_drafts(self._file.parent)
            write_atomically(self._file, safetensors.numpy.save(dict(state)))

    def discard(self) -> None:
        """Remove this one, and any that were abandoned long ago."""
        with contextlib.suppress(OSError):
            for file in self._file.parent.glob(f"*{_SUFFIX}"):
                if file == self._file or file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    file.unlink()
