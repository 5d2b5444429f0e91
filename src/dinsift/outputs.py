"""One rule holds for every file that a user tells us to write.

An input is never replaced. Nor, without `force`, is a file that dinsift did not write. Our own files are known
by their content where it has a mark, and otherwise by a receipt in the cache.
"""

import hashlib
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from stat import S_ISREG

from dinsift.errors import DinsiftError
from dinsift.files import PathLike, cache_folder, remove_abandoned_drafts, write_atomically, writing

_MARK_BYTES = 4096

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Output:
    path: Path
    kind: str
    """A result replaces only an earlier one of its own kind."""
    is_ours: Callable[[Path], bool] = lambda _: False
    """It recognises such a result where it has no receipt, as on another machine."""

    def claim(self, inputs: Iterable[PathLike] = (), *, force: bool = False) -> Output:
        claim_all([self], inputs, force=force)
        return self

    def write(self, content: bytes) -> None:
        write_atomically(self.path, content)
        with suppress(OSError):  # without a receipt, the next run asks for --force
            self._receipt.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._receipt.write_bytes(hashlib.sha256(content).digest())

    def is_replaceable(self) -> bool:
        if not (self.path.is_file() and self.path.stat().st_size):
            return True
        with suppress(OSError), self.path.open("rb") as file:
            if self._receipt.read_bytes() == hashlib.file_digest(file, "sha256").digest():
                return True
        return self.is_ours(self.path)

    @property
    def _receipt(self) -> Path:
        name = os.fsencode(f"{self.kind} {self.path.resolve()}")
        return cache_folder("receipts") / hashlib.sha256(name).hexdigest()[:32]


def claim_all(outputs: Sequence[Output], inputs: Iterable[PathLike] = (), *, force: bool = False) -> None:
    """Refuse now, so that a long job does not end with nowhere to put its results."""
    targets = set()
    present = {identity: each for each in outputs if (identity := _identity(each.path))}
    for identity in map(_identity, inputs if present else ()):
        if identity in present:
            raise DinsiftError(
                f"{present[identity].path} is an input too, and would be lost; name another file"
            )
    for each in outputs:
        with writing(each.path):
            _check_writable(each.path)
            if (target := each.path.resolve()) in targets:
                raise DinsiftError(f"{each.path} is named for two results; give each its own file")
            targets.add(target)
            if not (force or each.is_replaceable()):
                raise DinsiftError(
                    f"{each.path} exists already, and is not a {each.kind} that dinsift wrote;"
                    " name another file, or replace it with --force (in Python, force=True)"
                )
    for folder in {target.parent for target in targets}:
        remove_abandoned_drafts(folder)


def holding(path: Path, kind: str, content: bytes) -> Output:
    """Return the output for content that is already made. Nothing is lost by replacing the same bytes."""
    return Output(
        path, kind, lambda file: file.stat().st_size == len(content) and file.read_bytes() == content
    )


def write_output(
    path: Path, kind: str, content: bytes, inputs: Iterable[PathLike] = (), *, force: bool = False
) -> None:
    holding(path, kind, content).claim(inputs, force=force).write(content)


def back_up_file(path: Path, new_content: bytes) -> None:
    """Copy `path` to the first free `PATH.N.bak`, unless `new_content` or an existing backup has its content."""
    old_content = path.read_bytes() if path.is_file() else b""
    if old_content in (b"", new_content):
        return
    for number in count(1):
        backup = path.with_name(f"{path.name}.{number}.bak")
        if not backup.exists():
            with writing(backup):
                backup.touch(path.stat().st_mode)  # the copy is as private as the original
            write_atomically(backup, old_content)
        if backup.is_file() and backup.read_bytes() == old_content:
            _log.info("The earlier %s is kept as %s", path, backup)
            return


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_MARK_BYTES)


def make_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise DinsiftError(f"{folder} is a file; name a folder")
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)


def claim_folder(folder: Path, marks: Iterable[str], *, force: bool = False) -> None:
    """A job that writes many files takes an empty folder, or one with any of the `marks` of its earlier runs."""
    make_folder(folder)
    if not (force or any((folder / mark).exists() for mark in marks)) and any(folder.iterdir()):
        raise DinsiftError(
            f"{folder} holds other things, which could be lost; name a new or empty folder, or add --force"
        )


def _identity(path: PathLike) -> tuple[int, int] | None:
    """It is the same through links and other spellings. `-` is standard input, which may be a file."""
    with suppress(OSError):
        status = os.fstat(0) if os.fspath(path) == "-" else Path(path).stat()
        if S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise DinsiftError(f"{path} is a folder; name a file")
    if not path.parent.is_dir():
        raise DinsiftError(f"cannot write {path}: the folder {path.parent} does not exist")
    if not os.access(path if path.exists() and not path.is_file() else path.parent, os.W_OK):
        raise DinsiftError(f"cannot write {path}: permission denied")
