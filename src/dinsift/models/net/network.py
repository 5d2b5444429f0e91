"""This is the CNN-TDNN in PyTorch, for training. `model.py` runs the same network in NumPy."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from dinsift.convolution import Layer, Shape
from dinsift.features import spectrum
from dinsift.models.net.model import LIPS, SOUND, TRUNK, Net

STEP = 3
_FIRST = Shape(5, 1, step=STEP)
# Each layer's spacing, and how many of its three taps lie behind. Most only look back, so that results come soon.
_TRUNK = ((1, 1), (2, 1), (4, 2), (8, 2), (1, 1), (3, 2))


class Convolution(nn.Module):
    def __init__(self, shape: Shape, inputs: int, outputs: int, dropout: float = 0) -> None:
        super().__init__()
        self.shape, self.dropout = shape, dropout
        self.linear = nn.Linear(shape.taps * shape.bands * inputs, outputs, bias=not shape.rectified)
        self.norm = nn.BatchNorm1d(outputs) if shape.rectified else None

    @classmethod
    def of(cls, layer: Layer) -> Convolution:
        """Invert `export`, with the normalisation left folded in."""
        own = cls(layer.shape, 1, 1)
        own.linear, own.norm = nn.Linear(*layer.weights.shape), None
        own.linear.load_state_dict(
            {"weight": torch.tensor(layer.weights.T), "bias": torch.tensor(layer.bias)}
        )
        return own

    def forward(self, frames: Tensor) -> Tensor:
        """Map `(rows, time, bands, channels)` to the same."""
        shape = self.shape
        padded = nn.functional.pad(frames, (0, 0, 0, 0, shape.behind, shape.ahead))
        outputs: Tensor
        if shape.bands == 1:  # on a processor, a plain product is twice as fast as a convolution
            starts = range(0, shape.taps * shape.spacing, shape.spacing)
            taps = [padded[:, start : start + frames.shape[1] : shape.step].flatten(2) for start in starts]
            outputs = self.linear(torch.cat(taps, dim=2))[:, :, None]
        else:
            outputs = nn.functional.conv2d(
                padded.permute(0, 3, 1, 2),
                self.linear.weight.unflatten(1, (shape.taps, shape.bands, -1)).permute(0, 3, 1, 2),
                self.linear.bias,
                stride=(shape.step, shape.band_step),
                padding=(0, shape.bands // 2),
                dilation=(shape.spacing, 1),
            ).permute(0, 2, 3, 1)
        if self.norm is not None:
            outputs = self.norm(outputs.flatten(0, 2)).view(outputs.shape)
        outputs = outputs.relu() if shape.rectified else outputs
        if self.dropout and self.training:  # the rows share one mask, as drawing it is slow
            outputs = outputs * nn.functional.dropout(torch.ones_like(outputs[:1]), self.dropout)
        return frames.add(outputs) if shape.residual else outputs

    def export(self) -> Layer:
        """Return the layer with its normalisation folded in, and its weights rounded as a model file holds them."""
        folded = nn.utils.fuse_linear_bn_eval(self.linear, self.norm) if self.norm else self.linear
        weights, bias = folded.weight.T.half().float().contiguous(), folded.bias.clone()
        return Layer(self.shape, weights.numpy(force=True), bias.numpy(force=True))


class Network(nn.Module):
    def __init__(self, states: int, width: int, lip_inputs: int, dropout: float = 0) -> None:
        super().__init__()
        maps = width // 8
        self.towers = nn.ModuleDict()
        self._add(
            SOUND,
            (replace(_FIRST, bands=5, band_step=2), spectrum.VIEWS, maps),
            (Shape(3, 1, bands=3, band_step=2), maps, 2 * maps),
            (Shape(3, 1, bands=3, residual=True), 2 * maps, 2 * maps),
            (Shape(), 2 * maps * spectrum.BANDS // 4, width),
        )
        if lip_inputs:
            self._add(LIPS, (_FIRST, lip_inputs, width), (Shape(3, 1, residual=True), width, width))
        blocks = [Shape(3, behind * spacing, spacing=spacing, residual=True) for spacing, behind in _TRUNK]
        trunk = [(shape, width, width, dropout) for shape in blocks]
        self._add(TRUNK, *trunk, (Shape(rectified=False), width, states))

    def _add(self, name: str, *layers: tuple[Shape, int, int] | tuple[Shape, int, int, float]) -> None:
        self.towers[name] = nn.Sequential(*(Convolution(*layer) for layer in layers))

    def layers(self, tower: str) -> Sequence[Convolution]:
        return [layer for layer in self.towers[tower].children() if isinstance(layer, Convolution)]

    def forward(self, sound: Tensor, lips: Tensor | None = None) -> Tensor:
        """Return `(rows, time / STEP, states)` log posteriors, from `(rows, time, features)`."""
        return self.posteriors(self.hidden(sound, lips))

    def hidden(self, sound: Tensor, lips: Tensor | None) -> Tensor:
        """Return the input of the last layer."""
        hidden: Tensor = self.towers[SOUND](sound.unflatten(2, (spectrum.BANDS, spectrum.VIEWS)))
        if lips is not None:
            hidden = hidden + self.towers[LIPS](lips[:, :, None])
        for layer in self.layers(TRUNK)[:-1]:
            hidden = layer(hidden)
        return hidden

    def posteriors(self, hidden: Tensor) -> Tensor:
        logits: Tensor = self.layers(TRUNK)[-1](hidden)
        return logits[:, :, 0].float().log_softmax(dim=2)

    def export(self) -> Net:
        towers = {name: [layer.export() for layer in self.layers(name)] for name in self.towers}
        return Net(towers, np.zeros_like(towers[TRUNK][-1].bias))


class Restored(Network):
    def __init__(self, net: Net) -> None:
        nn.Module.__init__(self)
        self.towers = nn.ModuleDict(
            {name: nn.Sequential(*map(Convolution.of, tower)) for name, tower in net.towers.items()}
        )
