from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import dinsift
from dinsift.audio.mixing import Mixture, Noise
from dinsift.models.gmm.model import Gmm
from dinsift.models.splice.lda import solve_projection
from dinsift.models.splice.model import Splice, joint_vectors, region_posteriors
from dinsift.models.splice.train import solve_maps, spread_sums, weighted_sums, with_spread_restored
from tests.support import ORDERS, RATE, SPEECH, said

MEANS = np.float32([[-6, 0, 0], [6, 0, 0], [0, 9, 0]])
REGIONS = Gmm(np.array([3]), np.float32([0.2, 0.3, 0.5]), MEANS, np.ones((3, 3), np.float32))
BOTH = ("mfcc", "lips")


def noisy_frames(rng, count):
    regions = rng.integers(3, size=count)
    return regions, {
        "mfcc": MEANS[regions] + rng.standard_normal((count, 3), np.float32),
        "lips": rng.standard_normal((count, 2), np.float32),
    }


def fit(features, clean, inputs):
    sums = weighted_sums(region_posteriors(REGIONS, features["mfcc"]), joint_vectors(features, inputs), clean)
    return Splice(inputs, REGIONS, solve_maps(sums))


@pytest.mark.parametrize("inputs", [("mfcc",), BOTH])
def test_a_known_piecewise_linear_map_is_recovered(inputs):
    rng = np.random.default_rng(0)
    regions, features = noisy_frames(rng, 600_000)
    joined = joint_vectors(features, inputs)
    maps = rng.standard_normal((3, joined.shape[1], 3), np.float32)
    clean = np.einsum("ti,tio->to", joined, maps[regions])
    splice = fit(features, clean, inputs)
    assert splice.features == inputs
    assert np.abs(splice.apply(features) - clean).mean() < 0.02
    assert splice.maps[:, 1:] == pytest.approx(maps[:, 1:], abs=0.1)


def test_with_the_lips_zeroed_av_splice_equals_splice():
    rng = np.random.default_rng(1)
    features = noisy_frames(rng, 5000)[1] | {"lips": np.zeros((5000, 2), np.float32)}
    clean = np.tanh(features["mfcc"])
    assert fit(features, clean, BOTH).apply(features) == pytest.approx(
        fit(features, clean, ("mfcc",)).apply(features), abs=1e-4
    )


def test_the_estimate_is_the_papers_sum_over_regions():
    rng = np.random.default_rng(2)
    y, i = rng.normal(0, 3, (300, 3)).astype(np.float32), rng.standard_normal((300, 2), np.float32)
    regions = replace(REGIONS, variances=np.full((3, 3), 30, np.float32))
    maps = rng.standard_normal((3, 6, 3), np.float32)
    expected = []
    for frame, lips in zip(y, i, strict=True):
        densities = regions.weights * np.exp(-((frame - MEANS) ** 2).sum(axis=1) / 60)
        expected.append(
            sum(p * np.r_[1, frame, lips] @ a for p, a in zip(densities / densities.sum(), maps, strict=True))
        )
    splice, features = Splice(BOTH, regions, maps), {"mfcc": y, "lips": i}
    assert splice.plain_apply(features) == pytest.approx(np.array(expected), abs=1e-3)
    assert splice.apply(features) == pytest.approx(np.array(expected), abs=0.25)
    assert np.abs(splice.apply(features) - expected).mean() < 0.01


def test_restored_estimates_vary_as_much_as_clean_frames():
    rng = np.random.default_rng(5)
    clean = 3 + rng.standard_normal((50_000, 3), np.float32)
    features = {"mfcc": clean + rng.standard_normal((50_000, 3), np.float32), "clean": clean}
    shrunk = fit(features, clean, ("mfcc",))
    restored = with_spread_restored(shrunk, spread_sums(shrunk, features)).apply(features)
    assert shrunk.apply(features).var() == pytest.approx(0.5, abs=0.02)
    assert (restored.mean(), restored.var()) == pytest.approx((3, 1), abs=0.05)


def test_a_region_without_frames_takes_the_global_map():
    features = {"mfcc": MEANS[0] + np.random.default_rng(3).standard_normal((2000, 3), np.float32)}
    maps = fit(features, 2 * features["mfcc"], ("mfcc",)).maps
    assert maps[2] == pytest.approx(np.vstack([np.zeros(3), 2 * np.eye(3)]), abs=1e-2)


@pytest.mark.parametrize(("method", "direction"), [("lda", [0, 0, 1]), ("pca", [1, 1, 0])])
def test_pca_keeps_what_varies_together_and_lda_what_tells_states_apart(method, direction):
    rng = np.random.default_rng(4)
    states, shared = rng.integers(2, size=20_000), rng.normal(0, 5, 20_000)
    joined = np.column_stack([0 * states + 1, shared, shared, 3 * states]) + rng.normal(
        0, [0, 1, 1, 1], (20_000, 4)
    )
    axis = solve_projection(np.eye(2)[states].T @ joined, joined.T @ joined, method, 1)[1:, 0]
    assert abs(axis @ direction) > 0.99 * np.linalg.norm(axis) * np.linalg.norm(direction)


@pytest.mark.parametrize("kind", ["wide", "plain"])
def test_splice_lets_clean_hmms_hear_through_noise(kind, tmp_path):
    plain, enhanced = partial(dinsift.train_systems, effort="low")(
        SPEECH / "commands.tsv", ["gmm", "splice"], condition="clean", splice=kind, regions=32, jobs=1
    )
    enhanced.save(tmp_path / "splice.dinsift")
    hiss = Noise("hiss", np.random.default_rng(0).standard_normal(10 * RATE, np.float32))
    sounds = [
        (Mixture(hiss, start, snr).render(order.read(RATE)), said(order))
        for start in range(0, 120_000, 30_000)
        for order in ORDERS
        for snr in (5, 0, -5)
    ]
    right = [
        sum(model.transcribe(sound, RATE).text == text for sound, text in sounds)
        for model in (plain, dinsift.load(tmp_path / "splice.dinsift"))
    ]
    assert right[1] >= right[0] + len(sounds) / 6
