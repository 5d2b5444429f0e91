"""The weights of sound and lips are learnt from examples that the Gaussians were not trained on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Protocol

import numpy as np

from dinsift.data.run import Examples, Run
from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.decoding.hmm.states import FIRST_WORD_STATE, StateSet
from dinsift.features.frontend import Features
from dinsift.features.lips import lip_motion
from dinsift.models.gmm.model import Enhanced, Gmm
from dinsift.models.gmm.train import TrainedGaussians
from dinsift.models.tuning import Choice, choose
from dinsift.models.visual import reliability
from dinsift.units import Floats, Ints

_SOUND_WEIGHTS = (0.6, 0.4, 0.8, 0.2, 1.0, 0.0)  # the paper's grid
_LIP_FACTORS = (1.0, 0.7, 1.4, 0.5, 2.0)
_SCALES = (1.0, 0.7, 0.5)
_WORD_PENALTIES = (16, 32)
_FRAME_STEP = 4
_NEWTON_STEPS = 8
_PRIOR_FRAMES = 1.0
# A still mouth is one that moves less than this share of what this rare a percentile of spoken frames do.
_STILL_SHARE = 0.45
_STILL_PERCENTILE = 1


class Estimable(Protocol):
    def scorer(self, without_shard: int | None = None) -> Gmm | Enhanced:
        """Return the scorer as it would be without that shard's recordings."""


def choose_fixed_weights(
    run: Run, examples: Sequence[Examples], sound: TrainedGaussians, lips: TrainedGaussians
) -> Choice:
    states, fixed = sound.hmms.states, run.settings.sound_weight
    base = SearchSettings.for_words(states.lengths)
    choices = [
        Choice((weight, round(1 - weight, 6)), replace(base, word_penalty=penalty))
        for weight, penalty in product(_SOUND_WEIGHTS if fixed is None else [fixed], _WORD_PENALTIES)
    ]
    return choose(
        run,
        states,
        examples,
        partial(_weighted_streams, [sound, lips], np.ones((1, 2), np.float32), False),
        choices,
    )


def train_gate(
    run: Run, states: StateSet, examples: Sequence[Examples], parts: Sequence[Estimable]
) -> Floats:
    """Frames show how the weights should vary. Words then set the lips' share, since their frames repeat more.

    They also set the scale of all weights, so that the penalties of the sound alone suit the fusion too.
    """
    online = run.settings.features.online_context
    samples = run.workers.map(partial(_sample, parts, online), run.stage("Weighing the streams", examples))
    reliabilities, scores, truth = map(np.concatenate, zip(*samples, strict=True))
    gate = fit_gate(reliabilities, scores, truth)
    gate /= reliability.stream_weights(gate, reliabilities).sum(axis=1).mean()
    search = SearchSettings.for_words(states.lengths)
    choices = [
        Choice((scale, scale * factor, *[scale] * (len(parts) - 2)), search)
        for factor, scale in product(_LIP_FACTORS, _SCALES)
    ]
    factors, _ = choose(run, states, examples, partial(_weighted_streams, parts, gate, online), choices)
    return gate * np.array(factors, np.float32)


def fit_gate(reliabilities: Floats, scores: Floats, truth: Ints) -> Floats:
    """Return the `(reliabilities, streams)` gate under which each frame's true state is likeliest, by Newton's method.

    `scores` is `(frames, streams, states)`. The problem is convex, and its steps are safe from a start at zero.
    """
    gate = np.zeros((reliabilities.shape[1], scores.shape[1]))
    for _ in range(_NEWTON_STEPS):
        logits = ((reliabilities @ gate).astype(np.float32)[:, None] @ scores)[:, 0]
        shares = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -40))
        weighted = scores * (shares / shares.sum(axis=1, keepdims=True))[:, None]
        means = weighted.sum(axis=2, dtype=np.float64)
        spreads = weighted @ scores.transpose(0, 2, 1) - means[:, :, None] * means[:, None]
        slope = reliabilities.T @ (scores[np.arange(len(truth)), :, truth] - means) - _PRIOR_FRAMES * gate
        curve = np.einsum("ta,tb,tij->aibj", reliabilities, reliabilities, spreads, optimize=True).reshape(
            gate.size, -1
        )
        gate += np.linalg.solve(curve + _PRIOR_FRAMES * np.eye(gate.size), slope.ravel()).reshape(gate.shape)
    return gate.astype(np.float32)


def least_motion(examples: Sequence[Examples], *, online: bool) -> float:
    motions = [
        lip_motion(features["lips"], online=online)[
            (features["states"] >= FIRST_WORD_STATE) & (features["seen"][:, 0] > 0)
        ]
        for each in examples
        for features in _rows(each, "lips")
    ]
    return _STILL_SHARE * float(np.percentile(np.concatenate(motions), _STILL_PERCENTILE))


def _rows(examples: Examples, *features: str) -> Iterator[Features]:
    return examples.rows([*{"mel", "seen", "states", *features}])


def _scored(parts: Sequence[Estimable], examples: Examples) -> Iterator[tuple[Features, list[Floats]]]:
    scorers = [part.scorer(examples.shard) for part in parts]
    rows = _rows(examples, *(name for scorer in scorers for name in scorer.features))
    return ((features, [scorer.push(features, last=True) for scorer in scorers]) for features in rows)


def _sample(parts: Sequence[Estimable], online: bool, examples: Examples) -> tuple[Floats, Floats, Ints]:
    rows = []
    for features, scores in _scored(parts, examples):
        kept = np.flatnonzero(features["seen"][:, 0])[::_FRAME_STEP]
        stacked = np.stack([stream[kept] for stream in scores], axis=1)
        reliabilities = reliability.reliabilities_of(features, scores, online=online)[kept]
        rows.append((reliabilities, stacked - stacked.max(axis=2, keepdims=True), features["states"][kept]))
    reliabilities, stacked, truth = map(np.concatenate, zip(*rows, strict=True))
    return reliabilities, stacked, truth


def _weighted_streams(
    parts: Sequence[Estimable], gate: Floats, online: bool, examples: Examples
) -> Iterator[list[Floats]]:
    for features, scores in _scored(parts, examples):
        reliabilities = reliability.reliabilities_of(features, scores, online=online)
        yield list(reliability.frame_weights(gate, reliabilities, features) * scores)
