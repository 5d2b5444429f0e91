"""Each kind of audio file starts with a signature. They show where files that were joined end to end meet."""

import os
import re
from functools import lru_cache
from pathlib import Path

WAV = re.compile(rb"(?s)RIFF....WAVE")
OGG = re.compile(rb"OggS\0\x02\0{8}")
# A reader of these kinds stops at the end of the first file. MP3, AAC and their like have no end.
_SIGNATURES = [WAV, OGG] + [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rb"RIFX....WAVE",
        rb"RF64....WAVE",
        rb"riff\x2e\x91\xcf\x11\xa5\xd6",
        rb"RIFF....AVI ",
        rb"FORM....AIF[FC]",
        rb"\.snd\0\0\0.....\0\0\0",
        rb"caff\0\x01\0\0desc",
        rb"fLaC[\0\x80]\0\0\x22",
        rb"NIST_1A\n",
        rb"\x1a\x45\xdf\xa3.{1,8}\x42\x86\x81\x01",  # Matroska and WebM
        rb"\0\0\0.ftyp",  # MP4, M4A, MOV and 3GP
        rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",  # WMA
        rb"FLV\x01.\0\0\0\x09",
        rb"#!AMR(?:-WB)?\n",
        rb"nut/multimedia container",
        rb"TTA1\x01\0.\0",
        rb"wvpk....[\x02-\x10]\x04\0\0....\0\0\0\0",
        rb"Creative Voice File",
    )
]
_ID3 = re.compile(rb"ID3[\x02-\x04]\0")
_LONGEST_SIGNATURE = 32
_SMALLEST_FILE = 256  # closer signatures belong to one file: an Ogg has one for each track
_READ_BYTES = 2**20


def is_encoded(data: bytes) -> bool:
    """Tell whether `data` starts as a file does, and not as bare samples."""
    return any(signature.match(data) for signature in (*_SIGNATURES, _ID3))


def file_starts(path: Path) -> tuple[int, ...]:
    """Return the offset of each file within `path`. An ordinary file gives `(0,)`."""
    status = path.stat()
    return _file_starts(os.fspath(path.absolute()), status.st_size, status.st_mtime_ns)


@lru_cache(64)  # a corpus may cut thousands of segments from one file
def _file_starts(name: str, size: int, _changed: int) -> tuple[int, ...]:
    starts, offset, latest = [0], 0, 0
    with Path(name).open("rb") as file:
        data = file.read(_READ_BYTES)
        own = next((signature for signature in _SIGNATURES if signature.match(data)), None)
        while own:
            for found in own.finditer(data):
                if latest + _SMALLEST_FILE <= (latest := offset + found.start()) <= size - _SMALLEST_FILE:
                    starts.append(latest)
            if not (more := file.read(_READ_BYTES)):
                break
            kept = data[-_LONGEST_SIGNATURE:]
            offset, data = offset + len(data) - len(kept), kept + more
    return tuple(starts)
