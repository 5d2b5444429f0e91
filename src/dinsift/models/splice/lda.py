"""PCA and LDA reduce joined features."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from dinsift.data.run import Examples, Run
from dinsift.models.splice.model import Projection, joint_vectors
from dinsift.settings import Reduction
from dinsift.units import Floats

_FRAME_STEP = 2
_RIDGE = 1e-4


def train_projection(
    run: Run,
    examples: Sequence[Examples],
    state_count: int,
    inputs: tuple[str, ...],
    method: Reduction,
    outputs: int,
) -> Projection:
    sums = sum(run.workers.map(partial(_sums, inputs, state_count), examples))
    by_state, scatter = np.split(np.asarray(sums), [state_count])
    return Projection(inputs, solve_projection(by_state, scatter, method, outputs))


def _sums(inputs: tuple[str, ...], state_count: int, examples: Examples) -> Floats:
    features = examples.read_frames((*inputs, "states"), _FRAME_STEP)
    joined = joint_vectors(features, inputs).astype(np.float64)
    by_state = np.column_stack([np.bincount(features["states"], column, state_count) for column in joined.T])
    return np.concatenate([by_state, joined.T @ joined])


def solve_projection(by_state: Floats, scatter: Floats, method: Reduction, outputs: int) -> Floats:
    """Solve from each state's sum of [1, x], and the sum of [1, x] [1, x]ᵀ over all frames.

    Inputs are first scaled to unit variance, because cepstra and pixels have no unit in common.
    """
    frames = scatter[0, 0]
    mean = scatter[0, 1:] / frames
    total = scatter[1:, 1:] / frames - np.outer(mean, mean)
    basis = np.diag(1 / np.sqrt(np.maximum(total.diagonal(), 1e-12)))
    if method == "lda":
        counts = by_state[:, :1]
        deviations = (by_state[:, 1:] - counts * mean) / np.sqrt(np.maximum(counts, 1) * frames)
        variances, axes = np.linalg.eigh(basis @ (total - deviations.T @ deviations) @ basis)
        basis = basis @ axes / np.sqrt(np.maximum(variances, 0) + _RIDGE)
    matrix = basis @ np.linalg.eigh(basis.T @ total @ basis).eigenvectors[:, ::-1][:, :outputs]
    return np.vstack([-mean @ matrix, matrix], dtype=np.float32)
