"""A run holds what every step of training has at hand."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from dinsift.cache import Cache
from dinsift.files import writing
from dinsift.parallel import Progress, Workers
from dinsift.settings import TrainingSettings


@dataclass(frozen=True)
class Store:
    """A store has named columns on disk, each with one array for each utterance.

    Workers pass these, never the data.
    """

    stem: Path

    def file(self, column: str) -> Path:
        return Path(f"{self.stem}.{column}")

    def write(self, column: str, arrays: Sequence[NDArray[Any]]) -> None:
        ends = np.cumsum([len(array) for array in arrays])
        rows = np.ascontiguousarray(np.concatenate(arrays))  # safetensors would scramble any other order
        # A cluster may run a task again while another reads what it wrote the first time.
        draft = self.file(secrets.token_hex(4))
        with writing(f"temporary files in {draft.parent}"):
            draft.write_bytes(safetensors.numpy.save({"rows": rows, "ends": ends}))
        draft.replace(self.file(column))

    def write_rows(self, rows: Sequence[Mapping[str, NDArray[Any]]]) -> None:
        """Each row is one utterance's arrays, by column."""
        for column in rows[0]:
            self.write(column, [row[column] for row in rows])

    def read(self, column: str) -> list[NDArray[Any]]:
        content = safetensors.numpy.load_file(self.file(column))
        return np.split(content["rows"], content["ends"][:-1])

    def read_some(self, column: str, places: Sequence[int]) -> list[NDArray[Any]]:
        """Read only the arrays at these places."""
        with safetensors.safe_open(self.file(column), "numpy") as file:
            bounds, rows = [0, *file.get_tensor("ends").tolist()], file.get_slice("rows")
            return [rows[bounds[at] : bounds[at + 1]] for at in places]

    def read_joined(self, column: str) -> NDArray[Any]:
        return safetensors.numpy.load_file(self.file(column))["rows"]


class Examples(NamedTuple):
    """Stored examples remember the shard whose recordings they were made from."""

    shard: int
    store: Store

    def rows(self, columns: Sequence[str]) -> Iterator[dict[str, NDArray[Any]]]:
        """Yield each example's arrays by name."""
        return (
            dict(zip(columns, row, strict=True)) for row in zip(*map(self.store.read, columns), strict=True)
        )

    def read_frames(self, columns: Sequence[str], step: int = 1) -> dict[str, NDArray[Any]]:
        """Return every `step`th frame.

        If the lips are among the columns, keep only frames in which they were seen.
        """
        seen = np.flatnonzero(self.store.read_joined("seen")) if "lips" in columns else None
        kept = slice(0, None, step) if seen is None else seen[::step]
        return {column: self.store.read_joined(column)[kept] for column in columns}


@dataclass(frozen=True)
class Run:
    settings: TrainingSettings
    folder: Path
    workers: Workers
    progress: Progress
    cache: Cache | None = None
    """It keeps the sparse classifier's posteriors for later runs."""
    on_success: list[Callable[[], None]] = field(default_factory=list)

    def store(self, name: str) -> Store:
        return Store(self.folder / name)

    def noise_for_hmms(self, noise_files: tuple[Path, ...]) -> tuple[Path, ...] | None:
        return noise_files if self.settings.condition == "multi" else None

    def stage[Step](self, name: str, steps: Sequence[Step]) -> Iterator[Step]:
        """Yield `steps`, with progress reported along the way."""
        for done, step in enumerate(steps):
            self.progress(name, done, len(steps))
            yield step
        self.progress(name, len(steps), len(steps))
