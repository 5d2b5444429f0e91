"""Speech gets a room's reverberation, an echo, or the colouring of a channel. Each keeps its length and its level."""

from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from dinsift.audio.vad import speech_power
from dinsift.augment.synthetic_noise import colour_response
from dinsift.seeds import generator
from dinsift.units import MIXING_RATE, Floats

ROOMS = Path(__file__).parents[1] / "bundled" / "rooms.safetensors"
"""It has the energy decay of measured rooms, by band and by span of time. `scripts/rooms.py` fits it."""
RESPONSE_LENGTH = 16_384
SPAN_EDGES = np.concatenate([[0], np.geomspace(40, RESPONSE_LENGTH, 20).round().astype(int)])
"""The first span holds the direct sound."""

_BAND_CENTRES_HZ = (125, 250, 500, 1000, 2000, 4000, 8000)
_RESPONSES = 300  # each is made once, and kept
_WIDEST_STRETCH = 1.4
_REVERBERATION_DB = (-5, 5)  # against that of the measured room
_ECHO_SECONDS = (0.06, 0.6)
_ECHO_DB = (-30, -12)
_REPEATED_ECHO_SHARE = 0.3
_NARROW_SHARE = 0.3


@cache
def band_filters() -> Floats:
    """Return `(bands, frequencies)`: octave bands that sum to one."""
    octaves = np.log2(np.fft.rfftfreq(RESPONSE_LENGTH, 1 / MIXING_RATE) + 1)
    centres = np.log2(_BAND_CENTRES_HZ)
    return np.array([np.interp(octaves, centres, row) for row in np.eye(len(centres))], np.float32)


@cache
def room_response(number: int) -> Floats:
    """Return a room impulse response (RIR): noise that decays in each band as in one of the measured rooms."""
    rng, levels_db = generator(0, "room", number), _room_levels()[number % len(_room_levels())]
    times = np.arange(RESPONSE_LENGTH) * _WIDEST_STRETCH ** rng.uniform(-1, 1)
    spans = np.searchsorted(SPAN_EDGES, times, side="right").clip(max=len(SPAN_EDGES) - 1) - 1
    amplitudes = 10 ** (levels_db / 20)
    tail = rng.standard_normal(RESPONSE_LENGTH, np.float32) * (spans > 0)
    bands = amplitudes[:, spans] * (tail * np.float32(10 ** (rng.uniform(*_REVERBERATION_DB) / 20)))
    bands[:, 0] = amplitudes[:, 0] * np.sqrt(SPAN_EDGES[1])
    response = np.fft.irfft((np.fft.rfft(bands) * band_filters()).sum(axis=0))
    return np.asarray(response[:-100], np.float32)  # the filters wrap a little of the direct sound around


def in_room(speech: Floats, rng: np.random.Generator) -> Floats:
    size = _transform_size(len(speech) + RESPONSE_LENGTH)
    return _filtered(speech, np.fft.rfft(room_response(int(rng.integers(_RESPONSES))), size))


def from_afar(noise: Floats, rng: np.random.Generator) -> Floats:
    """Return noise as it comes from across a room, where it had begun long before."""
    response = room_response(int(rng.integers(_RESPONSES))).copy()
    response[: SPAN_EDGES[1]] *= rng.random()
    size = _transform_size(max(len(noise), RESPONSE_LENGTH))
    return _filtered(np.resize(noise, size), np.fft.rfft(response, size))[: len(noise)]


def with_echo(speech: Floats, rng: np.random.Generator) -> Floats:
    """Add the echo of a far wall, a loudspeaker or a telephone line."""
    delay, gain = round(rng.uniform(*_ECHO_SECONDS) * MIXING_RATE), 10 ** (rng.uniform(*_ECHO_DB) / 20)
    heard = speech.copy()
    for turn in range(1, 4 if rng.random() < _REPEATED_ECHO_SHARE else 2):
        heard[turn * delay :] += np.float32(gain / turn**2) * speech[: -turn * delay]
    return heard


def through_channel(speech: Floats, rng: np.random.Generator) -> Floats:
    """Colour the speech, and perhaps limit its band."""
    size = _transform_size(len(speech))
    response = colour_response(size, 4, rng.normal(0, 6), rng)
    if rng.random() < _NARROW_SHARE:
        hertz = np.fft.rfftfreq(size, 1 / MIXING_RATE).astype(np.float32)
        response *= np.minimum(hertz / rng.uniform(50, 400), 1) ** 2 * (hertz < rng.uniform(3200, 7000))
    return _filtered(speech, response)


@cache
def _room_levels() -> Floats:
    return safetensors.numpy.load_file(ROOMS)["levels_db"].astype(np.float32)


def _transform_size(length: int) -> int:
    return 8192 * -(-length // 8192)


def _filtered(speech: Floats, response: NDArray[np.inexact]) -> Floats:
    if not (power := speech_power(speech)):
        return speech
    heard = np.fft.irfft(np.fft.rfft(speech, 2 * (len(response) - 1)) * response)[: len(speech)]
    return np.asarray(heard * np.float32(np.sqrt(power / speech_power(heard))))
