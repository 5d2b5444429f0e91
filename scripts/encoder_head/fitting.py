"""The head learns to give the LDA of the clean features from the noisy ones, and to tell speech from the rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from dinsift.convolution import Layer, Shape
from dinsift.models.encoder.head import PAUSE, Head
from dinsift.models.encoder.vectors import centroids, unit
from dinsift.models.net.muon import Muon
from dinsift.models.net.network import Convolution
from dinsift.seeds import generator
from dinsift.units import Floats
from scripts.encoder_head.alignment import FIRST_SENONE
from scripts.encoder_head.examples import SHARD_POSITIONS, Shard

_WIDTH = 768
_DISCRIMINANTS = 160
_RIDGE = 0.02
_HIDDEN = 256
_SPACINGS = (1, 2, 4, 1)
_LENGTH = 24  # this is about the length of the LDA's vectors, which the outputs start from
_CLASS_WEIGHT = 0.15
_ROWS, _POSITIONS = 32, 100
_EPOCHS = 3
_RATE = 3e-3
_BACKGROUND = 256


def discriminants(shards: Sequence[Shard]) -> Layer:
    """Noise, rooms and voices all count as spread within a senone, so the LDA leans away from them."""
    classes = max(each.labels.max() for each in shards) + 1
    squares, sums, counts = np.zeros((_WIDTH, _WIDTH)), torch.zeros(classes, _WIDTH), np.zeros(classes)
    for noisy, _, labels in shards:
        rows, own = noisy[labels >= FIRST_SENONE].astype(np.float32), labels[labels >= FIRST_SENONE]
        squares += rows.T @ rows
        sums.index_add_(0, torch.from_numpy(own), torch.from_numpy(rows))
        counts += np.bincount(own, minlength=classes)
    totals = sums.double().numpy()
    mean = totals.sum(axis=0) / counts.sum()
    spread = squares / counts.sum() - np.outer(mean, mean)
    between = (totals.T / counts.clip(1)) @ totals / counts.sum() - np.outer(mean, mean)
    whitening = np.linalg.inv(np.linalg.cholesky(spread - between + _RIDGE * np.diag(spread.diagonal()))).T
    axes = whitening @ np.linalg.eigh(whitening.T @ between @ whitening)[1][:, ::-1][:, :_DISCRIMINANTS]
    return Layer(Shape(rectified=False), axes.astype(np.float32), (-mean @ axes).astype(np.float32))


class _Network(nn.Module):
    def __init__(self, lda: Layer) -> None:
        super().__init__()
        blocks = (Shape(3, spacing, spacing=spacing, residual=True) for spacing in _SPACINGS)
        self.hidden = [
            Convolution(Shape(), _WIDTH, _HIDDEN),
            *(Convolution(each, _HIDDEN, _HIDDEN) for each in blocks),
        ]
        self.last = Convolution(lda.shape, _HIDDEN, _DISCRIMINANTS - PAUSE)
        self.denoiser = nn.Sequential(*self.hidden, self.last)
        self.linear = Convolution.of(
            Layer(lda.shape, np.pad(lda.weights, [(0, 0), (0, -PAUSE)]), np.pad(lda.bias, (0, -PAUSE)))
        )
        self.scales = np.repeat(np.float32([1 / _LENGTH, 1]), [_DISCRIMINANTS, -PAUSE])

    def forward(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.denoiser(features[:, :, None]).float() + self.linear(features[:, :, None])
        return outputs.flatten(0, 2) * torch.from_numpy(self.scales)

    def export(self) -> dict[str, list[Layer]]:
        last, linear = (
            replace(layer, weights=layer.weights * self.scales, bias=layer.bias * self.scales)
            for layer in (self.last.export(), self.linear.export())
        )
        return {"linear": [linear], "denoiser": [*(each.export() for each in self.hidden), last]}


def fit(shards: Sequence[Shard]) -> Head:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    rng, network = generator(0, "fitting"), _Network(lda := discriminants(shards))
    targets = [
        unit(each.clean.astype(np.float32) @ lda.weights + lda.bias).astype(np.float16) for each in shards
    ]
    columns = [each.noisy for each in shards], targets, [each.labels for each in shards]
    matrices = [layer.linear.weight for layer in network.hidden]
    muon, others = Muon(matrices, 0.05, torch.bfloat16), set(matrices)
    adam = torch.optim.Adam([each for each in network.parameters() if each not in others])
    steps = _EPOCHS * len(shards) * SHARD_POSITIONS // (_ROWS * _POSITIONS)
    for step in range(steps):
        places = rng.integers([len(shards), SHARD_POSITIONS - _POSITIONS], size=(_ROWS, 2))
        rows = (
            np.stack([column[at][start : start + _POSITIONS] for at, start in places]) for column in columns
        )
        network.zero_grad()
        loss = _loss(network, *map(torch.from_numpy, rows))
        loss.backward()
        adam.param_groups[0]["lr"] = rate = _RATE * min(1, (step + 1) / 30, 2 * (1 - step / steps))
        adam.step()
        muon.step(rate)
        if step % 250 == 0:
            print(f"Step {step} of {steps}: loss {loss.item():.3f}", flush=True)
    speech: Floats = np.concatenate(
        [own[each.labels >= FIRST_SENONE][::10] for own, each in zip(targets, shards, strict=True)]
    )
    return Head(network.eval().export(), centroids(speech.astype(np.float32), _BACKGROUND, rng))


def _loss(network: _Network, features: Tensor, targets: Tensor, labels: Tensor) -> Tensor:
    with torch.autocast("cpu", torch.bfloat16):
        outputs = network(features.bfloat16())
    classes = labels.flatten().long().clamp(max=FIRST_SENONE)
    errors = (outputs[:, :PAUSE] - targets.flatten(0, 1))[classes == FIRST_SENONE]
    return errors.square().sum(dim=1).mean() / 2 + _CLASS_WEIGHT * nn.functional.cross_entropy(
        outputs[:, PAUSE:], classes
    )
