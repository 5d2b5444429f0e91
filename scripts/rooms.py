"""Fit the bundled model of rooms: how the energy of each measured impulse response decays in each band."""

import argparse
from pathlib import Path

import numpy as np
import safetensors.numpy

from dinsift.audio.files import read_audio
from dinsift.audio.mixing import sound_files
from dinsift.augment.reverberation import RESPONSE_LENGTH, ROOMS, SPAN_EDGES, band_filters
from dinsift.units import MIXING_RATE, Floats

_BEFORE_THE_PEAK = 16  # samples


def levels_db(response: Floats) -> Floats:
    """Return `(bands, spans)`: the power of white noise that would have the response's energy there."""
    response = response[max(np.abs(response).argmax() - _BEFORE_THE_PEAK, 0) :][: RESPONSE_LENGTH - 200]
    filters = band_filters()
    bands = np.fft.irfft(np.fft.rfft(response / np.linalg.norm(response), RESPONSE_LENGTH) * filters)
    bands[:, -200:] = 0  # what the filters spread ahead of the direct sound has wrapped around to here
    powers = np.add.reduceat(bands**2, SPAN_EDGES[:-1], axis=1) / np.diff(SPAN_EDGES)
    return 10 * np.log10(powers / (filters**2).mean(axis=1, keepdims=True) + 1e-14)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of recordings that docs/benchmarks.md describes")
    files = sound_files(parser.parse_args().data / "rooms/train")
    levels = np.array([levels_db(read_audio(file, MIXING_RATE)) for file in files])
    safetensors.numpy.save_file({"levels_db": levels.round().clip(-127, 127).astype(np.int8)}, ROOMS)
