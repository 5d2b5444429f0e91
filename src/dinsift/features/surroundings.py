"""These features add what a frame's cepstra do not say: the noise's level, and the neighbouring frames."""

import numpy as np

from dinsift.features.cepstra import CEPSTRA
from dinsift.features.mel import BANDS, LEAST_POWER
from dinsift.features.moving import moving_mean, moving_minimum
from dinsift.units import Floats, db_to_power, seconds_to_frames

_FIRST_BANDS = (0, 4, 8, 12, 17)
NOISE_LEVELS = len(_FIRST_BANDS)
_NEIGHBOURS = (-12, -6, 6, 12)
NEIGHBOUR_REACH = max(_NEIGHBOURS)

_REACH = seconds_to_frames(1.5)
_SMOOTHING = 3
_NOISE_SMOOTHING = 5
_ONLINE_LEAD = seconds_to_frames(0.32)  # the cepstra look about as far
_QUIET_DB = 45  # noise that is further below the speech is all the same


def level_context_frames(*, online: bool) -> tuple[int, int]:
    """Return how many frames before a frame, and how many after it, can change the noise's level."""
    lead, smoothing = _lead(online), _SMOOTHING + _NOISE_SMOOTHING
    return 2 * _REACH - lead + smoothing, lead + smoothing


def _lead(online: bool) -> int:
    return _ONLINE_LEAD if online else _REACH


def surroundings(powers: Floats, cepstra: Floats, *, online: bool) -> Floats:
    """Return the noise's level and the frame's SNR in five groups of bands, and a view of four other frames."""
    groups = moving_mean(np.add.reduceat(powers[:, :BANDS], _FIRST_BANDS, axis=1) + LEAST_POWER, _SMOOTHING)
    peak = -moving_minimum(-groups, _REACH, ahead=_lead(online)).sum(axis=1, keepdims=True)
    noise = moving_minimum(moving_mean(groups, _NOISE_SMOOTHING), _REACH, ahead=_lead(online))
    noise += peak / db_to_power(_QUIET_DB)
    places = {step: np.clip(np.arange(len(cepstra)) + step, 0, len(cepstra) - 1) for step in _NEIGHBOURS}
    # Later cepstra would add their own look-ahead, so online those frames give their SNRs instead.
    others = [
        np.log1p(groups[at] / noise) if online and step > 0 else cepstra[at, :CEPSTRA]
        for step, at in places.items()
    ]
    return np.hstack([np.log(noise / peak), np.log1p(groups / noise), *others], dtype=np.float32)
