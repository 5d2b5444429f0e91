"""Whisper reads a log mel spectrogram of its own kind."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dinsift.audio.vad import speech_power
from dinsift.units import HOP, MIXING_RATE, Floats, Seconds

LONGEST_SECONDS = 30
_WINDOW = 400
_SCALED_HANN = (_WINDOW * np.hanning(_WINDOW + 1)[:-1]).astype(np.float32)
_SPEECH_POWER = 0.2**2


def levelled(samples: Floats, seconds: Seconds) -> Floats:
    """Return the audio at one speech level, as the features depend on it, and padded to a length."""
    sound, centred = (
        np.zeros(round(seconds * MIXING_RATE), np.float32),
        samples - samples.sum() / max(len(samples), 1),
    )
    sound[: len(samples)] = centred * np.sqrt(_SPEECH_POWER / (speech_power(centred) + 1e-20))
    return sound


def log_mel(samples: Floats, bands: int) -> Floats:
    """Return Whisper's `(bands, frames)` input for audio at 16 kHz."""
    frames = sliding_window_view(np.pad(samples, _WINDOW // 2, "reflect"), _WINDOW)[::HOP][:-1]
    # Only with a scale does NumPy stay in single precision. The window undoes it.
    spectra = np.fft.rfft(frames * _SCALED_HANN, norm="forward")
    logs = np.log10(np.maximum(_filters(bands) @ (spectra.real**2 + spectra.imag**2).T, 1e-10))
    return np.asarray((np.maximum(logs, logs.max() - 8) + 4) / 4, np.float32)


@cache
def _filters(bands: int) -> Floats:
    """These are Slaney's triangles of equal area: linear up to 1 kHz, which is 15 mels, and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(MIXING_RATE / 2000) / step, bands + 2)[:, None]
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    low, middle, high, hertz = edges[:-2], edges[1:-1], edges[2:], np.fft.rfftfreq(_WINDOW, 1 / MIXING_RATE)
    triangles = np.minimum((hertz - low) / (middle - low), (high - hertz) / (high - middle)).clip(0)
    return np.asarray(triangles * 2 / (high - low), np.float32)
