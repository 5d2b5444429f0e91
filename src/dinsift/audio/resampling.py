"""Sample rates are checked and converted here."""

import numpy as np
import soxr

from dinsift.errors import AudioError
from dinsift.units import Floats

LOWEST_RATE = 1_000
HIGHEST_RATE = 768_000


def check_sample_rate(sample_rate: float) -> None:
    if not LOWEST_RATE <= sample_rate <= HIGHEST_RATE:
        raise AudioError(f"the sample rate is {sample_rate} Hz; it must be {LOWEST_RATE} to {HIGHEST_RATE}")


def resample(samples: Floats, from_rate: float, to_rate: float) -> Floats:
    return samples if from_rate == to_rate else np.asarray(soxr.resample(samples, from_rate, to_rate))


class Resampler:
    """This is `resample` for audio that arrives in blocks."""

    def __init__(self, from_rate: float, to_rate: float) -> None:
        check_sample_rate(from_rate)
        self._stream = None if from_rate == to_rate else soxr.ResampleStream(from_rate, to_rate, 1)

    def push(self, samples: Floats, *, last: bool) -> Floats:
        return samples if self._stream is None else np.asarray(self._stream.resample_chunk(samples, last))

    def flush(self) -> Floats:
        return self.push(np.zeros(0, np.float32), last=True)
