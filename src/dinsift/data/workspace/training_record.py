"""Records which takes a workspace's model was trained on, and why the last training failed."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dinsift.cache import digest
from dinsift.data.corpus.recording import Recording
from dinsift.files import write_atomically

_INPUTS_DIGEST = ".trained-on"
_TRAINED_TAKES = ".trained-takes"
_ERROR = ".training-error"


@dataclass(frozen=True)
class TrainingRecord:
    model_path: Path

    def get_model_version(self) -> str | None:
        """Return a value that changes whenever the model file is replaced, or None if there is no file."""
        if not self.model_path.exists():
            return None
        stat = self.model_path.stat()
        return f"{stat.st_size} {stat.st_mtime_ns}"

    def write_success(self, takes: Sequence[Recording], noises: Sequence[Path]) -> None:
        record = {"model_version": self.get_model_version(), "takes": [*map(_digest_take, takes)]}
        write_atomically(self._get_path(_TRAINED_TAKES), json.dumps(record).encode())
        write_atomically(self._get_path(_INPUTS_DIGEST), _digest_inputs(takes, noises))
        self._get_path(_ERROR).unlink(missing_ok=True)

    def mark_stale(self) -> None:
        write_atomically(self._get_path(_INPUTS_DIGEST), b"")

    def is_stale(self, takes: Sequence[Recording], noises: Sequence[Path]) -> bool:
        path = self._get_path(_INPUTS_DIGEST)
        return path.is_file() and path.read_bytes() != _digest_inputs(takes, noises)

    def filter_trained_takes(self, takes: Sequence[Recording]) -> Sequence[Recording]:
        """Return those of `takes` that the model was trained on: all, if it was trained without a record."""
        if not (model_version := self.get_model_version()):
            return []
        with suppress(FileNotFoundError, ValueError):
            record = json.loads(self._get_path(_TRAINED_TAKES).read_bytes())
            if record["model_version"] == model_version:
                digests = set(record["takes"])
                return [take for take in takes if _digest_take(take) in digests]
        return takes

    def read_error(self) -> str | None:
        with suppress(FileNotFoundError):
            return self._get_path(_ERROR).read_text("utf-8", errors="replace")
        return None

    def write_error(self, message: str) -> None:
        write_atomically(self._get_path(_ERROR), message.encode(errors="replace"))

    def _get_path(self, name: str) -> Path:
        return self.model_path.with_name(name)


def _digest_take(take: Recording) -> str:
    return digest(take.path.name, take.words)[:16]


def _digest_inputs(takes: Sequence[Recording], noises: Sequence[Path]) -> bytes:
    labels = sorted((take.path.name, take.words) for take in takes)
    return digest(labels, [file.name for file in noises]).encode()
