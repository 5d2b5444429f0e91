"""A model knows a face as far as the mouth moves in the ways that it has learnt.

This is the eigenface test of distance from face space, applied to the change between pictures.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from dinsift.units import Floats, Seconds

# Ten components explain about this share of one face's movements. Those of many faces explain less.
USUAL_SHARE = 0.7
_STEP_SECONDS = 0.1  # over less, a camera's noise would outweigh the movement
_LONGEST_STEP_SECONDS = 0.35


@dataclass(frozen=True, eq=False)
class KnownFace:
    basis: Floats
    """It is shaped `(colours, cells, components)`, and orthonormal for each colour."""
    share: float = USUAL_SHARE
    """The basis explains at least about this much of how the known faces move."""

    def __post_init__(self) -> None:
        if not (np.isfinite(self.basis).all() and 0 < self.share <= 1):
            raise ValueError("the known face is impossible")


class MovementStream:
    def __init__(self, basis: Floats) -> None:
        self._basis = basis
        self._recent: deque[tuple[Seconds, Floats]] = deque()

    def push(self, time: Seconds, cells: Floats) -> tuple[float, float]:
        """Return the energy of a `(colours, cells)` picture's change that lies in the basis, and all of it."""
        self._recent.append((time, cells))
        while len(self._recent) > 1 and self._recent[1][0] <= time - _STEP_SECONDS:
            self._recent.popleft()
        then, before = self._recent[0]
        if time - then > _LONGEST_STEP_SECONDS:
            return 0, 0
        change = cells - before
        return float(np.square(change[:, None] @ self._basis).sum()), float(np.square(change).sum())
