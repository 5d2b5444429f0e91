"""Samples as callers hold them, in arrays or bytes, become mono float32 with full scale at 1."""

import array
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from dinsift.audio.signatures import is_encoded
from dinsift.audio.wav import read_header, starts_like_wav
from dinsift.errors import AudioError
from dinsift.units import Floats

type Samples = Annotated[ArrayLike | bytes | bytearray | memoryview, "samples"]
"""Samples are numbers shaped `(time,)` or `(time, channels)`, or the bytes of 16-bit little-endian mono."""

MOST_CHANNELS = 64
# Floats on an integer scale are common; anything past 32 bits is not sound, and would overflow the spectrum.
_LARGEST_SAMPLE = 2.0**32
_POLARITY_STEP = 4096
_POLARITY_MEMORY = 200_000  # samples: some seconds, so that a pause does not undo what the speech showed
_FEWEST_FOR_POLARITY = 64
_MIRROR_CORRELATION = -0.5  # below this, the plain sum of two equal channels loses over 6 dB


class Downmixer:
    """It averages the channels of consecutive blocks.

    A channel that mirrors the loudest, as one of a balanced pair does, is inverted first, or the two would
    cancel. The correlation is carried from block to block, so their size does not matter.
    """

    def __init__(self) -> None:
        self._moments = np.zeros((0, 0))
        """These are the decaying sums of products of the channels, with a constant 1 as the last channel."""

    def push(self, channels: Floats) -> Floats:
        if not float(np.abs(channels).max(initial=0)) <= _LARGEST_SAMPLE:
            raise AudioError("some samples are NaN, infinite or far beyond full scale")
        if channels.shape[1] == 1 or not len(channels):
            return np.ascontiguousarray(channels[:, 0], dtype=np.float32)
        steps = np.split(channels, range(_POLARITY_STEP, len(channels), _POLARITY_STEP))
        return np.concatenate([step @ self._weights(step) for step in steps], dtype=np.float32)

    def _weights(self, step: Floats) -> Floats:
        count = step.shape[1]
        if len(self._moments) != count + 1:
            self._moments = np.zeros((count + 1, count + 1))
        extended = np.column_stack([step, np.ones(len(step))])
        self._moments = np.exp(-len(step) / _POLARITY_MEMORY) * self._moments + extended.T @ extended
        sums, seen = self._moments[-1, :-1], self._moments[-1, -1]
        covariances = self._moments[:-1, :-1] - np.outer(sums, sums) / seen
        powers = covariances.diagonal().clip(0)
        mirrored = covariances[powers.argmax()] < _MIRROR_CORRELATION * np.sqrt(powers * powers.max())
        inverted = (mirrored != mirrored[0]) & (seen >= _FEWEST_FOR_POLARITY)
        return np.asarray(np.where(inverted, -1, 1) / count, np.float32)


class SampleConverter:
    """It converts the consecutive blocks of one recording. A block of bytes may end inside a sample."""

    def __init__(self, sample_rate: float) -> None:
        self._sample_rate, self._downmixer = sample_rate, Downmixer()
        self._odd_byte: bytes | None = None

    def push(self, samples: Samples) -> Floats:
        data = as_bytes(samples)
        return self._downmixer.push(_as_channels(samples if data is None else self._unpacked(data)))

    def _unpacked(self, data: bytes) -> Any:
        data = self._without_header(data) if self._odd_byte is None else self._odd_byte + data
        self._odd_byte = data[len(data) // 2 * 2 :]
        return np.frombuffer(data, "<i2", len(data) // 2)

    def _without_header(self, data: bytes) -> bytes:
        """Programs often pass on a WAV file as they read it, header and all."""
        if not is_encoded(data):
            return data
        header = read_header(data) if starts_like_wav(data) else None
        if not (header and header.is_16_bit_mono and header.sample_rate == self._sample_rate):
            raise AudioError(
                f"these bytes start a file, and are not 16-bit mono samples at {self._sample_rate:g} Hz;"
                " give the whole file to transcribe"
            )
        return data[header.length :]


def as_bytes(samples: object) -> bytes | None:
    """Return the content of any buffer of plain bytes, such as a sound card's, and None for numbers."""
    if isinstance(samples, np.ndarray | array.array):
        return None
    try:
        view = memoryview(samples)  # type: ignore[arg-type]
    except TypeError:
        return None
    return view.tobytes() if view.format in ("B", "c") else None


def _as_channels(samples: Any) -> Floats:
    try:
        numbers = np.asarray(samples)
    except (ValueError, TypeError, RuntimeError) as cause:
        raise AudioError(f"samples must be numbers, shaped (time,) or (time, channels): {cause}") from cause
    if numbers.dtype.kind not in "fiu" or numbers.ndim not in (1, 2):
        raise AudioError("samples must be numbers, shaped (time,) or (time, channels)")
    if numbers.ndim == 2 and not 1 <= numbers.shape[1] <= MOST_CHANNELS:
        raise AudioError(
            f"samples are shaped {numbers.shape}; time must be the first axis, channels the second"
        )
    if numbers.dtype.kind != "f":
        # Python's own integers arrive as 64 bits, and are nearly always 16-bit samples.
        half_range = 2.0 ** (8 * numbers.itemsize - 1 if numbers.itemsize < 8 else 15)
        numbers = numbers / half_range - (numbers.dtype.kind == "u")
    return numbers if numbers.ndim == 2 else numbers[:, None]


def marking_last(blocks: Iterable[Floats]) -> Iterator[tuple[Floats, bool]]:
    remaining = iter(blocks)
    block = next(remaining, np.zeros(0, np.float32))
    for following in remaining:
        yield block, False
        block = following
    yield block, True
