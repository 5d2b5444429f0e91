import numpy as np
import pytest

from dinsift.report.significance import paired_p_value, rate_interval


def test_the_interval_covers_the_true_rate_about_as_often_as_it_says():
    rng, words, covered = np.random.default_rng(0), np.full(40, 30), 0
    for _ in range(300):
        least, most = rate_interval(rng.binomial(words, rng.beta(2, 8, 40)), words)
        covered += least < 0.2 < most
    assert 0.9 < covered / 300 < 0.98


@pytest.mark.parametrize(
    ("differences", "p"), [([1] * 6, 2 / 64), ([3, -3], 1), ([0] * 30, 1), ([2] * 30, 1 / 2000)]
)
def test_the_paired_test_counts_sign_changes(differences, p):
    assert paired_p_value(np.array(differences, float)) == pytest.approx(p)


def test_equal_systems_seldom_differ():
    rng = np.random.default_rng(0)
    assert 0.02 < np.mean([paired_p_value(rng.normal(size=20)) < 0.05 for _ in range(500)]) < 0.08
