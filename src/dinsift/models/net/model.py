"""The CNN-TDNN's scores are its state posteriors, divided by their priors. It needs only NumPy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from dinsift.convolution import ConvolutionStream, Layer, restore_towers, store_towers
from dinsift.decoding.hmm.scorer import RestorePart, Scorer, Stored
from dinsift.features import spectrum
from dinsift.features.frontend import Features
from dinsift.features.synchroniser import FrameSynchroniser
from dinsift.units import Floats

SOUND = "sound"
LIPS = "lips"
TRUNK = "trunk"


@dataclass(frozen=True, eq=False)
class Net(Scorer):
    kind: ClassVar[str] = "net"
    # From a few recordings, Gaussians learn a voice for all words, and a network mostly for those that it met.
    partner_weight = 0.5
    is_interpretable = True

    towers: Mapping[str, Sequence[Layer]]
    """The outputs of `sound` and of `lips`, if it is there, are added and go through `trunk`."""
    offsets: Floats
    """They are added to each state's log posterior."""
    prototypes: Floats | None = None
    """These are each state's mean input to the last layer.

    They stand in for the old recordings when words are added.
    """

    def __post_init__(self) -> None:
        if self.offsets.shape != self.towers[TRUNK][-1].bias.shape or not np.isfinite(self.offsets).all():
            raise ValueError("each state needs an output and an offset")
        if self.prototypes is not None and self.prototypes.shape != self.towers[TRUNK][-1].weights.T.shape:
            raise ValueError("each state needs a prototype")

    @property
    def features(self) -> tuple[str, ...]:
        return ("spectrum", "lips", "seen") if LIPS in self.towers else ("spectrum",)

    @property
    def step(self) -> int:
        """So many frames share one output."""
        return self.towers[SOUND][0].shape.step

    @property
    def lookahead_frames(self) -> int:
        first, *rest = [*self.towers[SOUND], *self.towers[TRUNK]]
        return first.shape.ahead + self.step * sum(layer.shape.ahead for layer in rest)

    @property
    def state_count(self) -> int:
        return len(self.offsets)

    def start(self) -> _NetStream:
        return _NetStream(self)

    def describe(self) -> str:
        layers = [layer for tower in self.towers.values() for layer in tower]
        weights = sum(layer.weights.size for layer in layers)
        return f"{len(layers)} layers, {weights:,} weights{', with lips' if LIPS in self.towers else ''}"

    def store(self) -> Stored:
        arrays = {"offsets": self.offsets} | (
            {} if self.prototypes is None else {"prototypes": self.prototypes}
        )
        shapes, layers = store_towers(self.towers)
        return Stored(self.kind, arrays | layers, {"towers": shapes})

    @classmethod
    def restore(cls, stored: Stored, restore_part: RestorePart) -> Self:
        towers = restore_towers(stored.settings["towers"], stored.arrays)
        return cls(towers, stored.arrays["offsets"], stored.arrays.get("prototypes"))


class _NetStream:
    def __init__(self, net: Net) -> None:
        self._net, self._synchroniser = net, FrameSynchroniser()
        self._towers = {
            name: [ConvolutionStream(layer) for layer in tower] for name, tower in net.towers.items()
        }
        self._due = 0

    def push(self, features: Features, *, last: bool) -> Floats:
        sound = features["spectrum"].reshape(-1, spectrum.BANDS, spectrum.VIEWS)
        hidden = self._through(SOUND, sound, last)
        if LIPS in self._towers:
            lips = self._through(LIPS, np.hstack([features["lips"], features["seen"]])[:, None], last)
            both = self._synchroniser.push({SOUND: hidden, LIPS: lips})
            hidden = both[SOUND] + both[LIPS]
        logits = self._through(TRUNK, hidden, last)[:, 0]
        logits -= logits.max(axis=1, keepdims=True)
        logits -= np.log(np.exp(np.maximum(logits, -60)).sum(axis=1, keepdims=True))
        self._due += len(sound)
        scores = (logits + self._net.offsets).repeat(self._net.step, axis=0)[: self._due]
        self._due -= len(scores)
        return np.asarray(scores)

    def _through(self, tower: str, frames: Floats, last: bool) -> Floats:
        for layer in self._towers[tower]:
            frames = layer.push(frames, last=last)
        return frames


STORED = [Net]
