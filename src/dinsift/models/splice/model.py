"""SPLICE and AV-SPLICE estimate clean cepstra, by one linear map for each region of the noisy ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from dinsift.decoding.hmm.scorer import RestorePart, Stored
from dinsift.features.frontend import Features
from dinsift.jit import reordering_kernel
from dinsift.models.gmm.model import Gmm, moments
from dinsift.units import Floats

NEGLIGIBLE = 0.01
_BLOCK_FRAMES = 2048


@dataclass(frozen=True, eq=False)
class Splice:
    """The estimate is x = sum over regions k of P(k | y) A_k m, where m is a one and then the `features`.

    The paper's SPLICE has m = [1, y] for the noisy cepstra y, and its AV-SPLICE m = [1, y, i] with the lips i.
    """

    kind: ClassVar[str] = "splice"

    features: tuple[str, ...]
    regions: Gmm
    """It has one state, whose Gaussians are the regions."""
    maps: Floats
    """Each A_k is transposed, so they are shaped `(regions, inputs, outputs)`."""
    guide: Floats | None = None
    """With this, the regions divide `m @ guide` instead of y."""

    def __post_init__(self) -> None:
        regions, inputs, outputs = self.maps.shape
        guiding = (inputs, outputs) if self.guide is None else self.guide.shape
        if (
            self.regions.means.shape != (regions, guiding[1])
            or guiding[0] != inputs
            or not np.isfinite(self.maps).all()
        ):
            raise ValueError("each region needs a map")
        if self.features[:1] != ("mfcc",) or not set(self.features) <= {"mfcc", "surroundings", "lips"}:
            raise ValueError("SPLICE reads the cepstra first")

    def posteriors(self, joined: Floats) -> Floats:
        return region_posteriors(self.regions, guiding_vectors(joined, self.guide, self.maps.shape[2]))

    def apply(self, features: Features) -> Floats:
        joined, clean = joint_vectors(features, self.features), np.empty_like(features["mfcc"])
        for start in range(0, len(joined), _BLOCK_FRAMES):
            block = slice(start, start + _BLOCK_FRAMES)
            posteriors = self.posteriors(joined[block])
            clean[block] = _mix_estimates(
                posteriors, NEGLIGIBLE * posteriors.max(axis=1), joined[block], self._rows
            )
        return clean

    def plain_apply(self, features: Features) -> Floats:
        """This is the reference implementation of `apply`. It skips no region."""
        joined = joint_vectors(features, self.features)
        return np.asarray(np.einsum("tk,ti,kio->to", self.posteriors(joined), joined, self.maps))

    @cached_property
    def _rows(self) -> Floats:
        return np.ascontiguousarray(self.maps.transpose(0, 2, 1))

    def describe(self) -> str:
        kind = "plain" if self.guide is None else "wide"
        return f"{kind} {'AV-' if 'lips' in self.features else ''}SPLICE with {len(self.maps)} regions"

    def store(self) -> Stored:
        arrays = {"maps": self.maps} | ({} if self.guide is None else {"guide": self.guide})
        return Stored(self.kind, arrays, {"features": list(self.features)}, {"regions": self.regions.store()})

    @classmethod
    def restore(cls, stored: Stored, restore_part: RestorePart) -> Self:
        return cls(tuple(stored.settings["features"]), Gmm(**stored.parts["regions"].arrays), **stored.arrays)


def guiding_vectors(joined: Floats, guide: Floats | None, cepstra: int) -> Floats:
    return joined[:, 1 : 1 + cepstra] if guide is None else joined @ guide


def region_posteriors(regions: Gmm, noisy: Floats) -> Floats:
    """Return `(frames, regions)`: P(k | y)."""
    shares = moments(noisy) @ regions.coefficients.T
    shares -= shares.max(axis=1, keepdims=True)
    np.exp(np.maximum(shares, -40, out=shares), out=shares)  # denormal floats are slow
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def joint_vectors(features: Features, names: tuple[str, ...]) -> Floats:
    """Return a one, and then the named features, for each frame."""
    ones = np.ones((len(features[names[0]]), 1), np.float32)
    return np.ascontiguousarray(np.hstack([ones, *(features[name] for name in names)], dtype=np.float32))


@reordering_kernel
def _mix_estimates(posteriors: Floats, least: Floats, joined: Floats, maps: Floats) -> Floats:
    """Go region by region, so that each map stays in the cache. A frame skips those below its `least`."""
    clean, total = np.zeros((len(joined), maps.shape[1]), np.float32), np.zeros((len(joined), 1), np.float32)
    for region in range(len(maps)):
        for t in range(len(joined)):
            share = posteriors[t, region]
            if share > least[t]:
                total[t, 0] += share
                for output in range(maps.shape[1]):
                    estimate = np.float32(0)
                    for i in range(maps.shape[2]):
                        estimate += maps[region, output, i] * joined[t, i]
                    clean[t, output] += share * estimate
    return clean / total


@dataclass(frozen=True, eq=False)
class Projection:
    kind: ClassVar[str] = "projection"

    features: tuple[str, ...]
    matrix: Floats
    """It is shaped `(1 + inputs, outputs)`. The first row is the offset."""

    def __post_init__(self) -> None:
        if (
            not set(self.features) <= {"mfcc", "surroundings", "lips"}
            or self.matrix.ndim != 2
            or not np.isfinite(self.matrix).all()
        ):
            raise ValueError("the projection is impossible")

    def apply(self, features: Features) -> Floats:
        return joint_vectors(features, self.features) @ self.matrix

    def describe(self) -> str:
        return (
            f"{' and '.join(self.features)} from {len(self.matrix) - 1} to {self.matrix.shape[1]} dimensions"
        )

    def store(self) -> Stored:
        return Stored(self.kind, {"matrix": self.matrix}, {"features": list(self.features)})

    @classmethod
    def restore(cls, stored: Stored, restore_part: RestorePart) -> Self:
        return cls(tuple(stored.settings["features"]), stored.arrays["matrix"])


STORED = [Splice, Projection]
