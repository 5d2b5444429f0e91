"""MLLR moves all Gaussians by one linear map, and MAP then moves each by its own frames."""

from dataclasses import replace

import numpy as np

from dinsift.decoding.hmm.states import FIRST_WORD_STATE
from dinsift.models.gmm import estimation
from dinsift.models.gmm.model import Gmm
from dinsift.units import Floats, Ints

_PASSES = 2
# How many recorded frames the old model is worth: in all for the map, and for each Gaussian's own mean.
_MAP_PRIOR_FRAMES = 200
_MEAN_PRIOR_FRAMES = 12
_NOISE_SHARE = 0.15
_NOISE_GAUSSIANS = 3
_NOISE_PASSES = 8
_COMPENSATED_SHARE = 0.5
_MAX_GAUSSIANS = 64
_COLUMNS = ("weights", "means", "variances")


def towards_speech(gmm: Gmm, frames: Floats, states: Ints, worth: float) -> Gmm:
    """Apply MLLR and then MAP."""
    words, moved = slice(gmm.starts[FIRST_WORD_STATE], None), gmm
    for _ in range(_PASSES):
        moments = worth * estimation.gather(moved, frames, states).moments[words]
        counts, (sums, squares) = moments[:, :1], np.hsplit(moments[:, 1:], 2)
        mapped = linear_map(gmm.means[words], gmm.variances[words], gmm.weights[words], counts[:, 0], sums)
        misfit = ((squares - 2 * mapped * sums + counts * mapped**2) / gmm.variances[words]).sum(axis=0)
        means, variances = gmm.means.copy(), gmm.variances.copy()
        means[words] = (_MEAN_PRIOR_FRAMES * mapped + sums) / (_MEAN_PRIOR_FRAMES + counts)
        variances[words] *= np.maximum((misfit + _MAP_PRIOR_FRAMES) / (counts.sum() + _MAP_PRIOR_FRAMES), 1)
        moved = replace(gmm, means=means, variances=variances)
    return moved


def linear_map(means: Floats, variances: Floats, weights: Floats, counts: Floats, sums: Floats) -> Floats:
    """Return the means under the likeliest affine map. Every Gaussian also gets some frames at its old mean."""
    extended = np.column_stack([np.ones(len(means)), means])
    prior = _MAP_PRIOR_FRAMES * weights / weights.sum()
    masses, targets = (counts + prior)[:, None] / variances, (sums + prior[:, None] * means) / variances
    ridge = 1e-6 * np.eye(extended.shape[1])
    rows = [
        np.linalg.solve((extended.T * mass) @ extended + ridge, extended.T @ target)
        for mass, target in zip(masses.T, targets.T, strict=True)
    ]
    return np.asarray(extended @ np.transpose(rows))


def with_noise_compensation(gmm: Gmm, clean: Floats, noisy: Floats) -> Gmm:
    """Add a noise-compensated copy of each Gaussian, by a line through each dimension of the paired frames."""
    centred = clean - clean.mean(axis=0)
    slopes = (centred * noisy).sum(axis=0) / np.square(centred).sum(axis=0)
    rest = noisy - slopes * clean
    means, variances = slopes * gmm.means + rest.mean(axis=0), slopes**2 * gmm.variances + rest.var(axis=0)
    return _mixed(gmm, replace(gmm, means=means, variances=variances), _COMPENSATED_SHARE)


def with_noise_as_silence(gmm: Gmm, noise: Floats, rng: np.random.Generator) -> Gmm:
    """Let silence learn the noise. Without noise-compensated Gaussians beside it, it would eat the words."""
    own, one_state = estimation.single_gaussians(1, noise.shape[1]), np.zeros(len(noise), np.int8)
    floors = gmm.variances.min(axis=0, keepdims=True)
    for _ in range(_NOISE_PASSES):
        own = estimation.split(own, np.array([_NOISE_GAUSSIANS]), rng)
        own = estimation.reestimate(own, estimation.gather(own, noise, one_state), floors)
    columns = (np.concatenate([getattr(own, name)] * FIRST_WORD_STATE) for name in _COLUMNS)
    return _mixed(gmm, Gmm(own.sizes.repeat(FIRST_WORD_STATE), *columns), _NOISE_SHARE)


def _mixed(gmm: Gmm, other: Gmm, share: float) -> Gmm:
    """`other` joins the first states.

    The lightest Gaussians go, or adapting again and again would swell a model.
    """
    owners = np.concatenate([np.arange(each.state_count).repeat(each.sizes) for each in (gmm, other)])
    weights = np.r_[(1 - share) * gmm.weights, share * other.weights]
    order = np.lexsort((-weights, owners))
    ranks = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
    kept = order[ranks < max(_MAX_GAUSSIANS, int(gmm.sizes.max()))]
    owners, weights = owners[kept], weights[kept]
    shares = (weights / np.bincount(owners, weights)[owners]).astype(np.float32)
    means, variances = np.r_[gmm.means, other.means][kept], np.r_[gmm.variances, other.variances][kept]
    return Gmm(np.bincount(owners), shares, means, variances)


def with_further_states(gmm: Gmm, other: Gmm) -> Gmm:
    """Add the states that only `other` has."""
    first = other.starts[gmm.state_count]
    columns = (np.r_[getattr(gmm, name), getattr(other, name)[first:]] for name in _COLUMNS)
    return Gmm(np.r_[gmm.sizes, other.sizes[gmm.state_count :]], *columns)
