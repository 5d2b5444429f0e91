"""Cepstral mean and variance normalisation (CMVN) is plain, as in the papers, or robust.

An utterance's plain mean depends on how much silence it holds. The robust kind turns steady noise down, counts
loud frames for more, and uses only the nearest seconds. So a short clip and an hour give much the same features.
Its online form takes those seconds from the past, but for a short look-ahead.
"""

import numpy as np

from dinsift.features.cepstra import CEPSTRA, LIFTER_GAINS, cepstra
from dinsift.features.deltas import with_deltas
from dinsift.features.mel import BANDS, LEAST_POWER
from dinsift.features.moving import moving_mean, moving_minimum
from dinsift.features.settings import Energy, FeatureSettings
from dinsift.units import Floats, db_to_power, seconds_to_frames

_REACH = seconds_to_frames(1.5)
_DELTA_REACH = 3
_NOISE_SMOOTHING = 7
_GAIN_SMOOTHING = 2
_MEAN_SMOOTHING = seconds_to_frames(0.5)
_ROBUST_CONTEXT = 3 * _REACH + 2 * _MEAN_SMOOTHING + _NOISE_SMOOTHING + 2 * _DELTA_REACH
# With less, the mean that a first word meets is mostly that of its own first sound.
_MEAN_LEAD = seconds_to_frames(0.32)

_PLAIN_DELTA_REACH = 2
# Up to this length the mean is the whole utterance's, as in the papers. Past it, memory stays flat.
_UTTERANCE_REACH = seconds_to_frames(15)
_LEAST_VARIANCE = 1e-2

_OVERSUBTRACTION = 1.2  # a minimum lies below the noise's mean
_LEAST_GAIN = 0.2
_LOUDNESS_POWER = 0.35
# A word or two say little about the channel, so this much of the mean spectrum's shape is left in.
_KEPT_SHAPE = 0.3
_FLOOR_DB = 20
# For each group, about a third of clean speech's variance. Without it, noise alone would be blown up to speech.
_PRIOR_VARIANCES = np.array([40, 1.5, 2, 0.05, 0.15, 0.005], np.float32)

# Each gain is the mean of its band's and its neighbours'; the frame's total power stands alone.
_NEIGHBOURS = np.eye(BANDS + 1, dtype=np.float32)
_NEIGHBOURS[:BANDS, :BANDS] += np.eye(BANDS, k=1) + np.eye(BANDS, k=-1)
_NEIGHBOURS /= _NEIGHBOURS.sum(axis=0)
# Energy has a spread of its own and the other cepstra share one, in each of the three thirds.
_GROUPS = np.array([2 * third + (order > 0) for third in range(3) for order in range(CEPSTRA)])
_POOLING = (_GROUPS[:, None] == np.arange(6)) / np.bincount(_GROUPS) / np.tile(LIFTER_GAINS, 3)[:, None] ** 2


def robust_mfcc(powers: Floats, energy: Energy, *, online: bool) -> Floats:
    powers = suppress_noise(powers + LEAST_POWER, online=online)
    loudness = powers[:, :BANDS].sum(axis=1, keepdims=True) ** _LOUDNESS_POWER
    mean = _around_speech(np.log(powers), loudness, _MEAN_LEAD if online else None)
    mean += _KEPT_SHAPE * (mean.mean(axis=1, keepdims=True) - mean)
    # The floor hides the differences between one quiet and another, down to digital silence.
    logs = np.log(powers / np.exp(mean) + 1 / db_to_power(_FLOOR_DB))
    features = with_deltas(cepstra(logs, energy), _DELTA_REACH)
    # Noise fills the valleys and shrinks every feature; dividing by the spread restores it.
    variances = _around_speech(
        np.square(features) @ _POOLING.astype(np.float32), loudness, 0 if online else None
    )
    return np.asarray(features / np.sqrt(variances + _PRIOR_VARIANCES)[:, _GROUPS])


def _around_speech(frames: Floats, loudness: Floats, ahead: int | None) -> Floats:
    if ahead is not None:
        return moving_mean(frames, _REACH, loudness, ahead=ahead)
    # Unsmoothed, it would jump as the last word leaves its reach, and that would sound like a word.
    return moving_mean(moving_mean(frames, _REACH, loudness), _MEAN_SMOOTHING)


def suppress_noise(powers: Floats, *, online: bool) -> Floats:
    """Apply a Wiener filter, which takes each band's quietest moment nearby to be the noise."""
    ahead = 0 if online else None
    noise = moving_minimum(moving_mean(powers, _NOISE_SMOOTHING, ahead=ahead), _REACH, ahead=ahead)
    gains = np.maximum(1 - _OVERSUBTRACTION * noise / moving_mean(powers, _GAIN_SMOOTHING), _LEAST_GAIN)
    return np.asarray(powers * (gains @ _NEIGHBOURS))


def plain_mfcc(powers: Floats, settings: FeatureSettings) -> Floats:
    features = with_deltas(cepstra(np.log(powers + LEAST_POWER), settings.energy), _PLAIN_DELTA_REACH)
    sounding = (powers[:, -1:] > LEAST_POWER) + 1e-9  # digital silence would drag the mean far down
    mean = moving_mean(features, _UTTERANCE_REACH, sounding)
    normalised = features - mean
    if settings.normalisation == "mean-variance":
        variance = moving_mean(np.square(features, dtype=np.float64), _UTTERANCE_REACH, sounding) - mean**2
        normalised /= np.sqrt(np.maximum(variance, _LEAST_VARIANCE))
    return normalised.astype(np.float32)


def context_frames(settings: FeatureSettings) -> tuple[int, int]:
    """Return how many frames before a frame, and how many after it, can change its features."""
    if settings.normalisation == "online":
        return (
            6 * _REACH + 2 * _NOISE_SMOOTHING + 2 * _DELTA_REACH,
            _GAIN_SMOOTHING + _MEAN_LEAD + 2 * _DELTA_REACH,
        )
    reach = (
        _ROBUST_CONTEXT if settings.normalisation == "robust" else _UTTERANCE_REACH + 2 * _PLAIN_DELTA_REACH
    )
    return reach, reach
