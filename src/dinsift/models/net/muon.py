"""Muon (Jordan et al., 2024) is momentum with each matrix's step made orthogonal.

It needs far fewer steps than Adam.

PyTorch's own works in bfloat16 even on processors that only emulate it.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

_MOMENTUM = 0.9
_POLYNOMIAL = (3.4445, -4.7750, 2.0315)
_ROUNDS = 5


class Muon:
    def __init__(self, weights: Sequence[Tensor], decay: float, precision: torch.dtype) -> None:
        self._weights, self._decay, self._precision = weights, decay, precision
        self.momenta = [torch.zeros_like(each) for each in weights]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """`rate` means about what it does for Adam."""
        by_shape: dict[torch.Size, list[tuple[Tensor, Tensor]]] = {}
        for weights, momentum in zip(self._weights, self.momenta, strict=True):
            assert weights.grad is not None
            momentum.lerp_(weights.grad, 1 - _MOMENTUM)
            by_shape.setdefault(weights.shape, []).append((weights, weights.grad.lerp(momentum, _MOMENTUM)))
        for group in by_shape.values():
            steps = orthogonal(torch.stack([step for _, step in group]).to(self._precision))
            length = 0.2 * max(steps.shape[1:]) ** 0.5
            for (weights, _), step in zip(group, steps, strict=True):
                weights.mul_(1 - rate * self._decay).sub_(step, alpha=rate * length)


def orthogonal(matrices: Tensor) -> Tensor:
    """Return the same singular vectors with values near 1, by Newton-Schulz iteration."""
    linear, cubic, quintic = _POLYNOMIAL
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(_ROUNDS):
        gram = matrices @ matrices.mT
        factor = gram.baddbmm(gram, gram, beta=cubic, alpha=quintic)
        matrices = matrices.baddbmm(factor, matrices, beta=linear)
    return matrices
