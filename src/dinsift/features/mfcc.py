"""The 39 MFCC features are 13 normalised cepstra with their deltas and delta-deltas."""

import numpy as np

from dinsift.features import cmvn
from dinsift.features.cepstra import CEPSTRA
from dinsift.features.settings import FeatureSettings
from dinsift.units import Floats

DIMENSIONS = 3 * CEPSTRA


def mfcc(powers: Floats, settings: FeatureSettings) -> Floats:
    """Return `(frames, 39)` from the `(frames, 24)` of `mel_powers`."""
    if len(powers) == 0:
        return np.zeros((0, DIMENSIONS), np.float32)
    if settings.normalisation in ("online", "robust"):
        return cmvn.robust_mfcc(powers, settings.energy, online=settings.normalisation == "online")
    return cmvn.plain_mfcc(powers, settings)
