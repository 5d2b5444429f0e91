"""Noise exemplars are cut from recordings of noise."""

from collections.abc import Sequence

import numpy as np

from dinsift.audio.mixing import at_power, looped
from dinsift.audio.resampling import resample
from dinsift.features.mel import BANDS, mel_powers
from dinsift.models.sparse.dictionary import magnitudes
from dinsift.units import HOP, MIXING_RATE, Floats

_SPARE_FRAMES = 2  # a frame's 25 ms reach past its 10


def noise_windows(
    noises: Sequence[Floats], most: int, window: int, sample_rate: int, rng: np.random.Generator
) -> Floats:
    """Return `(count, window, bands)`, all different, and as evenly from each noise as their lengths allow."""
    windows: list[Floats] = []
    for done, noise in enumerate(sorted(noises, key=len)):
        places = max(len(noise) // HOP - window - _SPARE_FRAMES + 1, 1)
        share = min(places, (most - len(windows)) // (len(noises) - done))
        for start in rng.choice(places, share, replace=False):
            excerpt = at_power(np.asarray(looped(noise, start * HOP, (window + _SPARE_FRAMES) * HOP)), 1)
            windows.append(
                magnitudes(mel_powers(resample(excerpt, MIXING_RATE, sample_rate), sample_rate))[:window]
            )
    return np.array(windows, np.float32).reshape(-1, window, BANDS)
