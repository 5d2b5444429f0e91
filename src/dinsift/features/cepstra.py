"""Cepstra are computed as HTK defines them."""

from functools import cache

import numpy as np

from dinsift.features.mel import BANDS
from dinsift.features.settings import Energy
from dinsift.units import Floats

CEPSTRA = 13
_LIFTER = 22
LIFTER_GAINS = (1 + _LIFTER / 2 * np.sin(np.pi * np.arange(CEPSTRA) / _LIFTER)).astype(np.float32)


def cepstra(log_powers: Floats, energy: Energy) -> Floats:
    """Return c[i] = lifter[i] * sqrt(2 / 23) * sum over bands j of log_power[j] * cos(pi * i * (j + 1/2) / 23)."""
    return log_powers @ _cosine_transform(energy)


@cache
def _cosine_transform(energy: Energy) -> Floats:
    angles = np.pi * np.outer(np.arange(BANDS) + 0.5, np.arange(CEPSTRA)) / BANDS
    transform = np.zeros((BANDS + 1, CEPSTRA), np.float32)
    transform[:BANDS] = LIFTER_GAINS * np.sqrt(2 / BANDS) * np.cos(angles)
    if energy == "log":
        transform[:, 0] = np.arange(BANDS + 1) == BANDS
    return transform
