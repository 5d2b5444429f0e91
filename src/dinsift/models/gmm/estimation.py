"""Gaussians are estimated by the two steps of EM, and by mixture splitting."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from dinsift.decoding.hmm.states import StateSet
from dinsift.models.gmm.model import Gmm, moments
from dinsift.units import Floats, Ints

_LEAST_WEIGHT = 1e-5
_FEWEST_FRAMES = 1e-2
_SPLIT_DEVIATIONS = 0.3
_FLOOR_SHARE = 0.2
_FLOOR_TAKES = 1.5


@dataclass(frozen=True)
class Statistics:
    """Sufficient statistics are sums over frames, so those of shards add up to those of the corpus."""

    moments: Floats
    """Each Gaussian has the sum of `[1, x, x²]`, weighted by its share of each frame."""
    log_likelihood: float

    def __add__(self, other: Statistics) -> Statistics:
        return Statistics(self.moments + other.moments, self.log_likelihood + other.log_likelihood)

    def __sub__(self, other: Statistics) -> Statistics:
        return Statistics(self.moments - other.moments, self.log_likelihood - other.log_likelihood)

    @property
    def counts(self) -> Floats:
        return self.moments[:, 0]

    def state_counts(self, gmm: Gmm) -> Floats:
        return np.add.reduceat(self.counts, gmm.starts[:-1])


def total(parts: Iterable[Statistics]) -> Statistics:
    return reduce(add, parts)


def gather(gmm: Gmm, frames: Floats, states: Ints) -> Statistics:
    """The E step shares each frame among the Gaussians of its state. A state of -1 leaves a frame out."""
    order = np.argsort(states, kind="stable")
    bounds = np.searchsorted(states[order], np.arange(gmm.state_count + 1))
    sums = np.zeros(gmm.coefficients.shape)
    log_likelihood = 0.0
    for state in np.flatnonzero(np.diff(bounds)):
        chosen = order[bounds[state] : bounds[state + 1]]
        own = slice(gmm.starts[state], gmm.starts[state + 1])
        rows = moments(frames[chosen])
        shares = gmm.coefficients[own] @ rows.T
        peaks = shares.max(axis=0)
        shares -= peaks
        np.exp(np.maximum(shares, -40, out=shares), out=shares)  # denormal floats are slow
        totals = shares.sum(axis=0)
        shares /= totals
        sums[own] = shares @ rows
        log_likelihood += float(np.sum(peaks + np.log(totals), dtype=np.float64))
    return Statistics(sums, log_likelihood)


def reestimate(gmm: Gmm, statistics: Statistics, floors: Floats) -> Gmm:
    """This is the M step.

    `floors` has each state's least variances. A Gaussian that met no frames stays as it is.
    """
    counts = np.maximum(statistics.counts, 0)
    seen = (counts > _FEWEST_FRAMES)[:, None]
    means, squares = np.hsplit(statistics.moments[:, 1:] / np.where(seen, counts[:, None], 1), 2)
    variances = np.maximum(
        np.where(seen, squares - means**2, gmm.variances), floors.repeat(gmm.sizes, axis=0)
    )
    return _with_parameters(
        gmm, counts + _FEWEST_FRAMES * gmm.weights, np.where(seen, means, gmm.means), variances
    )


def _with_parameters(gmm: Gmm, masses: Floats, means: Floats, variances: Floats) -> Gmm:
    """The weights are each state's `masses`, scaled to a sum of one."""
    weights = np.maximum(masses / np.add.reduceat(masses, gmm.starts[:-1]).repeat(gmm.sizes), _LEAST_WEIGHT)
    return Gmm(gmm.sizes, weights.astype(np.float32), means.astype(np.float32), variances.astype(np.float32))


def split(gmm: Gmm, wanted: Ints, rng: np.random.Generator) -> Gmm:
    """Halve each state's heaviest Gaussians, until it has as many as `wanted` or twice as many as before."""
    added = np.clip(wanted - gmm.sizes, 0, gmm.sizes)
    copies = np.ones(len(gmm.weights), int)
    for start, stop, count in zip(gmm.starts[:-1], gmm.starts[1:], added, strict=True):
        copies[start + np.argsort(-gmm.weights[start:stop], kind="stable")[:count]] = 2
    signs = rng.choice(np.array([-1, 1], np.float32), gmm.means.shape)
    shifts = _SPLIT_DEVIATIONS * np.sqrt(gmm.variances) * signs
    sides = np.concatenate([[-1, 1] if count == 2 else [0] for count in copies], dtype=np.float32)
    source = np.arange(len(copies)).repeat(copies)
    weights = (gmm.weights / copies).astype(np.float32)
    means = gmm.means[source] + sides[:, None] * shifts[source]
    return Gmm(gmm.sizes + added, weights[source], means, gmm.variances[source])


def single_gaussians(count: int, dimensions: int) -> Gmm:
    """Return a start from which one step of EM gives each state the mean and variance of its frames."""
    means = np.zeros((count, dimensions), np.float32)
    return Gmm(np.ones(count, int), np.ones(count, np.float32), means, means + 100)


def pooled_variance(statistics: Statistics) -> Floats:
    """Return the variance of all frames together."""
    sums = statistics.moments.sum(axis=0)
    mean, square = np.split(sums[1:] / sums[0], 2)
    return np.asarray(np.maximum(square - mean**2, 1e-4))


def variance_floors(statistics: Statistics, states: StateSet, takes: Mapping[str, int]) -> Floats:
    """A few takes show little of how a word varies, so the rarer a word is, the wider its Gaussians stay."""
    shares = [_FLOOR_SHARE + _FLOOR_TAKES / (takes.get(word, math.inf) + 2) for word, _ in states.names]
    return np.outer(shares, pooled_variance(statistics))
