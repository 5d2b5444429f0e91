"""The sparse classifier's table is trained together with the GMM, and a weight joins the two."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from dinsift.data.run import Examples, Run, Store
from dinsift.decoding.hmm.alignment import align_states, transcript_graph
from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.decoding.hmm.states import FILLER, StateSet
from dinsift.models.gmm import estimation
from dinsift.models.gmm.estimation import Statistics
from dinsift.models.gmm.model import Gmm
from dinsift.models.gmm.train import Hmms
from dinsift.models.sparse.classifier import Classifier
from dinsift.models.sparse.evidence import log_likelihoods, virtual_evidence
from dinsift.models.sparse.model import Exemplars
from dinsift.models.tuning import Choice, choose, with_pins
from dinsift.units import Floats, Ints

_JOINT_PASSES = 1
_PRIOR_FRAMES = 20
_FLAT_SHARE = 0.08
_SEARCH = SearchSettings(beam=2000, word_penalty=0, filler_penalty=None)

_WEIGHTS = (5, 3, 7, 2, 10, 1)
# A wrong frame costs about this much under a trained table. Under the identity, it costs the log of the floor.
_TRAINED_COST = 6.9
_WORD_PENALTIES = (36, 16, 70)
# For each unit of weight.
_QUIET_BONUSES = (0, -0.3, 0.3)
_BEAM = 100
_SCALE = 2


@dataclass(frozen=True)
class _Evidence:
    """It reads stored posteriors as the virtual evidence of the N best states."""

    priors: Floats
    best_states: int | None

    @classmethod
    def of(cls, exemplars: Exemplars) -> _Evidence:
        return cls(exemplars.priors, exemplars.best_states)

    def __call__(self, store: Store) -> list[Floats]:
        return [virtual_evidence(each, self.priors, self.best_states) for each in store.read("posteriors")]


def train_table(run: Run, classifier: Classifier, exemplars: Exemplars, hmms: Hmms) -> tuple[Floats, Gmm]:
    """Train both streams by Viterbi training: their product aligns the examples, and each is re-estimated."""
    gmm, stores = hmms.gmm, [each.store for each in classifier.examples]
    read = _Evidence.of(exemplars)
    flat: Floats = np.ones((len(hmms.states),) * 2, np.float32)
    table = estimate_table(sum(run.workers.map(partial(_first_counts, read, flat), stores), start=0 * flat))
    for _ in run.stage("Training the table", range(_JOINT_PASSES)):
        counts, statistics = 0 * flat, hmms.statistics  # the GMM's far larger set of examples still counts
        for own_counts, own_statistics in run.workers.map(
            partial(_joint_pass, read, hmms.states, gmm, table), stores
        ):
            counts, statistics = counts + own_counts, statistics + own_statistics
        table, gmm = estimate_table(counts), estimation.reestimate(gmm, statistics, hmms.floors)
    return table, gmm


def count_labels(table: Floats, evidence: Floats, states: Ints) -> Floats:
    """In this E step, `[state, label]` sums the posterior of the hidden label over the state's frames."""
    shares = table[states] * evidence
    counts = np.zeros_like(table)
    np.add.at(counts, states, shares / shares.sum(axis=1, keepdims=True))
    return counts


def estimate_table(counts: Floats) -> Floats:
    """This is the M step. A state with few frames stays near the identity, and no label is ever ruled out."""
    smoothed = counts + _PRIOR_FRAMES * np.eye(len(counts))
    table = (1 - _FLAT_SHARE) * smoothed / smoothed.sum(axis=1, keepdims=True) + _FLAT_SHARE / len(counts)
    return np.asarray(table, np.float32)


def _first_counts(read: _Evidence, table: Floats, store: Store) -> Floats:
    return count_labels(table, np.concatenate(read(store)), store.read_joined("states"))


def _joint_pass(
    read: _Evidence, states: StateSet, gmm: Gmm, table: Floats, store: Store
) -> tuple[Floats, Statistics]:
    features, evidence, alignments = store.read("mfcc"), read(store), store.read("states")
    for place, words in enumerate(store.read("words")):
        if (
            FILLER.start not in alignments[place]
        ):  # only the making of an example knows where its filler sound is
            scores = gmm.log_likelihoods(features[place]) + log_likelihoods(evidence[place], table)
            graph = transcript_graph([states.words[number] for number in words], states, _SEARCH)
            if found := align_states(graph, scores, _SEARCH.beam):
                alignments[place] = found[0]
    aligned = np.concatenate(alignments)
    return count_labels(table, np.concatenate(evidence), aligned), estimation.gather(
        gmm, np.concatenate(features), aligned
    )


def tune_weight(
    run: Run,
    classifier: Classifier,
    exemplars: Exemplars,
    hmms: Hmms,
    table: Floats | None,
    *,
    with_gmm: bool,
) -> Choice:
    """Return the weights of the GMM, if it is there, and of the sparse stream."""
    base = SearchSettings.for_words(hmms.states.lengths)
    harshness = round(-math.log(exemplars.floor) / _TRAINED_COST, 1) or 1 if table is None else 1
    fixed = run.settings.sparse.weight
    weights = [fixed] if fixed else [weight / harshness for weight in _WEIGHTS]
    choices = []
    for weight, penalty, bonus in product(weights, _WORD_PENALTIES, _QUIET_BONUSES):
        beam, scale = base.beam + _BEAM * weight * harshness, base.scale + _SCALE * weight * harshness
        quiet_bonus = round(base.quiet_bonus + bonus * weight * harshness, 2)
        search = replace(base, beam=beam, scale=scale, word_penalty=penalty, quiet_bonus=quiet_bonus)
        choices.append(Choice((1, weight) if with_gmm else (weight,), search))
    if len(left := with_pins(run, choices)) == 1:  # then no tuning examples need be classified
        return left[0]
    read = _Evidence.of(exemplars)
    streams = partial(_streams, read, hmms if with_gmm else None, table, exemplars.floor)
    return choose(run, hmms.states, classifier.tuning_examples, streams, choices)


def _streams(
    read: _Evidence, hmms: Hmms | None, table: Floats | None, floor: float, examples: Examples
) -> Iterator[list[Floats]]:
    gmms = [hmms.without_shard(examples.shard)] if hmms else []
    for frames, evidence in zip(examples.store.read("mfcc"), read(examples.store), strict=True):
        yield [*(gmm.log_likelihoods(frames) for gmm in gmms), log_likelihoods(evidence, table, floor)]
