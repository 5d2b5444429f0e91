"""A very small CNN-TDNN is the bundled voice activity detector (VAD). `scripts/vad.py` trains it."""

import json
from functools import cache
from pathlib import Path

import safetensors

from dinsift.convolution import ConvolutionStream, Layer, restore_towers
from dinsift.decoding.confidence import probability
from dinsift.features import spectrum
from dinsift.features.mel import MelStream, PowerObserver
from dinsift.units import MIXING_RATE, Floats

BUNDLED_VAD = Path(__file__).parents[1] / "bundled" / "vad.safetensors"
LEAD_FRAMES = 0  # every result would wait for them


@cache
def _layers() -> list[Layer]:
    with safetensors.safe_open(BUNDLED_VAD, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        towers = restore_towers(json.loads(file.metadata()["settings"])["towers"], arrays)
    return [layer for tower in towers.values() for layer in tower]


class NetDetector:
    """It follows one stream at the mixing rate, and gives each frame's probability of speech 0.07 s late."""

    def __init__(self, on_powers: PowerObserver | None = None) -> None:
        self._bands, self._on_powers = MelStream(MIXING_RATE, spectrum.BANDS), on_powers
        self._views = spectrum.spectrum_stream(LEAD_FRAMES)
        self._layers = [ConvolutionStream(layer) for layer in _layers()]
        self._due = 0

    def __call__(self, samples: Floats, last: bool) -> Floats:
        powers = self._bands.push(samples, last=last)
        if self._on_powers:
            self._on_powers(powers)
        views = self._views.push(powers, last=last)
        hidden = views.reshape(-1, spectrum.BANDS, spectrum.VIEWS)
        for layer in self._layers:
            hidden = layer.push(hidden, last=last)
        self._due += len(views)
        found = probability(hidden[:, 0, 1] - hidden[:, 0, 0]).repeat(_layers()[0].shape.step)[: self._due]
        self._due -= len(found)
        return found
