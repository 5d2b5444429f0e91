"""Mel filterbank powers have 23 bands as a rule, from 25 ms every 10 ms."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dinsift.units import Floats, samples_per_frame

BANDS = 23
WINDOW_SECONDS = 0.025
LOWEST_HZ = 64.0
LEAST_POWER = 1e-12  # far below the rounding noise of 16-bit sound

type PowerObserver = Callable[[Floats], None]
"""It is shown each block of mel powers, so that it need not compute them again."""


def window_length(sample_rate: int) -> int:
    return round(WINDOW_SECONDS * sample_rate)


def mel_powers(
    samples: Floats,
    sample_rate: int,
    bands: int = BANDS,
    *,
    lowest_hz: float = LOWEST_HZ,
    remove_offset: bool = True,
) -> Floats:
    """Return `(frames, bands + 1)`: the power in each band and then in the whole frame, for every window that fits.

    There is no pre-emphasis: it adds a constant to each log band, which normalisation takes out again.
    """
    length = window_length(sample_rate)
    if len(samples) < length:
        return np.zeros((0, bands + 1), np.float32)
    frames = sliding_window_view(samples, length)[:: samples_per_frame(sample_rate)]
    weights = _band_weights(sample_rate, bands, lowest_hz)
    padded = np.zeros((len(frames), len(weights) - 2), np.float32)
    windowed = padded[:, :length]
    np.subtract(frames, frames.mean(axis=1, keepdims=True) if remove_offset else 0, out=windowed)
    windowed *= _hamming(length)
    # Only with a scale does NumPy stay in single precision. The weights undo it.
    parts = np.fft.rfft(padded, norm="forward").view(np.float32)
    return np.asarray(np.square(parts, out=parts) @ weights)


@cache
def _hamming(length: int) -> Floats:
    return np.hamming(length).astype(np.float32)


@cache
def _band_weights(sample_rate: int, bands: int, lowest_hz: float) -> Floats:
    """Return triangles evenly spaced in mel, and a column of ones.

    Each row stands twice: real and imaginary part.
    """
    size = 1 << (window_length(sample_rate) - 1).bit_length()
    bins = np.log1p(np.fft.rfftfreq(size, 1 / sample_rate) / 700)
    edges, step = np.linspace(np.log1p(lowest_hz / 700), bins[-1], bands + 2, retstep=True)
    triangles = np.maximum(0, 1 - np.abs(bins[:, None] - edges[1:-1]) / step)
    return size**2 * np.column_stack([triangles, np.ones(len(bins))]).repeat(2, axis=0).astype(np.float32)


class MelStream:
    """This is `mel_powers` block by block, with one window centred on every 10 ms of the sound."""

    def __init__(self, sample_rate: int, bands: int = BANDS) -> None:
        self._sample_rate, self._bands = sample_rate, bands
        self._hop = samples_per_frame(sample_rate)
        self._overhang = (window_length(sample_rate) - self._hop) // 2
        self._held: Floats = np.zeros(0, np.float32)

    def push(self, samples: Floats, *, last: bool) -> Floats:
        # The ends are held level, because zeros would turn a DC offset into a click.
        before = self._held if len(self._held) else samples[:1].repeat(self._overhang)
        after = (samples if len(samples) else before)[-1:].repeat(self._overhang if last else 0)
        joined = np.concatenate([before, samples, after])
        powers = mel_powers(joined, self._sample_rate, self._bands)
        self._held = joined[len(powers) * self._hop :]
        return powers
