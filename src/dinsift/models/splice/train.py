"""SPLICE's regions and maps are learnt from stereo data: pairs of clean and noisy frames."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from dinsift.data.run import Examples, Run
from dinsift.features.frontend import Features
from dinsift.features.mfcc import DIMENSIONS
from dinsift.features.surroundings import NOISE_LEVELS
from dinsift.models.gmm import estimation
from dinsift.models.gmm.model import Gmm
from dinsift.models.gmm.train import (
    Columns,
    TrainedGaussians,
    gaussians_behind,
    grow_mixtures,
    mfcc_gaussians,
)
from dinsift.models.parts import Parts, shared
from dinsift.models.protocol import Candidate, System, SystemBuilder
from dinsift.models.splice.lda import train_projection
from dinsift.models.splice.model import NEGLIGIBLE, Splice, guiding_vectors, joint_vectors, region_posteriors
from dinsift.units import Floats

_FRAMES_A_REGION = 1000
_FRAMES_FOR_REGIONS = 200_000
_FLOOR_SHARE = 0.02
_DISCRIMINANTS = 24
# Neighbouring frames say much the same, so only some of them are used.
_MAP_STEP = 2
_SPREAD_STEP = 7
_PRIOR_FRAMES = 100
_RIDGE = 1e-6
_MOST_STRETCH = 2


def train_splice(run: Run, pairs: Sequence[Examples], state_count: int, *, lips: bool) -> Splice:
    wide, name = run.settings.splice == "wide", "AV-SPLICE" if lips else "SPLICE"
    inputs = ("mfcc", *(["surroundings"] if wide else []), *(["lips"] if lips else []))
    guide = _train_guide(run, pairs, state_count, inputs) if wide else None
    regions = _train_regions(run, pairs, inputs, guide, f"Finding the regions of {name}")
    sums = sum(
        run.workers.map(partial(_map_sums, regions, inputs, guide), run.stage(f"Fitting {name}", pairs))
    )
    splice = Splice(inputs, regions, solve_maps(np.asarray(sums, np.float64)), guide)
    if not wide:
        return splice
    return with_spread_restored(
        splice, np.asarray(sum(run.workers.map(partial(_spread_sums, splice), pairs)))
    )


def _train_guide(run: Run, pairs: Sequence[Examples], state_count: int, inputs: tuple[str, ...]) -> Floats:
    """Regions of the cepstra go mostly by the noise. These go by the likely state, and by the noise's level."""
    discriminants = train_projection(run, pairs, state_count, inputs, "lda", _DISCRIMINANTS).matrix
    level = np.zeros((len(discriminants), 1), np.float32)
    level[1 + DIMENSIONS :][:NOISE_LEVELS] = 1 / NOISE_LEVELS
    return np.hstack([discriminants, level])


