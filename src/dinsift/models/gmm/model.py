"""Each state has a Gaussian mixture model (GMM) with diagonal covariances."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol, Self

import numpy as np

from dinsift.decoding.hmm.scorer import RestorePart, Scorer, Stored
from dinsift.features.frontend import Features
from dinsift.jit import kernel, lanes
from dinsift.units import Floats, Ints

_BLOCK_FRAMES = 256


@dataclass(frozen=True, eq=False)
class Gmm(Scorer):
    """All states' Gaussians are in one list, state after state. A state with little data has few."""

    kind: ClassVar[str] = "gmm"
    features: ClassVar[tuple[str, ...]] = ("mfcc",)
    is_interpretable = True

    sizes: Ints
    weights: Floats
    means: Floats
    variances: Floats

    def __post_init__(self) -> None:
        count = int(self.sizes.sum())
        if self.sizes.ndim != 1 or self.sizes.dtype.kind != "i" or self.sizes.min() < 1:
            raise ValueError("each state needs a Gaussian")
        if self.weights.shape != (count,) or not self.means.shape == self.variances.shape == (
            count,
            self.means.shape[-1],
        ):
            raise ValueError("the Gaussians' arrays differ in shape")
        if not (self.weights.min() > 0 and self.variances.min() > 0 and np.isfinite(self.coefficients).all()):
            raise ValueError("the Gaussians hold impossible values")

    @property
    def state_count(self) -> int:
        return len(self.sizes)

    @cached_property
    def starts(self) -> Ints:
        """State `s` owns the Gaussians from `starts[s]` up to `starts[s + 1]`."""
        return np.concatenate([[0], np.cumsum(self.sizes, dtype=np.int64)])

    @cached_property
    def coefficients(self) -> Floats:
        """`coefficients @ [1, x, x²]` is the log of each Gaussian's weighted density at `x`."""
        means, precisions = self.means.astype(np.float64), 1 / self.variances.astype(np.float64)
        constant = (
            np.log(self.weights) + (np.log(precisions / (2 * np.pi)) - means**2 * precisions).sum(axis=1) / 2
        )
        return np.column_stack([constant, means * precisions, -precisions / 2]).astype(np.float32)

    def log_likelihoods(self, frames: Floats) -> Floats:
        """Return `(frames, states)`: the log of the sum over a state's Gaussians of weight * N(x; mean, variance)."""
        scores = np.empty((len(frames), self.state_count), np.float32)
        for start in range(0, len(frames), _BLOCK_FRAMES):
            block = slice(start, start + _BLOCK_FRAMES)
            peaks, sums = _sum_by_state(self.coefficients @ moments(frames[block]).T, self.starts)
            scores[block] = (peaks + np.log(sums)).T
        return scores

    def plain_log_likelihoods(self, frames: Floats) -> Floats:
        """This is the reference implementation of `log_likelihoods`."""
        deviations = frames[:, None, :].astype(np.float64) - self.means
        densities = -(deviations**2 / self.variances + np.log(2 * np.pi * self.variances)).sum(axis=2) / 2
        return np.logaddexp.reduceat(np.log(self.weights) + densities, self.starts[:-1], axis=1)

    def start(self) -> Self:
        return self  # frames are scored one by one, so there is nothing to carry

    def push(self, features: Features, *, last: bool) -> Floats:
        return self.log_likelihoods(features["mfcc"])

    def describe(self) -> str:
        return f"{len(self.weights)} Gaussians, up to {self.sizes.max()} a state"

    def store(self) -> Stored:
        arrays = {name: getattr(self, name).astype(np.float32) for name in ("weights", "means", "variances")}
        return Stored(self.kind, {"sizes": self.sizes.astype(np.int32), **arrays})

    @classmethod
    def restore(cls, stored: Stored, restore_part: RestorePart) -> Self:
        return cls(**stored.arrays)


def moments(frames: Floats) -> Floats:
    """Return `[1, x, x²]` for each frame."""
    return np.hstack([np.ones((len(frames), 1), np.float32), frames, frames * frames], dtype=np.float32)


@kernel
def _sum_by_state(densities: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """Return for each state and frame the largest log density, and the sum of the densities relative to it.

    Time is the inner axis, and exp is a short series squared five times, so that the loops vectorise.
    """
    frames = densities.shape[1]
    peaks = np.empty((len(starts) - 1, frames), np.float32)
    sums = np.zeros((len(starts) - 1, frames), np.float32)
    one, half, sixth = np.float32(1), np.float32(1 / 2), np.float32(1 / 6)
    for state in range(len(starts) - 1):
        peak, total = peaks[state], sums[state]
        for t in lanes(frames):
            peak[t] = densities[starts[state], t]
        for gaussian in range(starts[state] + 1, starts[state + 1]):
            row = densities[gaussian]
            for t in lanes(frames):
                peak[t] = np.maximum(row[t], peak[t])
        for gaussian in range(starts[state], starts[state + 1]):
            row = densities[gaussian]
            for t in lanes(frames):
                x = np.maximum((row[t] - peak[t]) * np.float32(1 / 32), -half)
                y = one + x * (one + x * (half + x * sixth))
                y *= y
                y *= y
                y *= y
                y *= y
                total[t] += y * y
    return peaks, sums


class Enhancer(Protocol):
    """An enhancer maps the features of each frame to the vector that the Gaussians score."""

    @property
    def features(self) -> tuple[str, ...]: ...

    def apply(self, features: Features) -> Floats: ...

    def describe(self) -> str: ...

    def store(self) -> Stored: ...


@dataclass(frozen=True, eq=False)
class Enhanced(Scorer):
    """These Gaussians score an enhancer's output frame by frame, so its features must come in step."""

    kind: ClassVar[str] = "enhanced"

    enhancer: Enhancer
    gmm: Gmm

    @property
    def features(self) -> tuple[str, ...]:
        return self.enhancer.features

    @property
    def state_count(self) -> int:
        return self.gmm.state_count

    def start(self) -> Self:
        return self

    def push(self, features: Features, *, last: bool) -> Floats:
        return self.gmm.log_likelihoods(self.enhancer.apply(features))

    def describe(self) -> str:
        return f"{self.enhancer.describe()}, then {self.gmm.describe()}"

    def store(self) -> Stored:
        return Stored(self.kind, parts={"enhancer": self.enhancer.store(), "gmm": self.gmm.store()})

    @classmethod
    def restore(cls, stored: Stored, restore_part: RestorePart) -> Self:
        return cls(restore_part(stored.parts["enhancer"]), Gmm(**stored.parts["gmm"].arrays))


STORED = [Gmm, Enhanced]
