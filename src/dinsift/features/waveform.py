"""A pretrained encoder has a front end of its own, so its feature is the audio itself, a frame to a row."""

import numpy as np

from dinsift.audio.resampling import Resampler
from dinsift.units import HOP, MIXING_RATE, Floats


class WaveformStream:
    def __init__(self, sample_rate: float) -> None:
        self._resampler = Resampler(sample_rate, MIXING_RATE)
        self._held: Floats = np.zeros(0, np.float32)

    def push(self, samples: Floats, *, last: bool) -> Floats:
        joined = np.concatenate([self._held, self._resampler.push(samples, last=last)])
        whole, self._held = np.split(joined, [len(joined) // HOP * HOP])
        return np.reshape(whole, (-1, HOP))