def _train_regions(
    run: Run, pairs: Sequence[Examples], inputs: tuple[str, ...], guide: Floats | None, title: str
) -> Gmm:
    frames = sum(len(each.store.read_joined("states")) for each in pairs)
    columns, step = Columns("guiding", "one state"), -(-frames // _FRAMES_FOR_REGIONS)
    for each in pairs:
        sample = guiding_vectors(joint_vectors(each.read_frames(inputs, step), inputs), guide, DIMENSIONS)
        each.store.write(columns.frames, [sample])
        each.store.write(columns.states, [np.zeros(len(sample), np.int8)])
    gmm = estimation.single_gaussians(1, DIMENSIONS if guide is None else guide.shape[1])
    statistics = estimation.total(run.workers.map(partial(columns.gather, gmm, 1), pairs))
    floors = _FLOOR_SHARE * estimation.pooled_variance(statistics)[None]
    wanted = np.array([np.clip(frames // _FRAMES_A_REGION, 1, run.settings.regions)])
    return grow_mixtures(run, title, pairs, columns, gmm, statistics, floors, wanted)[0]


def _map_sums(regions: Gmm, inputs: tuple[str, ...], guide: Floats | None, pairs: Examples) -> Floats:
    features = pairs.read_frames((*inputs, "clean"), _MAP_STEP)
    joined = joint_vectors(features, inputs)
    return weighted_sums(
        region_posteriors(regions, guiding_vectors(joined, guide, DIMENSIONS)), joined, features["clean"]
    )


def weighted_sums(posteriors: Floats, joined: Floats, clean: Floats) -> Floats:
    """Return M R Mᵀ and beside it M R Xᵀ for each region, where R weighs each frame by the region's posterior."""
    both = np.hstack([joined, clean])
    sums = np.zeros((posteriors.shape[1], joined.shape[1], both.shape[1]))
    for region, shares in enumerate(np.ascontiguousarray(posteriors.T)):
        near = np.flatnonzero(shares > NEGLIGIBLE)
        sums[region] = (joined[near] * shares[near, None]).T @ both[near]
    return sums


def solve_maps(sums: Floats) -> Floats:
    """Solve by weighted least squares.

    Each region also gets some average frames, which draw it to the global map.
    """
    inputs, overall = sums.shape[1], sums.sum(axis=0)
    smoothed = sums + _PRIOR_FRAMES * overall / overall[0, 0]
    # The ridge matters only for an input that never varies.
    scatter = smoothed[:, :, :inputs] + _RIDGE * _PRIOR_FRAMES * np.eye(inputs)
    return np.linalg.solve(scatter, smoothed[:, :, inputs:]).astype(np.float32)


def _spread_sums(splice: Splice, pairs: Examples) -> Floats:
    return spread_sums(splice, pairs.read_frames((*splice.features, "clean"), _SPREAD_STEP))


def spread_sums(splice: Splice, features: Features) -> Floats:
    """Return `(4, regions, outputs)`: each region's sums of 1, the estimate, its square, and its squared error."""
    estimates, posteriors = (
        splice.apply(features),
        splice.posteriors(joint_vectors(features, splice.features)),
    )
    terms = np.ones_like(estimates), estimates, estimates**2, (features["clean"] - estimates) ** 2
    return np.array([posteriors.T @ term for term in terms], np.float64)


def with_spread_restored(splice: Splice, sums: Floats) -> Splice:
    """Least squares shrinks a doubtful estimate towards the mean, where clean HMMs expect no word to be.

    So each region's estimates are stretched until they vary as much as the clean frames that they stand for.
    """
    counts, firsts, squares, errors = sums
    mean = firsts.sum(axis=0) / counts.sum(axis=0)
    spreads = squares - 2 * mean * firsts + counts * mean**2
    stretch = np.minimum(np.sqrt(1 + errors / np.maximum(spreads, 1e-6)), _MOST_STRETCH)
    maps = splice.maps * stretch[:, None]
    maps[:, 0] += mean * (1 - stretch)
    return replace(splice, maps=maps.astype(np.float32))


@shared
def stereo_pairs(parts: Parts) -> list[Examples]:
    return parts.make(
        "noisy pair", parts.seconds(parts.run.settings.example_seconds / 2), parts.noise_files, "clean"
    )


@shared
def splice_gaussians(parts: Parts, lips: bool) -> TrainedGaussians:
    """Clean HMMs take SPLICE's output for clean speech. Multi-condition ones learn what it leaves of the noise."""
    splice = train_splice(parts.run, stereo_pairs(parts), len(parts.aligned.states), lips=lips)
    if parts.run.settings.condition == "clean":
        return TrainedGaussians(mfcc_gaussians(parts).hmms, splice)
    return gaussians_behind(parts, splice, "AV-SPLICE" if lips else "SPLICE")


def _build(builder: SystemBuilder) -> Candidate:
    return splice_gaussians(builder.parts, False).candidate()


# With video, it is the candidate that does without, as it is a part of the others anyway.
SYSTEMS = [
    System("splice", _build, ["surroundings"], cost=2, suits=lambda each: each.without_networks or each.lips)
]
