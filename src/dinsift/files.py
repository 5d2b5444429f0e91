"""Users' text files are read here, and files are written without ever leaving half of one."""

import errno
import gzip
import os
import re
import secrets
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs

from dinsift.errors import DinsiftError

if sys.platform != "win32":
    import fcntl

type PathLike = str | os.PathLike[str]

SMALL_FILE = 1_000_000
"""This is the most characters in a grammar, a recipe or a list of words."""
_FORMULA = re.compile(r"""['"]*\s*(?:[=+@]|-.)""")  # a lone hyphen names standard input
_DRAFTS = ".dinsift-*.part"


def read_text(path: Path, error: type[DinsiftError], most_characters: int = 100_000_000) -> str:
    too_large = error(f"{path}: too large; it may have {most_characters:,} characters")
    try:
        if path.is_char_device() or path.stat().st_size > 4 * most_characters:
            raise too_large
        if path.suffix == ".gz":
            with gzip.open(path, "rt", encoding="utf-8-sig") as file:
                text = file.read(most_characters + 1)
        else:
            text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as cause:
        line = cause.object.count(b"\n", 0, cause.start) + 1
        raise error(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from cause
    except (EOFError, zlib.error) as cause:
        raise error(f"{path}: damaged or cut off") from cause
    except OSError as cause:
        raise error(f"{path}: {describe(cause)}") from cause
    if len(text) > most_characters:
        raise too_large
    return text


def as_text_cell(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_text_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def is_full_disk(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def describe(error: OSError) -> str:
    reason = (error.strerror or str(error)).lower()
    if is_full_disk(error):
        return f"the disk is full ({reason})"
    return "not found" if isinstance(error, FileNotFoundError) and error.filename else reason


def describe_with_name(error: OSError) -> str:
    return f"{error.filename}: {describe(error)}" if error.filename else describe(error)


@contextmanager
def writing(what: object, error: type[DinsiftError] = DinsiftError) -> Iterator[None]:
    """Name `what` in a failure, as the system's error for a full disk names nothing."""
    try:
        yield
    except OSError as cause:
        raise error(f"cannot write {what}: {describe(cause)}") from cause


def cache_folder(name: str) -> Path:
    return Path(os.environ.get("DINSIFT_CACHE") or platformdirs.user_cache_dir("dinsift")) / name


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` in one step: whatever happens, it holds all of the old content or all of the new."""
    with writing(path):
        if path.exists() and not path.is_file():  # /dev/stdout and its like must not be replaced
            path.write_bytes(content)
            return
        target = path.resolve()
        draft = target.with_name(_DRAFTS.replace("*", secrets.token_hex(4)))
        with _folder_lock(target.parent, exclusive=False):
            try:
                with draft.open("xb") as file:
                    if target.exists():
                        draft.chmod(target.stat().st_mode)
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)


def remove_abandoned_drafts(folder: Path) -> None:
    """Remove what killed writers left. While any live writer is at work in the folder, nothing goes."""
    with _folder_lock(folder, exclusive=True) as alone:
        for draft in folder.glob(_DRAFTS) if alone else ():
            with suppress(OSError):
                draft.unlink()


@contextmanager
def _folder_lock(folder: Path, *, exclusive: bool) -> Iterator[bool]:
    """Tell whether the lock is held. Windows needs none, as it lets nobody remove a file that is open."""
    with ExitStack() as stack:
        held = sys.platform == "win32"
        if sys.platform != "win32":
            with suppress(OSError):
                stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if exclusive else fcntl.LOCK_SH)
                held = True
        yield held
