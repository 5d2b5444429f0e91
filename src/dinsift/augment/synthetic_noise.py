"""Synthetic noises and filler sounds let a model meet more kinds than any user could record."""

import numpy as np

from dinsift.audio.mixing import at_power, looped
from dinsift.units import HOP, MIXING_RATE, Floats

_COLOUR_KNOTS_HZ = np.array([0, 100, 200, 400, 700, 1100, 1600, 2300, 3200, 4500, 6000, 8000])
_TALKERS = (5, 20)
_MOST_TALKER_SPREAD_DB = 6


def coloured(samples: Floats, spread_db: float, tilt_db: float, rng: np.random.Generator) -> Floats:
    """Return `samples` through a random smooth filter, whose gain changes by `tilt_db` from lowest to highest."""
    size = 1 << (len(samples) - 1).bit_length()
    response = colour_response(size, spread_db, tilt_db, rng)
    return np.asarray(np.fft.irfft(np.fft.rfft(samples, size) * response, size)[: len(samples)])


def colour_response(size: int, spread_db: float, tilt_db: float, rng: np.random.Generator) -> Floats:
    knots = len(_COLOUR_KNOTS_HZ)
    gains = 10 ** ((rng.normal(0, spread_db, knots) + np.linspace(0, tilt_db, knots)) / 20)
    return np.asarray(np.interp(np.fft.rfftfreq(size, 1 / MIXING_RATE), _COLOUR_KNOTS_HZ, gains), np.float32)


def modulated(samples: Floats, rng: np.random.Generator) -> Floats:
    """Return `samples` swelling and fading at random, from once in two seconds to ten times a second."""
    frames = len(samples) // HOP + 1
    knots = int(frames / rng.uniform(2.2, 14) ** 2) + 2
    levels_db = np.interp(
        np.linspace(0, knots - 1, frames), np.arange(knots), rng.normal(0, rng.uniform(2, 7), knots)
    )
    return samples * (10 ** (levels_db / 20)).astype(np.float32).repeat(HOP)[: len(samples)]


def white(length: int, rng: np.random.Generator) -> Floats:
    return rng.random(length, np.float32) - np.float32(0.5)


def hiss(length: int, rng: np.random.Generator) -> Floats:
    """Return steady noise, from a rumble to a hiss."""
    return coloured(white(length, rng), 5, rng.uniform(-45, 5), rng)


def clatter(length: int, rng: np.random.Generator) -> Floats:
    """Return knocks and clinks that die away, over steady noise."""
    sound = at_power(hiss(length, rng), 1)
    for start in rng.integers(length, size=1 + int(rng.uniform(0.5, 4) * length / MIXING_RATE)):
        knock = _knock(rng)[: length - start]
        sound[start : start + len(knock)] += at_power(knock, 10 ** rng.uniform(0, 1.8))
    return sound


def ticking(length: int, rng: np.random.Generator) -> Floats:
    """Return sharp sounds that ring on in a room, far above a faint hum: steady as a clock, or crackling like a
    fire.
    """
    sound = at_power(hiss(length, rng), 1)
    ticks = [_tick(rng) * np.float32(10 ** rng.uniform(0.5, 2.5)) for _ in range(2)]
    period = MIXING_RATE * 10 ** rng.uniform(-1.2, 0.1)
    starts = np.arange(rng.uniform(0, period), length, period)
    levels = np.ones(len(starts), np.float32)
    if rng.random() < 0.4:
        starts, levels = rng.uniform(0, length, len(starts)), rng.random(len(starts), np.float32) ** 2
    for place, start in enumerate(starts.astype(int)):
        tick = ticks[place % 2][: length - start]
        sound[start : start + len(tick)] += levels[place] * tick
    return sound


def _tick(rng: np.random.Generator) -> Floats:
    time = np.arange(4096, dtype=np.float32) / MIXING_RATE
    strike, room = np.exp(-time / 10 ** rng.uniform(-3, -1.5)), np.exp(-time / rng.uniform(0.03, 0.08))
    ringing = at_power(coloured(white(len(time), rng), 10, rng.uniform(-30, 15), rng), 1)
    return np.asarray(ringing * (strike + 10 ** rng.uniform(-2, -0.5) * room), np.float32)


def babble(speech: Floats, length: int, rng: np.random.Generator) -> Floats:
    """Return many voices at once. In some crowds, the nearest stand out."""
    starts = rng.integers(len(speech), size=round(np.exp(rng.uniform(*np.log(_TALKERS)))))
    levels_db = rng.normal(0, rng.uniform(0, _MOST_TALKER_SPREAD_DB), len(starts))
    gains = (10 ** (levels_db / 20)).astype(np.float32)
    return np.asarray(gains @ np.array([looped(speech, start, length) for start in starts]))


def filler_sound(rng: np.random.Generator) -> Floats:
    """Return a beep, a knock or a breath, a whole number of frames long."""
    make = (_beep, _knock, _breath)[rng.integers(3)]
    return make(rng)


def _beep(rng: np.random.Generator) -> Floats:
    time = np.arange(HOP * rng.integers(5, 50)) / MIXING_RATE
    pitch = 300 * 2 ** rng.uniform(0, 3.5)
    second = pitch * rng.choice([rng.uniform(1.2, 2), 2, 3])
    wave = np.sin(2 * np.pi * pitch * time) + rng.choice([0, rng.random()]) * np.sin(
        2 * np.pi * second * time
    )
    return np.asarray(wave, np.float32)


def _knock(rng: np.random.Generator) -> Floats:
    length = HOP * int(rng.integers(2, 20))
    ringing = coloured(white(length, rng), 10, rng.uniform(-30, 20), rng)
    return ringing * np.exp(np.linspace(0, -4, length, dtype=np.float32))


def _breath(rng: np.random.Generator) -> Floats:
    length = HOP * int(rng.integers(20, 60))
    return coloured(white(length, rng), 5, rng.uniform(-30, 0), rng) * np.hanning(length).astype(np.float32)
