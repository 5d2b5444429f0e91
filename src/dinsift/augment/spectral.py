"""SpecAugment and vocal tract length perturbation (VTLP) act on the network's spectrum."""

import numpy as np

from dinsift.features import spectrum
from dinsift.units import Floats

_WARP_BANDS = 0.5
_MASKED_SHARE = 0.5
_WIDEST_MASK = 7
_GAPS_A_FRAME = 0.006
_LONGEST_GAP = 8


def vtlp(powers: Floats, rng: np.random.Generator) -> Floats:
    """Move the formants one by one, as they move between accents."""
    bands = np.arange(spectrum.BANDS)
    places = (bands + smooth_curve(_WARP_BANDS, rng)).clip(0, bands[-1])
    return np.asarray(powers @ np.maximum(1 - np.abs(bands[:, None] - places), 0).astype(np.float32))


def smooth_curve(spread: float, rng: np.random.Generator) -> Floats:
    """Return a random smooth value for each band."""
    return np.asarray(np.interp(np.linspace(0, 5, spectrum.BANDS), np.arange(6), rng.normal(0, spread, 6)))


def spec_augment(features: Floats, rng: np.random.Generator) -> Floats:
    """Mask bands and frames, so that none becomes indispensable."""
    while rng.random() < _MASKED_SHARE:
        start = rng.integers(spectrum.BANDS)
        features[:, start * spectrum.VIEWS : (start + rng.integers(1, _WIDEST_MASK)) * spectrum.VIEWS] = 0
    for start in rng.integers(len(features), size=rng.poisson(_GAPS_A_FRAME * len(features))):
        features[start : start + rng.integers(1, _LONGEST_GAP)] = 0
    return features
