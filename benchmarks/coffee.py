"""The coffee orders of Picovoice's speech-to-intent benchmark, mixed and scored by its rules."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dinsift.audio.files import read_audio
from dinsift.audio.mixing import Noise, looped
from dinsift.seeds import generator
from dinsift.units import MIXING_RATE, Floats, db_to_power

GRAMMAR = "../grammars/coffee.gram"
_FRAME = 2048


class Order(NamedTuple):
    number: int
    path: Path
    slots: Mapping[str, str]

    def sound(self, noise: Noise | None = None, snr_db: float = 0) -> Floats:
        """The SNR compares the loudest frames, and the mixture's peak is 0.5."""
        speech = read_audio(self.path, MIXING_RATE)
        if noise is None:
            return speech
        start = int(generator(0, "coffee", self.number).integers(len(noise.samples) - len(speech)))
        excerpt = looped(noise.samples, start, len(speech))
        mixture = speech + excerpt * (_loudest(speech) / _loudest(excerpt) / db_to_power(snr_db)) ** 0.5
        return mixture * (0.5 / np.abs(mixture).max())

    def is_understood(self, slots: Mapping[str, str]) -> bool:
        return all(slots.get(name) == words.strip() for name, words in self.slots.items())


def orders(listing: Path) -> list[Order]:
    rows = map(json.loads, listing.read_text(encoding="utf-8").splitlines())
    return [Order(number, listing.parent / row["path"], row["slots"]) for number, row in enumerate(rows)]


def _loudest(samples: Floats) -> float:
    return float(np.square(samples[: len(samples) // _FRAME * _FRAME]).reshape(-1, _FRAME).sum(axis=1).max())
