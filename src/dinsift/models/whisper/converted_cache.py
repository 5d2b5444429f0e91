"""Caches the converted files of each Whisper directory, and converts it again if any file is missing or corrupt."""

import json
import os
import tempfile
import zlib
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from dinsift.cache import digest
from dinsift.files import cache_folder, remove_abandoned_drafts, write_atomically
from dinsift.models.whisper.download import FILES

_CONVERSION_VERSION = 5  # raise it whenever the converted files would change
_CHECKSUM_FILE = "checksums.json"
_CHUNK_BYTES = 2**20


def get_converted_directory(model_directory: Path) -> Path:
    """Return a directory with the intact output of `convert_model(model_directory)`."""
    statuses = [(model_directory / name).stat() for name in FILES]
    file_versions = [(status.st_size, status.st_mtime_ns) for status in statuses]
    key = digest(_CONVERSION_VERSION, str(model_directory.resolve()), file_versions)[:32]
    directory = cache_folder("whisper") / key
    if _is_intact(directory):
        return directory
    from dinsift.models.whisper.conversion import convert_model  # onnx is slow to import

    with suppress(OSError):
        directory.mkdir(parents=True, exist_ok=True)
    if not os.access(directory, os.W_OK):
        directory = Path(tempfile.mkdtemp(dir=_get_process_directory().name))
    remove_abandoned_drafts(directory)
    checksums = {}
    for name, content in convert_model(model_directory):
        write_atomically(directory / name, content)
        checksums[name] = zlib.crc32(content)
    write_atomically(directory / _CHECKSUM_FILE, json.dumps(checksums).encode())
    return directory


@cache
def _get_process_directory() -> tempfile.TemporaryDirectory[str]:
    """Return the substitute for a read-only cache. It is removed when the process ends."""
    return tempfile.TemporaryDirectory(prefix="dinsift-")


def _is_intact(directory: Path) -> bool:
    try:
        checksums = dict(json.loads((directory / _CHECKSUM_FILE).read_bytes()))
        return all(_compute_checksum(directory / name) == checksum for name, checksum in checksums.items())
    except OSError, ValueError:
        return False


def _compute_checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        for chunk in iter(partial(file.read, _CHUNK_BYTES), b""):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
