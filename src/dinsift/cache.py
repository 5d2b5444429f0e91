"""Results are kept on disk, under a digest of all that they depend on."""

import dataclasses
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from dinsift.files import write_atomically
from dinsift.units import Floats

_SEAL_BYTES = hashlib.sha256().digest_size


def digest(*inputs: object) -> str:
    """Return a hash of plain data, arrays and dataclasses."""
    return hashlib.sha256(json.dumps(inputs, default=_plain, sort_keys=True).encode()).hexdigest()


def _plain(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Cache:
    """Each entry is written in one step and sealed with its checksum. One with a broken seal is not there."""

    folder: Path
    version: str
    """The version of the code is a part of every key."""

    def file(self, stage: str, *inputs: object) -> Path:
        (self.folder / stage).mkdir(parents=True, exist_ok=True)
        return self.folder / stage / digest(self.version, *inputs)[:32]

    def array(self, stage: str, inputs: object, compute: Callable[[], Floats]) -> Floats:
        file = self.file(stage, inputs)
        if (content := read_sealed(file)) is not None:
            return safetensors.numpy.load(content)[stage]
        array = np.ascontiguousarray(compute())
        write_sealed(file, safetensors.numpy.save({stage: array}))
        return array


def write_sealed(file: Path, content: bytes) -> None:
    write_atomically(file, hashlib.sha256(content).digest() + content)


def read_sealed(file: Path) -> bytes | None:
    sealed = file.read_bytes() if file.is_file() else b""
    seal, content = sealed[:_SEAL_BYTES], sealed[_SEAL_BYTES:]
    return content if hashlib.sha256(content).digest() == seal else None
