"""Standard input, named pipes and uploads can be read only once."""

import io
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from dinsift.audio import signatures
from dinsift.audio.raw import RawAudio
from dinsift.audio.resampling import Resampler
from dinsift.audio.samples import Downmixer
from dinsift.audio.wav import WavHeader, read_header, starts_like_wav
from dinsift.errors import AudioError
from dinsift.files import PathLike, describe, writing
from dinsift.units import Floats

STANDARD_INPUT = "-"
_PIECE_BYTES = 2**16
_SIGNATURE_BYTES = 12


@dataclass(frozen=True)
class Copy(os.PathLike[str]):
    """This temporary file goes by the name of what it holds, in messages."""

    path: Path
    name: str

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return self.name


class PipedWav:
    """A WAV of unknown length may never end. Further WAVs may follow it."""

    def __init__(self, name: str, pipe: io.BufferedIOBase) -> None:
        self._name, self._pipe = name, pipe
        self.held = pipe.read(_SIGNATURE_BYTES)

    def next_header(self) -> WavHeader | None:
        try:
            while starts_like_wav(self.held):
                if (header := read_header(self.held)) or not self._read_more():
                    return header
        except AudioError as cause:
            raise AudioError(f"{self._name}: {cause}") from cause
        return None

    def blocks(self, sample_rate: int) -> Iterator[Floats]:
        """Yield each block as soon as it has come."""
        while header := self.next_header():
            try:
                downmixer, resampler = Downmixer(), Resampler(header.sample_rate, sample_rate)
                for data in self._data(header):
                    yield resampler.push(downmixer.push(header.decode(data)), last=False)
                yield resampler.flush()
            except AudioError as cause:
                raise AudioError(f"{self._name}: {cause}") from cause

    def _data(self, header: WavHeader) -> Iterator[bytes]:
        self.held, going_on = self.held[header.length :], True
        while going_on:
            following = signatures.WAV.search(self.held)
            going_on = not following and self._read_more()
            following = following or signatures.WAV.search(self.held)
            end = following.start() if following else len(self.held) - _SIGNATURE_BYTES * going_on
            if whole := max(end, 0) // header.block_bytes * header.block_bytes:
                yield self.held[:whole]
            self.held = self.held[whole if going_on else end :]

    def _read_more(self) -> bool:
        self.held += (more := self._pipe.read1(_PIECE_BYTES))
        return bool(more)


def _is_standard_input(path: PathLike) -> bool:
    """A `Path` named so is a file, or a manifest could lead to standard input."""
    return (path.path if isinstance(path, RawAudio) else path) == STANDARD_INPUT


def is_pipe(path: PathLike) -> bool:
    return _is_standard_input(path) or Path(path).is_fifo() or Path(path).is_socket()


@contextmanager
def opened_pipe(path: PathLike, *, copy: bool = False) -> Iterator[tuple[Iterator[Floats], int] | PathLike]:
    """Give the blocks and the rate of an open-ended WAV as it comes, and a temporary copy of anything else."""
    with ExitStack() as stack:
        standard = _is_standard_input(path)
        name = "standard input" if standard else str(path)
        try:
            pipe = sys.stdin.buffer if standard else stack.enter_context(Path(path).open("rb"))
        except OSError as cause:
            raise AudioError(f"{path}: {describe(cause)}") from cause
        assert isinstance(pipe, io.BufferedIOBase)
        wav = PipedWav(name, pipe)
        if not copy and (header := wav.next_header()) and header.is_open_ended and header.is_stateless:
            yield wav.blocks(header.sample_rate), header.sample_rate
        else:
            file = stack.enter_context(copied(pipe, name, wav.held))
            yield replace(path, path=file) if isinstance(path, RawAudio) else file


@contextmanager
def copied(
    source: BinaryIO | io.BufferedIOBase, name: str, head: bytes = b"", size: int = sys.maxsize
) -> Iterator[Copy]:
    """Copy `head` and up to `size` bytes of `source`. Only the user can read the copy, and it goes afterwards."""
    with ExitStack() as stack:
        with writing(f"a temporary copy of {name}", AudioError):
            path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dinsift-"))) / "sound"
            with path.open("wb") as file:
                file.write(head)
                while piece := source.read(min(size, _PIECE_BYTES)):
                    size -= file.write(piece)
        yield Copy(path, name)
