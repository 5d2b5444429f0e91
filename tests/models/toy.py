"""A whole kind of model in one module: each state is the mean of its frames."""

from dataclasses import dataclass

import numpy as np

from dinsift.decoding.hmm.scorer import Scorer, Stored
from dinsift.models.protocol import Candidate, System


@dataclass(frozen=True, eq=False)
class Centroids(Scorer):
    kind, features = "centroids", ("mfcc",)

    means: np.ndarray
    scales: np.ndarray

    @classmethod
    def fit(cls, examples, state_count):
        frames, states = (
            np.concatenate([each.store.read_joined(name) for each in examples]) for name in ("mfcc", "states")
        )
        counts = np.bincount(states, minlength=state_count).clip(1)
        means = np.column_stack([np.bincount(states, column, state_count) / counts for column in frames.T])
        return cls(np.float32(means), np.float32((frames - means[states]).std(axis=0)))

    @property
    def state_count(self):
        return len(self.means)

    def start(self):
        return self

    def push(self, features, *, last):
        return -np.square((features["mfcc"][:, None] - self.means) / self.scales).sum(axis=2) / 2

    def describe(self):
        return f"{len(self.means)} centroids"

    def store(self):
        return Stored(self.kind, {"means": self.means, "scales": self.scales})

    @classmethod
    def restore(cls, stored, restore_part):
        return cls(**stored.arrays)


def build(builder):
    scorer = Centroids.fit(builder.parts.examples, len(builder.parts.states))
    return Candidate(scorer, unseen=scorer)


def add_words(scorer, adaptation):
    new = Centroids.fit(adaptation.parts.examples, len(adaptation.states))
    return Centroids(np.r_[scorer.means, new.means[scorer.state_count :]], scorer.scales)


STORED = [Centroids]  # the classes that go into model files
SYSTEMS = [System("toy", build)]  # what --system can train
ADAPTERS = {Centroids.kind: add_words}  # what train --from does
