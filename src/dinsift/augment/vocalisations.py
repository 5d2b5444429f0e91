"""Synthetic barks, cries, sneezes and ticks have a voice's loudness and length, and are not speech."""

import numpy as np

from dinsift.audio.mixing import at_power
from dinsift.augment.synthetic_noise import coloured, white
from dinsift.units import HOP, MIXING_RATE, Floats

_PITCH_HZ = (90, 1400)
_FRAMES = (3, 130)
_BREATHY_SHARE = 0.35
_REPEATED_SHARE = 0.5
_LONGEST_FRAMES = 250


def vocalisation(rng: np.random.Generator) -> Floats:
    """Return a sound that is a whole number of frames long."""
    frames = round(_log_uniform(_FRAMES, rng))
    time = np.linspace(0, 1, frames * HOP, dtype=np.float32)
    source = at_power(white(len(time), rng), 1)
    if rng.random() >= _BREATHY_SHARE:
        pitch = _log_uniform(_PITCH_HZ, rng) * np.exp(_contour(time, 0.2, rng) + _roughness(time, rng))
        sawtooth = (np.cumsum(pitch / MIXING_RATE) % 1).astype(np.float32)
        source = at_power(sawtooth, 1) + source * np.float32(10 ** rng.uniform(-2.5, -0.3))
    first, last = (at_power(coloured(source, 9, rng.uniform(-30, 10), rng), 1) for _ in range(2))
    peak = rng.uniform(0.02, 0.5)
    envelope = np.minimum(time / peak, ((1 - time) / (1 - peak)) ** rng.uniform(0.3, 4))
    sound = (
        (first + time * rng.random() * (last - first)) * envelope * np.exp(_contour(time, 0.5, rng))
    ).astype(np.float32)
    if rng.random() < _REPEATED_SHARE:
        return np.tile(np.pad(sound, (0, HOP * int(rng.integers(0, 40)))), rng.integers(2, 6))[
            : _LONGEST_FRAMES * HOP
        ]
    return np.asarray(sound)


def _log_uniform(bounds: tuple[int, int], rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))


def _contour(time: Floats, spread: float, rng: np.random.Generator) -> Floats:
    knots = rng.integers(2, 7)
    return np.asarray(np.interp(time, np.linspace(0, 1, knots), rng.normal(0, spread, knots)))


def _roughness(time: Floats, rng: np.random.Generator) -> Floats:
    return rng.normal(0, rng.uniform(0, 0.08), len(time) // 40).repeat(40)
