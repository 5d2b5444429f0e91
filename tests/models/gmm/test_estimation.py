import numpy as np
import pytest

from dinsift.decoding.hmm.states import count_visits, stay_probabilities
from dinsift.features.frontend import features_of
from dinsift.features.settings import FeatureSettings
from dinsift.models.gmm import estimation
from tests.support import COMMANDS, RATE


def em(gmm, frames, states, floors, passes):
    likelihoods = []
    for _ in range(passes):
        statistics = estimation.gather(gmm, frames, states)
        likelihoods.append(statistics.log_likelihood / len(frames))
        gmm = estimation.reestimate(gmm, statistics, floors)
    return gmm, likelihoods


@pytest.mark.parametrize("floor", [1e-3, 0.3])
def test_em_never_lowers_the_likelihood_of_speech(floor):
    frames = np.concatenate(
        [features_of(take.read(RATE), RATE, FeatureSettings())["mfcc"] for take in COMMANDS]
    )
    states, floors = (
        np.arange(len(frames)) * 3 // len(frames),
        np.outer(np.ones(3), floor * frames.var(axis=0)),
    )
    gmm, _ = em(estimation.single_gaussians(3, 39), frames, states, floors, 1)
    for number in range(5):
        gmm = estimation.split(gmm, np.full(3, 32), np.random.default_rng(number))
        gmm, likelihoods = em(gmm, frames, states, floors, 8)
        assert min(np.diff(likelihoods)) > -1e-4  # float32 rounding
        assert likelihoods[-1] > likelihoods[0] + 0.1
    assert list(gmm.sizes) == [32] * 3
    plain = gmm.plain_log_likelihoods(frames[::9])[np.arange(len(frames[::9])), states[::9]].sum()
    assert estimation.gather(gmm, frames[::9], states[::9]).log_likelihood == pytest.approx(plain, rel=1e-4)


def test_a_known_mixture_is_recovered():
    rng = np.random.default_rng(0)
    frames = np.concatenate([rng.normal(-3, 1, (3000, 1)), rng.normal(4, 0.5, (1000, 1))]).astype(np.float32)
    states, floors = np.zeros(4000, int), np.full((1, 1), 1e-3)
    gmm, _ = em(estimation.single_gaussians(1, 1), frames, states, floors, 1)
    gmm, _ = em(estimation.split(gmm, np.array([2]), rng), frames, states, floors, 40)
    order = gmm.means[:, 0].argsort()
    found = np.column_stack([gmm.weights, gmm.means, gmm.variances])[order]
    np.testing.assert_allclose(found, [[0.75, -3, 1], [0.25, 4, 0.25]], atol=0.06)


def test_shards_add_up_to_the_whole():
    rng = np.random.default_rng(0)
    frames, states = rng.normal(size=(200, 2)).astype(np.float32), rng.integers(-1, 3, 200)
    gmm = estimation.split(estimation.single_gaussians(3, 2), np.array([2, 1, 2]), rng)
    parts = estimation.total(estimation.gather(gmm, frames[k::3], states[k::3]) for k in range(3))
    np.testing.assert_allclose(parts.moments, estimation.gather(gmm, frames, states).moments, atol=1e-3)
    np.testing.assert_allclose(parts.state_counts(gmm), np.bincount(states + 1)[1:], rtol=1e-5)


def test_transitions_follow_the_time_spent_in_each_state():
    visits = count_visits([np.repeat([0, 1, 0], [4, 10, 4])] * 500, 2)
    np.testing.assert_allclose(stay_probabilities(visits), [0.75, 0.9], atol=1e-3)
