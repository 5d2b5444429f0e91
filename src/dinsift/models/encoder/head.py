"""The head turns the encoder's features into embeddings in which one sound is alike for all voices and noises.

It is a linear discriminant analysis (LDA) of English phones, and a small TDNN that takes the noise out again.
`scripts/encoder_head` trains the bundled one.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import safetensors

from dinsift.convolution import ConvolutionStream, Layer, restore_towers, store_towers
from dinsift.decoding.hmm.scorer import RestorePart, Stored
from dinsift.units import Floats

BUNDLED_HEAD = Path(__file__).parents[2] / "bundled" / "encoder-head.safetensors"
PAUSE, EVENT, SPEECH = range(-3, 0)
"""These last columns of an embedding are log posteriors."""


@dataclass(frozen=True, eq=False)
class Head:
    kind: ClassVar[str] = "encoder head"

    towers: Mapping[str, Sequence[Layer]]
    """Their outputs are added."""
    background: Floats
    """These unit vectors stand for all speech."""

    def __call__(self, features: Floats) -> Floats:
        """Return what is expected of the clean sound's unit vector. It is shorter where noise hides the speech."""
        outputs = np.sum([_through(tower, features[:, None])[:, 0] for tower in self.towers.values()], axis=0)
        outputs[:, PAUSE:] -= np.logaddexp.reduce(outputs[:, PAUSE:], axis=1, keepdims=True)
        return np.asarray(outputs)

    def store(self) -> Stored:
        arrays = {"background": self.background.astype(np.float16)}
        shapes, layers = store_towers(self.towers)
        return Stored(self.kind, arrays | layers, {"towers": shapes})

    @classmethod
    def restore(cls, stored: Stored, restore_part: RestorePart | None = None) -> Self:
        towers = restore_towers(stored.settings["towers"], stored.arrays)
        return cls(towers, stored.arrays["background"].astype(np.float32))


def _through(tower: Sequence[Layer], frames: Floats) -> Floats:
    for layer in tower:
        frames = ConvolutionStream(layer).push(frames, last=True)
    return frames


@cache
def bundled_head() -> Head:
    with safetensors.safe_open(BUNDLED_HEAD, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return Head.restore(Stored(Head.kind, arrays, json.loads(file.metadata()["settings"])))
