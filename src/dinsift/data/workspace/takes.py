"""A take's faults are told from its audio alone."""

import numpy as np

from dinsift.decoding.vad import NetDetector
from dinsift.features.mel import BANDS, LEAST_POWER, mel_powers
from dinsift.features.moving import moving_mean
from dinsift.units import MIXING_RATE, Floats, Seconds, db_to_power, seconds_to_frames

CLIPPED = "it is clipped; speak more softly, or turn the microphone down"
SILENT = "it is silent, or the voice does not stand out; speak up, or move closer"
CUT_OFF = "it is cut off; leave a short pause before and after the words"

_FULL_SCALE = 0.98
_CLIPPED_SHARE = 0.002
_FAINTEST_PEAK = 1e-3
_LEAST_RISE = db_to_power(6)
_EDGE_RANGE = db_to_power(10)
_SHORTEST = seconds_to_frames(0.15)
_SPEECH_PROBABILITY = 0.8
_EDGE = 2
_SMOOTHING = 3
_BAND_GROUPS = (0, 4, 10, 16)


def take_fault(samples: Floats, room: Floats | None = None) -> str | None:
    """`samples` are at the mixing rate. With the `room` as it sounds now, its swells do not pass for a voice."""
    levels = rise(samples)
    if len(levels) < _SHORTEST or np.ptp(samples) < 2 * _FAINTEST_PEAK:
        return SILENT
    if np.mean(np.abs(samples) >= _FULL_SCALE) > _CLIPPED_SHARE:
        return CLIPPED
    if levels.max() < _LEAST_RISE or (room is not None and rise(samples, room).max() < _LEAST_RISE):
        return SILENT
    edge = max(levels[:_EDGE].min(), levels[-_EDGE:].min())
    return CUT_OFF if edge > max(float(levels.max()) / _EDGE_RANGE, _LEAST_RISE) else None


def has_speech(samples: Floats, seconds: Seconds = 0.1) -> bool:
    """A swell or a knock rises above the room as a word does, but the voice activity detector tells them apart."""
    return int((NetDetector()(samples, True) > _SPEECH_PROBABILITY).sum()) >= seconds_to_frames(seconds)


def rise(samples: Floats, background: Floats | None = None) -> Floats:
    """Return how far each frame stands above the quieter frames, in the bands where it does so most."""
    groups, usual = _groups(samples), _groups(samples if background is None else background)
    if not len(groups) or not len(usual):
        return np.zeros(0, np.float32)
    floors = np.percentile(usual, 15 if background is None else 75, axis=0)
    return np.asarray((groups / np.maximum(floors, 1e-6 * groups.max())).max(axis=1))


def _groups(samples: Floats) -> Floats:
    powers = mel_powers(samples, MIXING_RATE)[:, :BANDS] + LEAST_POWER
    return moving_mean(np.add.reduceat(powers, _BAND_GROUPS, axis=1), _SMOOTHING)
