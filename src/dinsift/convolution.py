"""Each layer of a network is a convolution over time and bands, which runs block by block."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from dinsift.units import Floats


@dataclass(frozen=True)
class Shape:
    """Output `t` reads the inputs `t * step - behind + tap * spacing`, with zeros beyond the recording."""

    taps: int = 1
    behind: int = 0
    step: int = 1
    spacing: int = 1
    bands: int = 1
    """It reads this many neighbouring bands. With one, it reads all bands' channels as a single vector."""
    band_step: int = 1
    residual: bool = False
    rectified: bool = True

    @property
    def ahead(self) -> int:
        return (self.taps - 1) * self.spacing - self.behind


@dataclass(frozen=True, eq=False)
class Layer:
    shape: Shape
    weights: Floats
    """They are shaped `(taps * bands * input channels, output channels)`."""
    bias: Floats

    def __post_init__(self) -> None:
        shape = self.shape
        if min(shape.taps, shape.step, shape.spacing, shape.bands, shape.band_step) < 1 or not (
            0 <= shape.behind <= shape.behind + shape.ahead <= 1000
        ):
            raise ValueError("a layer's shape is impossible")
        if self.weights.shape[1:] != self.bias.shape or not np.isfinite(self.weights.sum() + self.bias.sum()):
            raise ValueError("a layer's weights are impossible")


def store_towers(towers: Mapping[str, Sequence[Layer]]) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """Return the layers' shapes, and their arrays with the weights in 16 bits."""
    arrays: dict[str, NDArray[Any]] = {}
    for name, tower in towers.items():
        for place, layer in enumerate(tower):
            arrays[f"{name}.{place}.weights"] = layer.weights.astype(np.float16)
            arrays[f"{name}.{place}.bias"] = layer.bias
    return {name: [asdict(layer.shape) for layer in tower] for name, tower in towers.items()}, arrays


def restore_towers(
    shapes: Mapping[str, Sequence[Mapping[str, Any]]], arrays: Mapping[str, NDArray[Any]]
) -> dict[str, list[Layer]]:
    """Return the stacks of layers that a file holds, by name."""

    def layer(name: str, shape: Mapping[str, Any]) -> Layer:
        return Layer(Shape(**shape), arrays[f"{name}.weights"].astype(np.float32), arrays[f"{name}.bias"])

    return {
        name: [layer(f"{name}.{place}", shape) for place, shape in enumerate(tower)]
        for name, tower in shapes.items()
    }


class ConvolutionStream:
    """It holds the inputs that later outputs will need, so that nothing is computed twice."""

    def __init__(self, layer: Layer) -> None:
        self._layer = layer
        self._held: Floats | None = None

    def push(self, frames: Floats, *, last: bool) -> Floats:
        """Map `(frames, bands, channels)` to the same."""
        shape, (count, bands, channels) = self._layer.shape, frames.shape
        if shape.bands == 1:
            bands, channels = 1, bands * channels
        edge, start = shape.bands // 2, shape.behind if self._held is None else len(self._held)
        padded = np.zeros((start + count + last * shape.ahead, bands + 2 * edge, channels), np.float32)
        if self._held is not None:
            padded[:start] = self._held
        padded[start : start + count, edge : edge + bands] = frames.reshape(count, bands, channels)
        ready = max(0, (len(padded) - shape.behind - shape.ahead - 1) // shape.step + 1)
        self._held = padded[ready * shape.step :]
        columns, (frame, band, channel) = (bands - 1) // shape.band_step + 1, padded.strides
        windows = as_strided(
            padded,
            (ready, columns, shape.taps, shape.bands * channels),
            (shape.step * frame, shape.band_step * band, shape.spacing * frame, channel),
        )
        outputs = windows.copy().reshape(ready * columns, len(self._layer.weights)) @ self._layer.weights
        outputs += self._layer.bias
        if shape.rectified:
            np.maximum(outputs, 0, out=outputs)
        outputs = outputs.reshape(ready, columns, len(self._layer.bias))
        if shape.residual:
            outputs += padded[shape.behind : shape.behind + ready, edge : edge + bands]
        return np.asarray(outputs)
