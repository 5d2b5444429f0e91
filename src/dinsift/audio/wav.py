"""The stated length of a WAV may be a placeholder, as on a pipe or a socket, or may be out of date."""

import io
import re
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from dinsift.audio import signatures
from dinsift.errors import AudioError
from dinsift.files import PathLike
from dinsift.units import Floats

LONGEST_HEADER = 2**20
PLACEHOLDER_LENGTH = 0x7FFF0000  # writers that cannot seek back put in zero, or a number above this
_PCM = 1
_EXTENSIBLE = 0xFFFE
_STATELESS_CODECS = (_PCM, 3, 6, 7)  # integers, floats, A-law and mu-law
_USUAL_HEADER = 4096
_TAG = re.compile(rb"\0?(?:ID3|TAG|APETAGEX)")
_CHUNK = re.compile(rb"(?s)\0?[A-Za-z_][\w ]{3}(....)")


@dataclass(frozen=True)
class WavHeader:
    length: int
    """This is the number of bytes before the samples."""
    data_bytes: int
    sample_rate: int
    block_bytes: int
    format_chunk: bytes

    @property
    def is_open_ended(self) -> bool:
        return not 0 < self.data_bytes < PLACEHOLDER_LENGTH

    @property
    def is_stateless(self) -> bool:
        """Tell whether each block can be decoded alone."""
        return self._codec in _STATELESS_CODECS

    @property
    def is_16_bit_mono(self) -> bool:
        return (self._codec, self.format_chunk[10], self.block_bytes) == (_PCM, 1, 2)

    @property
    def _codec(self) -> int:
        codec = int.from_bytes(self.format_chunk[8:10], "little")
        return int.from_bytes(self.format_chunk[32:34], "little") if codec == _EXTENSIBLE else codec

    def decode(self, data: bytes) -> Floats:
        """Return `(time, channels)` from a whole number of blocks."""
        body = b"WAVE" + self.format_chunk + struct.pack("<4sI", b"data", len(data)) + data
        try:
            content = io.BytesIO(struct.pack("<4sI", b"RIFF", len(body)) + body)
            return np.asarray(soundfile.read(content, dtype="float32", always_2d=True)[0])
        except soundfile.LibsndfileError as cause:
            raise AudioError("this kind of WAV cannot be read") from cause


def starts_like_wav(head: bytes) -> bool:
    return bool(signatures.WAV.match(head))


def read_header(head: bytes) -> WavHeader | None:
    """Return None if `head` ends before the samples start."""
    at, format_chunk = 12, b""
    while at + 8 <= len(head):
        name, size = struct.unpack_from("<4sI", head, at)
        if name == b"data":
            if len(format_chunk) < 24:
                raise AudioError("its WAV header is damaged")
            rate, _, block = struct.unpack_from("<IIH", format_chunk, 12)
            return WavHeader(at + 8, size, rate, max(block, 1), format_chunk)
        end = at + 8 + size + size % 2
        format_chunk, at = head[at:end] if name == b"fmt " else format_chunk, end
    if at > LONGEST_HEADER:
        raise AudioError("its WAV header is damaged")
    return None


def outruns_header(path: PathLike) -> bool:
    """Tell whether samples go on past a WAV's stated length, as they do when a recorder has crashed."""
    with Path(path).open("rb") as file:
        if not starts_like_wav(head := file.read(_USUAL_HEADER)):
            return False
        try:
            header = read_header(head) or read_header(head + file.read(LONGEST_HEADER))
        except AudioError:
            return False
        if header is None:
            return False
        left = Path(path).stat().st_size - file.seek(header.length + header.data_bytes)
        following = file.read(16)
    chunk = _CHUNK.match(following)
    is_metadata = _TAG.match(following) or (chunk and int.from_bytes(chunk[1], "little") <= left)
    return left > len(following) and not is_metadata
