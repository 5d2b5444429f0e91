"""One client's bytes, in any pieces, become samples and then utterances."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from dinsift.audio.resampling import check_sample_rate
from dinsift.audio.wav import WavHeader, read_header, starts_like_wav
from dinsift.decoding.stream import Stream
from dinsift.errors import AudioError
from dinsift.result import Utterance
from dinsift.serve.pictures import decode_jpeg, encode_mouth
from dinsift.serve.service import RefusalError, Service
from dinsift.units import Floats, Seconds

# A long message is decoded in slices, so that other streams get their turns.
_SLICE_SECONDS = 2
_MOST_CHANNELS = 8
_MAX_REWIND_SECONDS = 10


class PcmFormat(NamedTuple):
    sample_rate: float
    width: int = 2
    channels: int = 1

    @property
    def block_bytes(self) -> int:
        return self.width * self.channels

    def check(self) -> None:
        check_sample_rate(self.sample_rate)
        if self.width not in (1, 2, 3, 4) or self.channels not in range(1, _MOST_CHANNELS + 1):
            raise AudioError(f"samples must be 1 to 4 bytes wide, in 1 to {_MOST_CHANNELS} channels")

    def decode(self, data: bytes) -> Floats:
        """The samples are signed and little-endian."""
        wide = np.zeros((len(data) // self.width, 4), np.uint8)
        wide[:, 4 - self.width :] = np.frombuffer(data, np.uint8).reshape(-1, self.width)
        return wide.view("<i4").reshape(-1, self.channels).astype(np.float32) / np.float32(2**31)


class PcmStream:
    """Some clients send a WAV header as sound. If they do, its format counts, but not its length."""

    def __init__(
        self, service: Service, protocol: str, pcm: PcmFormat, open_stream: Callable[[float], Stream]
    ) -> None:
        pcm.check()
        self._service, self._protocol, self._open = service, protocol, open_stream
        self._format: PcmFormat | WavHeader = pcm
        self._held = b""
        self._unfinished_audio = bytearray()  # decoded since the last utterance
        self._in_header = True
        self.stream: Stream | None = None
        self.partial = ""

    @property
    def duration(self) -> Seconds:
        return self.stream.duration if self.stream else 0

    async def accept(self, data: bytes) -> list[Utterance]:
        utterances = []
        if starts_like_wav(data):  # another file, or each piece as one
            utterances = await self._accept_held()
            self._held, self._in_header = b"", True
            self._unfinished_audio.clear()
        self._held += data
        if self._in_header and not self._read_any_header():
            return utterances
        if self._seconds_in(data) > (longest := self._service.settings.longest):
            raise RefusalError(413, f"one message holds over {longest:g} s of sound; send it in pieces")
        if (
            self.stream
            and self._seconds_in(self._held) < self._service.buffering_fraction * self.stream.awaited
        ):
            return utterances
        return utterances + await self._accept_held()

    async def accept_picture(self, jpeg: str, time: Seconds | None) -> dict[str, str | None]:
        """Return what was seen. Without a `time`, it belongs to the end of the sound that has been sent."""
        at = self.duration + self._seconds_in(self._held) if time is None else time

        def see() -> dict[str, str | None]:
            stream = self._opened()
            stream.accept_picture(decode_jpeg(jpeg), at)
            return {"mouth": encode_mouth(stream.mouth), "lips_set_aside": stream.lips_set_aside}

        return await self._service.run_job(see, "live")

    def rewind(self) -> Seconds:
        """Make the next `accept` decode the audio since the last utterance in a new stream. Return its start time."""
        unfinished_audio = bytes(self._unfinished_audio)
        start_seconds = self.duration - self._seconds_in(unfinished_audio)
        self._held = unfinished_audio + self._held
        self._unfinished_audio.clear()
        self.stream = None
        return start_seconds

    async def finish(self) -> list[Utterance]:
        utterances = await self._accept_held()
        return utterances + await self._work(b"", last=True) if self.stream else utterances

    def _seconds_in(self, data: bytes) -> Seconds:
        return len(data) // self._format.block_bytes / self._format.sample_rate

    async def _accept_held(self) -> list[Utterance]:
        block = self._format.block_bytes
        whole = 0 if self._in_header else len(self._held) // block * block
        sound, self._held = self._held[:whole], self._held[whole:]
        size, utterances = block * int(_SLICE_SECONDS * self._format.sample_rate), []
        for start in range(0, whole, size):
            utterances += await self._work(sound[start : start + size], last=False)
        return utterances

    def _read_any_header(self) -> bool:
        """Tell whether the samples have begun."""
        if len(self._held) < 12:
            return False
        if starts_like_wav(self._held):
            if not (header := read_header(self._held)):
                return False
            check_sample_rate(header.sample_rate)
            if self.stream and header.sample_rate != self._format.sample_rate:
                raise AudioError("the sample rate changed in the middle of the sound")
            self._format, self._held = header, self._held[header.length :]
        self._in_header = False
        return True

    async def _work(self, data: bytes, *, last: bool) -> list[Utterance]:
        before = self.duration
        utterances = await self._service.run_job(partial(self._decode, data, last), "live")
        self._service.record_metrics(self._protocol, self.duration - before, utterances)
        return utterances

    def _opened(self) -> Stream:
        self.stream = self.stream or self._open(self._format.sample_rate)
        return self.stream

    def _decode(self, data: bytes, last: bool) -> list[Utterance]:
        stream = self._opened()
        utterances = stream.finish() if last else stream.accept(self._format.decode(data))
        self.partial = stream.partial
        self._unfinished_audio += data
        max_bytes = self._format.block_bytes * int(_MAX_REWIND_SECONDS * self._format.sample_rate)
        del self._unfinished_audio[: None if utterances else -max_bytes]
        return utterances
