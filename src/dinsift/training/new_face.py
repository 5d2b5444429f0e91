"""A new face is mapped onto the one that a model knows, so that the model reads words that this face never said.

This is feature-space adaptation, as fMLLR is for a voice. The face gets components of its own, fitted by ridge
regression so that each state's frames land on the mean that the state had in training.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from dinsift.data.run import Run
from dinsift.data.shards import Aligned, Shard
from dinsift.decoding.hmm.states import FIRST_WORD_STATE
from dinsift.features.deltas import deltas
from dinsift.features.lips import COLOURS, COMPONENTS, Eigenlips
from dinsift.training.eigenlips import explained_share, known_face, principal_axes, static_frames
from dinsift.units import Floats, Ints

_KNOWN_FROM = 0.9  # of the known face's share
_AXES = 3 * COMPONENTS
# The old components are worth this many frames, in which each axis would move as far as all do together.
_PRIOR_FRAMES = 6
# Faces agree more in how they move than in where they are, so the deltas are fitted too, at about the same size.
_DELTA_WEIGHT = 10
_DELTA_REACH = 4


def with_new_face(run: Run, aligned: Aligned, eigenlips: Eigenlips, scatters: Floats) -> Eigenlips:
    """Return them unchanged if they know the face already."""
    if (
        not scatters.any()
        or explained_share(run, aligned, [eigenlips.face.basis] * 2) >= _KNOWN_FROM * eigenlips.face.share
    ):
        return eigenlips
    eigenlips = replace(eigenlips, face=known_face(run, aligned, scatters))
    if eigenlips.state_means is None:
        return eigenlips
    axes = principal_axes(scatters.sum(axis=0), _AXES)
    read = partial(_along, eigenlips, axes)
    frames, states = map(np.concatenate, zip(*run.workers.map(read, aligned.shards), strict=True))
    if not (spoken := (states >= FIRST_WORD_STATE) & (states < len(eigenlips.state_means))).any():
        return eigenlips
    means = eigenlips.state_means[np.where(states < len(eigenlips.state_means), states, 0)]
    inputs, targets = (
        np.concatenate([each[spoken], _DELTA_WEIGHT * deltas(each, _DELTA_REACH)[spoken]])
        for each in (frames, means.reshape(-1, COLOURS, COMPONENTS))
    )
    components = [
        own @ fitted_map(inputs[:, colour], targets[:, colour], own.T @ eigenlips.components[colour])
        for colour, own in enumerate(axes)
    ]
    return replace(eigenlips, components=np.array(components, np.float32))


def fitted_map(inputs: Floats, targets: Floats, prior: Floats) -> Floats:
    """Least squares shrinks what it cannot predict, so each output is then stretched to the spread of its target."""
    scatter = inputs.T @ inputs
    ridge = _PRIOR_FRAMES * np.trace(scatter) / len(inputs) * np.eye(len(scatter))
    fitted = prior + np.linalg.solve(scatter + ridge, inputs.T @ (targets - inputs @ prior))
    return np.asarray(fitted * targets.std(axis=0) / np.maximum((inputs @ fitted).std(axis=0), 1e-6))


def _along(eigenlips: Eigenlips, axes: Floats, shard: Shard) -> tuple[Floats, Ints]:
    """Return the shard's `(frames, colours, axes)`, and their states."""
    groups = np.split(axes, _AXES // COMPONENTS, axis=2)
    parts = [static_frames(replace(eigenlips, components=each), shard) for each in groups]
    frames = [own.reshape(-1, COLOURS, COMPONENTS) for own, _ in parts]
    return np.concatenate(frames, axis=2), parts[0][1]
