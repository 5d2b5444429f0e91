"""The confidence model turns confidence features into probabilities, and accepts or rejects an utterance."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dinsift.units import Floats, Ints

WORD_FEATURES = 9
CONTEXT_FEATURES = 2


class ConfidenceFeatures(NamedTuple):
    words: Floats
    """They are shaped `(words, WORD_FEATURES)`."""
    context: Floats


def _input_counts(context_features: int) -> dict[str, int]:
    return {"word": WORD_FEATURES, "in_vocabulary": WORD_FEATURES + context_features + 1, "sentence": 3}


_STORED_AS = {"word": "judge.word", "in_vocabulary": "judge.genuine", "sentence": "judge.sentence"}


@dataclass(frozen=True, eq=False)
class LogisticRegression:
    """The log odds are quadratic in the features."""

    ranges: Floats
    """These are the least and the most of each feature.

    A parabola cannot be trusted beyond what it was fitted on.
    """
    weights: Floats

    def __call__(self, features: Floats) -> Floats:
        return np.asarray(terms(features, self.ranges) @ self.weights)


def terms(features: Floats, ranges: Floats) -> Floats:
    """Return a one, each feature scaled to lie between -2 and 2, and then the product of each pair."""
    least, most = ranges
    scaled = np.ones((len(features), len(least) + 1))
    scaled[:, 1:] = 4 * (np.minimum(np.maximum(features, least), most) - least) / (most - least) - 2
    first, second = _pairs(len(least) + 1)
    return np.asarray(scaled[:, first] * scaled[:, second])


@cache
def _pairs(count: int) -> tuple[Ints, Ints]:
    return np.triu_indices(count)


def probability(log_odds: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


def utterance_features(features: ConfidenceFeatures, word_odds: Floats) -> Floats:
    return np.concatenate([features.words.mean(axis=0), features.context, [word_odds.min()]])


def sentence_features(word_odds: Floats, in_vocabulary_odds: float) -> Floats:
    all_right = -np.logaddexp(0, -word_odds).sum()
    return np.array(
        [all_right - np.log(1e-9 - np.expm1(all_right)), in_vocabulary_odds, np.log(len(word_odds))]
    )


class Confidence(NamedTuple):
    words: list[float]
    sentence: float
    accepted: bool


@dataclass(frozen=True, eq=False)
class ConfidenceModel:
    word: LogisticRegression
    """It gives the odds that a word is right."""
    in_vocabulary: LogisticRegression
    """It gives the odds that the utterance was the model's words at all, and not OOV speech or noise."""
    sentence: LogisticRegression
    """It gives the odds that every word is right, and none is missing."""
    threshold: float
    """This is the least `in_vocabulary` log odds to accept."""
    context_features: int = CONTEXT_FEATURES

    def __post_init__(self) -> None:
        for name, count in _input_counts(self.context_features).items():
            odds = getattr(self, name)
            if odds.ranges.shape != (2, count) or not (
                np.all(odds.ranges[1] > odds.ranges[0])
                and np.isfinite(odds(odds.ranges) + self.threshold).all()
            ):
                raise ValueError("the confidence's weights are impossible")

    def estimate(self, features: ConfidenceFeatures, evidence: float = 0) -> Confidence:
        """`evidence` is added to the log odds of each confidence. It comes from what the features do not describe."""
        words = self.word(features.words)
        in_vocabulary = self.in_vocabulary(utterance_features(features, words)[None]).item()
        sentence = probability(self.sentence(sentence_features(words, in_vocabulary)[None]) + evidence).item()
        confidences = probability(words + evidence).tolist()
        return Confidence(confidences, min(sentence, *confidences), in_vocabulary >= self.threshold)

    def store(self) -> dict[str, NDArray[Any]]:
        arrays = {"judge.threshold": np.array([self.threshold])}
        for name, key in _STORED_AS.items():
            odds = getattr(self, name)
            arrays |= {f"{key}.ranges": odds.ranges, f"{key}.weights": odds.weights}
        return arrays

    @classmethod
    def restore(cls, arrays: Mapping[str, NDArray[Any]], context_features: int = CONTEXT_FEATURES) -> Self:
        odds = {
            name: LogisticRegression(arrays[f"{key}.ranges"], arrays[f"{key}.weights"])
            for name, key in _STORED_AS.items()
        }
        return cls(**odds, threshold=arrays["judge.threshold"].item(), context_features=context_features)


def _even(features: int) -> LogisticRegression:
    return LogisticRegression(
        np.array([[0.0] * features, [1.0] * features]), np.zeros(len(_pairs(features + 1)[0]))
    )


UNCALIBRATED = ConfidenceModel(
    **{name: _even(count) for name, count in _input_counts(CONTEXT_FEATURES).items()},
    threshold=0,
    context_features=CONTEXT_FEATURES,
)
"""It gives even odds and accepts everything, for a model that has not been calibrated."""
