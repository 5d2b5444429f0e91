from itertools import combinations

import numpy as np
import pytest

from dinsift.augment.development import CLEAN_DB
from dinsift.decoding.confidence import CONTEXT_FEATURES, WORD_FEATURES, ConfidenceFeatures, probability
from dinsift.decoding.hmm.confidence_features import path_scores
from dinsift.training.calibration import calibrate, fit_logistic_regression
from dinsift.training.development import LabelledUtterance


@pytest.mark.parametrize(("frames", "states"), [(1, 1), (4, 4), (9, 4), (8, 1)])
def test_a_words_path_is_the_best_of_all(frames, states):
    scores = np.random.default_rng(frames).normal(size=(frames, states)).astype(np.float32)
    paths = [
        scores[np.arange(frames), np.searchsorted(steps, np.arange(frames), side="right")]
        for steps in combinations(range(1, frames), states - 1)
    ]
    np.testing.assert_allclose(path_scores(scores), max(paths, key=sum))


def test_known_odds_are_recovered_and_go_no_further_than_the_data():
    rng = np.random.default_rng(0)
    features = rng.uniform(-2, 2, (20_000, 2))
    truth = probability(1 + features[:, 0] - 0.5 * features[:, 0] * features[:, 1])
    odds = fit_logistic_regression(features, rng.random(len(features)) < truth, np.ones(len(features)))
    assert np.abs(probability(odds(features)) - truth).max() < 0.04
    assert odds(np.array([[1e6, 0]])) == odds(np.array([[3, 0]]))


def utterances(count, seed):
    """The first feature is the true log odds, and negatives have a low second one."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        words, in_vocabulary = rng.normal(0, 1, (1, WORD_FEATURES)), rng.random() < 0.7
        words[0, :2] += [2, 0 if in_vocabulary else -4]
        right = bool(in_vocabulary and rng.random() < probability(words[0, 0]))
        yield LabelledUtterance(
            ConfidenceFeatures(words, np.zeros(CONTEXT_FEATURES)), [right], right, in_vocabulary, CLEAN_DB
        )


def test_the_threshold_keeps_right_answers_and_stops_negatives():
    model = calibrate(list(utterances(3000, 0)), 400, 0.02)
    estimates = [(each, model.estimate(each.features)) for each in utterances(3000, 1)]
    assert 0.003 < np.mean([not estimate.accepted for each, estimate in estimates if each.whole]) < 0.03
    assert np.mean([estimate.accepted for each, estimate in estimates if not each.in_vocabulary]) < 0.12
    sure = [
        each.whole for each, estimate in estimates if each.in_vocabulary and 0.85 < estimate.words[0] < 0.95
    ]
    assert np.mean(sure) == pytest.approx(0.9, abs=0.03)


def test_few_recordings_or_a_small_loss_make_the_threshold_lenient():
    heard = list(utterances(300, 0))
    assert calibrate(heard, 10, 0.02).threshold < calibrate(heard, 10, 0.1).threshold
    assert (
        calibrate(heard, 0, 0.02).threshold
        < calibrate(heard, 10, 0.02).threshold
        < calibrate(heard, 400, 0.02).threshold
    )


def test_confidence_allows_for_takes_that_differ_from_the_few_known():
    heard, new = list(utterances(300, 0)), next(utterances(1, 1)).features
    assert (
        calibrate(heard, 0, 0.02).estimate(new).sentence > calibrate(heard, 400, 0.02).estimate(new).sentence
    )


@pytest.mark.parametrize("count", [0, 1, 5])
def test_hardly_any_examples_still_give_probabilities(count):
    estimate = calibrate(list(utterances(count, 0)), 0, 0.02).estimate(next(utterances(1, 1)).features)
    assert 0 < estimate.sentence <= estimate.words[0] < 1
