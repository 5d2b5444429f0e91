"""The array types are here, and so is every conversion between seconds, samples and frames.

Frame `t` stands for the time from `t` to `t + 1` hundredths of a second.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Seconds = float
type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]

FRAMES_PER_SECOND = 100


def frames_to_seconds(frames: int) -> Seconds:
    return frames / FRAMES_PER_SECOND


def seconds_to_frames(seconds: Seconds) -> int:
    return round(seconds * FRAMES_PER_SECOND)


def samples_per_frame(sample_rate: int) -> int:
    return sample_rate // FRAMES_PER_SECOND


def db_to_power(db: float) -> float:
    return float(10 ** (db / 10))


MIXING_RATE = 16_000
HOP = samples_per_frame(MIXING_RATE)
