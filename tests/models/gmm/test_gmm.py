import numpy as np
import pytest

from dinsift.features.frontend import features_of
from dinsift.models.gmm.model import Gmm
from tests.support import DIGITS, RATE


def test_one_gaussian_gives_the_normal_density():
    gmm = Gmm(np.array([1]), np.ones(1), np.array([[1.0]]), np.array([[4.0]]))
    expected = np.log(np.exp(-0.5) / np.sqrt(8 * np.pi))
    assert gmm.log_likelihoods(np.array([[3.0]], np.float32)).item() == pytest.approx(expected)


def test_fast_scores_equal_the_plain_ones_on_speech(commands):
    frames = features_of(np.tile(DIGITS[0].read(RATE), 2), RATE, commands.model.features)["mfcc"][:300]
    gmm = commands.model.scorer
    np.testing.assert_allclose(gmm.log_likelihoods(frames), gmm.plain_log_likelihoods(frames), atol=5e-3)


def test_frames_far_from_every_gaussian_keep_a_finite_score(commands):
    frames = np.random.default_rng(0).normal(0, 300, (5, 39)).astype(np.float32)
    gmm = commands.model.scorer
    np.testing.assert_allclose(gmm.log_likelihoods(frames), gmm.plain_log_likelihoods(frames), rtol=1e-5)
