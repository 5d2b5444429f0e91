"""The network reads 40 log mel bands at 16 kHz, each measured against the last few seconds in three ways."""

from functools import partial

import numpy as np

from dinsift.features.mel import LEAST_POWER
from dinsift.features.moving import moving_mean, moving_minimum
from dinsift.features.sliding import Sliding
from dinsift.units import Floats

SAMPLE_RATE = 16_000
BANDS = 40
VIEWS = 3

_REACH = 127  # frames
_SMOOTHING = 3  # frames
SPAN_FRAMES = 2 * (_REACH + _SMOOTHING)
_FLOOR = np.float32(1e-6)  # of the peak: it hides the differences between one quiet and another
# These bring each view to about zero mean and unit spread.
_CENTRES = np.array([-7, 2, -1], np.float32)
_SPREADS = np.array([3, 2, 2], np.float32)


def spectrum(powers: Floats, lead: int) -> Floats:
    """Return `(frames, bands * views)` from mel powers: against the peak, the band's noise, and the band's mean.

    Loudness changes nothing, and a frame waits for very little of what follows it.
    """
    bands = powers[:, :BANDS] + np.float32(LEAST_POWER)
    smooth = moving_mean(bands, _SMOOTHING)
    peak = -moving_minimum(-smooth.sum(axis=1, keepdims=True), _REACH, ahead=lead)
    noise, mean = moving_minimum(smooth, _REACH, ahead=lead), moving_mean(bands, _REACH, ahead=lead)
    floor = _FLOOR * peak
    logs = np.log(bands + floor)
    views = np.empty((len(bands), BANDS, VIEWS), np.float32)
    for view, reference in enumerate((peak, noise + floor, mean + floor)):
        views[:, :, view] = (logs - np.log(reference) - _CENTRES[view]) / _SPREADS[view]
    return views.reshape(len(bands), BANDS * VIEWS)


OF_SILENCE = spectrum(np.zeros((1, BANDS), np.float32), 0)


def lookahead_frames(lead: int) -> int:
    return lead + _SMOOTHING


def spectrum_stream(lead: int) -> Sliding:
    """The references look `lead` frames ahead."""
    ahead = lookahead_frames(lead)
    return Sliding(partial(spectrum, lead=lead), behind=SPAN_FRAMES - ahead, ahead=ahead)
