"""The confidence model and the threshold of rejection are learnt from a system's results on the development set."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from dinsift.augment.development import CLEAN_DB
from dinsift.decoding.confidence import (
    UNCALIBRATED,
    ConfidenceModel,
    LogisticRegression,
    probability,
    sentence_features,
    terms,
    utterance_features,
)
from dinsift.training.development import LabelledUtterance
from dinsift.units import Floats

# Confidence is for someone who mostly says the model's words.
_NEGATIVE_WEIGHT = 0.1
# By SNR, how many times more right answers rejection may lose than in quiet.
_ALLOWANCES = {CLEAN_DB: 1, 10: 1.6, 0: 4.8}
_GUESS_WEIGHT = 0.3  # a guess is rejected anyway
_FEWEST_ANSWERS = 10
# New takes differ more than examples made from a few do. The threshold allows this over the root of their number.
_MARGIN = 4.0
_CONFIDENCE_SHARE = 0.5  # of that margin; without it, right answers would be held to be probably wrong
_LINEAR_PRIOR = 0.3
_SQUARE_PRIOR = 10.0
_NEWTON_STEPS = 25


def calibrate(utterances: Sequence[LabelledUtterance], held_out_takes: int, loss: float) -> ConfidenceModel:
    """`loss` is the share of right answers that rejection may lose in quiet."""
    if not utterances:
        return UNCALIBRATED
    weights = np.array([1 if each.in_vocabulary else _NEGATIVE_WEIGHT for each in utterances])
    word = fit_logistic_regression(
        np.concatenate([each.features.words for each in utterances]),
        np.concatenate([each.right for each in utterances]),
        weights.repeat([len(each.right) for each in utterances]),
    )
    margin = _MARGIN / math.sqrt(max(held_out_takes, 0.5))
    word = _raised(word, _CONFIDENCE_SHARE * margin)
    word_odds = [word(each.features.words) for each in utterances]
    features = np.array(
        [utterance_features(each.features, odds) for each, odds in zip(utterances, word_odds, strict=True)]
    )
    # Where most words were wrong, little is lost by rejecting.
    in_vocabulary = fit_logistic_regression(
        features,
        [np.mean(each.right) > 0.5 for each in utterances],
        np.array([_GUESS_WEIGHT if each.is_guess else 1 for each in utterances]),
    )
    in_vocabulary_odds = in_vocabulary(features)
    summaries = np.array([*map(sentence_features, word_odds, in_vocabulary_odds, strict=True)])
    sentence = fit_logistic_regression(summaries, [each.whole for each in utterances], weights)
    threshold = least_odds(utterances, in_vocabulary_odds, loss) - margin
    return ConfidenceModel(word, in_vocabulary, _raised(sentence, _CONFIDENCE_SHARE * margin), threshold)


def _raised(regression: LogisticRegression, log_odds: float) -> LogisticRegression:
    constant, *others = regression.weights
    return replace(regression, weights=np.array([constant + log_odds, *others]))


def least_odds(utterances: Sequence[LabelledUtterance], odds: Floats, loss: float) -> float:
    """Single words and strings each keep their share of right answers, at each SNR."""
    limits = []
    for snr_db, allowance in _ALLOWANCES.items():
        for single in (True, False):
            own = [
                each.whole
                and not each.is_guess
                and each.snr_db == snr_db
                and (len(each.right) == 1) == single
                for each in utterances
            ]
            if sum(own) >= _FEWEST_ANSWERS:
                limits.append(float(np.quantile(odds[own], allowance * loss)))
    return min(limits, default=0)


def fit_logistic_regression(features: Floats, outcomes: ArrayLike, weights: Floats) -> LogisticRegression:
    """Fit by Newton's method. The prior holds the squares back until the data insist."""
    ranges = np.quantile(features, [0.005, 0.995], axis=0) + np.array([[-1e-3], [1e-3]])
    inputs, truth = terms(features, ranges), np.asarray(outcomes, float)
    prior = np.where(np.arange(inputs.shape[1]) <= features.shape[1], _LINEAR_PRIOR, _SQUARE_PRIOR)
    fitted = np.zeros(inputs.shape[1])
    for _ in range(_NEWTON_STEPS):
        chances = probability(inputs @ fitted)
        slope = inputs.T @ (weights * (truth - chances)) - prior * fitted
        curve = (inputs.T * (weights * chances * (1 - chances))) @ inputs + np.diag(prior)
        step = np.linalg.solve(curve, slope)
        fitted += step / max(1, np.linalg.norm(step) / 2)  # a full step can overshoot while far from the top
    return LogisticRegression(ranges, fitted)
