"""The frozen encoder is that of the smallest Whisper. A model file holds it whole, in 8 bits."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from dinsift.decoding.hmm.scorer import RestorePart, Stored
from dinsift.models.whisper.mel import levelled, log_mel
from dinsift.units import HOP, MIXING_RATE, Floats

PRETRAINED = "whisper-tiny"
STEP = 2
"""So many frames share one output."""
MOST_FRAMES = 800

_BANDS = 80
_HEADS = 6
_LAYERS = 4
_TAPPED = (1, 3)  # the earlier layer has more of the sound, and the last more of the phones
_FEWEST_FRAMES = 4
_MATRICES = ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.out_proj", "fc1", "fc2")


@dataclass(frozen=True, eq=False)
class Encoder:
    kind: ClassVar[str] = "whisper encoder"

    arrays: Mapping[str, NDArray[Any]]

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process starts its own session."""
        return type(self), (self.arrays,)

    def __call__(self, samples: Floats) -> Floats:
        """Return a row of features for each `STEP` of at most `MOST_FRAMES`. Each depends on all of the sound."""
        frames = len(samples) // HOP
        return self.encode(mel_of(samples))[: -(-frames // STEP)]

    def encode(self, mel: Floats) -> Floats:
        layers = np.stack(self._session.run(None, {"mel": mel[None]}), axis=1)
        layers -= layers.mean(axis=2, keepdims=True)
        layers /= np.sqrt(np.square(layers).mean(axis=2, keepdims=True))
        return layers.reshape(len(layers), -1)

    def store(self) -> Stored:
        return Stored(self.kind, self.arrays)

    @classmethod
    def restore(cls, stored: Stored, restore_part: RestorePart) -> Self:
        return cls(stored.arrays)

    @cached_property
    def _session(self) -> Any:
        from dinsift.models.whisper.graph import Graph, Quantised  # ONNX is slow to import
        from dinsift.models.whisper.runtime import session

        graph = Graph(
            lambda name: self.arrays[name].astype(np.float32),
            _HEADS,
            lambda name: Quantised(self.arrays[name], self.arrays[f"{name}.scales"]),
        )
        rows, outputs = graph.embedded_mel(), []
        for layer in (f"encoder.layers.{number}" for number in range(_LAYERS)):
            normed, name = graph.norm(rows, f"{layer}.self_attn_layer_norm"), f"{layer}.self_attn"
            keys, values = (graph.by_head(normed, f"{name}.{each}_proj") for each in "kv")
            attended, _ = graph.attention(normed, keys, values, name, None)
            outputs.append(rows := graph.feed_forward(graph.op("Add", rows, attended), layer))
        try:
            opened = session(graph.serialised([outputs[at] for at in _TAPPED]))
            opened.run(None, {"mel": np.zeros((1, _BANDS, _FEWEST_FRAMES), np.float32)})
        except Exception as cause:  # ONNX Runtime raises nothing more specific
            raise ValueError("the encoder's weights are impossible") from cause
        return opened


def mel_of(samples: Floats) -> Floats:
    return log_mel(levelled(samples, max(len(samples), _FEWEST_FRAMES * HOP) / MIXING_RATE), _BANDS)


@cache
def pretrained_encoder(folder: Path) -> Encoder:
    import safetensors

    from dinsift.models.whisper.graph import Quantised, read_weight

    with safetensors.safe_open(folder / "model.safetensors", "numpy") as file:
        names = [name.removeprefix("model.") for name in file.keys() if name.startswith("model.encoder.")]  # noqa: SIM118
    arrays: dict[str, NDArray[Any]] = {}
    for name, weights in zip(names, map(partial(read_weight, folder), names), strict=True):
        if name.endswith(tuple(f"{matrix}.weight" for matrix in _MATRICES)):
            arrays[name], arrays[f"{name}.scales"] = Quantised.of(weights)
        else:
            arrays[name] = weights[: MOST_FRAMES // STEP if "positions" in name else None].astype(np.float16)
    return Encoder(arrays)
