"""Energy-based voice activity detection (VAD) works on 10 ms frames at the mixing rate."""

import numpy as np

from dinsift.units import HOP, Floats, Ints, db_to_power

_SPEECH_RANGE_DB = 25  # this defines speech power, and so every SNR
_WORD_RANGE_DB = 35
_ABOVE_BACKGROUND = 0.3  # of the way from the background to the peak, in dB


def frame_powers(samples: Floats) -> Floats:
    """Return the power of each whole 10 ms frame. A DC offset is not sound, and does not count."""
    frames = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    centred = frames - frames.mean() if len(frames) else frames
    return np.asarray(np.einsum("ij,ij->i", centred, centred) / HOP)


def active_frames(powers: Floats, range_db: float, floor: float = 0) -> Ints:
    """Return the frames that are within `range_db` of the loudest, and reach the `floor`."""
    return np.flatnonzero(powers >= max(float(powers.max(initial=0)) / db_to_power(range_db), floor))


def speech_frames(samples: Floats) -> Ints:
    return active_frames(frame_powers(samples), _SPEECH_RANGE_DB)


def speech_power(samples: Floats) -> float:
    powers = frame_powers(samples)
    return float(powers[active_frames(powers, _SPEECH_RANGE_DB)].mean()) if len(powers) else 0.0


def word_frames(samples: Floats) -> Ints:
    """Return a wider choice of frames, with the faint ends of words where they stand out from the background."""
    powers = np.convolve(np.pad(frame_powers(samples), 1, mode="edge"), np.ones(3), "valid") + 1e-12
    background = np.exp(np.percentile(np.log(powers), 10))
    floor = background * (powers.max() / background) ** _ABOVE_BACKGROUND
    return active_frames(powers, _WORD_RANGE_DB, min(floor, powers.max()))
