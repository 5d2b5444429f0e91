"""libsndfile reads the files that it can read whole.

It starts quickly and seeks exactly, so it has the first choice.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from dinsift.audio import signatures
from dinsift.audio.wav import PLACEHOLDER_LENGTH, outruns_header
from dinsift.errors import AudioError
from dinsift.files import PathLike
from dinsift.units import Floats, Seconds

CUT_OFF = "cut off: it ends before it should; copy or record it again"
_BLOCK_SECONDS = 20
_HEAD_BYTES = 1024
_UNKNOWN_FRAMES = 2**62
_FLOAT_SUBFORMAT = bytes.fromhex("0300000000001000800000aa00389b71")


class SndfileTrack:
    has_video = False

    def __init__(self, path: PathLike, sound: soundfile.SoundFile, head: bytes) -> None:
        self._path, self._sound, self._head = path, sound, head
        self.sample_rate: int = sound.samplerate
        self.duration: Seconds = sound.frames / sound.samplerate
        self.notes: list[str] = []

    @classmethod
    def open(cls, path: PathLike) -> SndfileTrack | None:
        """Return None for a file that libsndfile cannot read, or would read only in part."""
        with Path(path).open("rb", buffering=0) as file:
            head = file.read(_HEAD_BYTES)
            if _is_mpeg(head) or len(signatures.OGG.findall(head)) > 1 or outruns_header(path):
                return None
            file.seek(0)
            try:  # some versions close a descriptor that they fail on, so they get one of their own
                sound = soundfile.SoundFile(os.dup(file.fileno()), closefd=True)
            except soundfile.LibsndfileError:
                return None
        if 0 < sound.frames < _UNKNOWN_FRAMES and not sound.subtype.startswith("MPEG"):
            return cls(path, sound, head)
        sound.close()
        return None

    def close(self) -> None:
        self._sound.close()

    def seek(self, sample: int) -> int:
        try:
            return int(self._sound.seek(min(sample, self._sound.frames))) if self._sound.seekable() else 0
        except soundfile.LibsndfileError as cause:
            raise self._damaged(cause) from cause

    def pieces(self) -> Iterator[Floats]:
        if self._is_truncated():
            raise AudioError(f"{self._path}: {CUT_OFF}")
        sound = self._sound
        size = _BLOCK_SECONDS * self.sample_rate // sound.channels + 1
        # In W64, libsndfile takes extensible floats for integers.
        mistaken = sound.subtype == "PCM_32" and _FLOAT_SUBFORMAT in self._head
        try:
            while len(block := sound.read(size, dtype="int32" if mistaken else "float32", always_2d=True)):
                yield block.view(np.float32)
            if sound.format == "FLAC" and (ended := sound.tell() / self.sample_rate) < self.duration:
                raise AudioError(f"{self._path}: cut off after {ended:.1f} of {self.duration:.1f} s")
        except soundfile.LibsndfileError as cause:
            raise self._damaged(cause) from cause

    def _damaged(self, cause: soundfile.LibsndfileError) -> AudioError:
        reason = str(cause.error_string).removeprefix("Error : ").rstrip(".").lower()
        return AudioError(f"{self._path}: damaged or cut off ({reason})")

    def _is_truncated(self) -> bool:
        """libsndfile reads what is left of a file without complaint, but its log tells."""
        sound, log = self._sound, self._sound.extra_info
        if sound.format == "OGG":
            return "lacks an end-of-stream bit" in log and "Junk after the last page" in log
        if sound.format == "NIST":
            count = re.search(rb"sample_count -i (\d+)", self._head)
            return bool(count and int(count[1]) > sound.frames * sound.channels)
        sizes = re.findall(r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)", log)
        return any(int(found) + 1 < int(promised) < PLACEHOLDER_LENGTH for promised, found in sizes)


def _is_mpeg(head: bytes) -> bool:
    """libsndfile stops an MP3 at the length that it estimates, and its decoder prints to standard error."""
    return bool(re.match(rb"ID3|\xff[\xe0-\xff]", head))
