"""Moving means and minima are taken over the frames around each frame.

A window has `2 * reach + 1` frames. It is centred, unless `ahead` says how many of them follow the frame.
"""

import numpy as np

from dinsift.units import Floats


def moving_minimum(frames: Floats, reach: int, *, ahead: int | None = None) -> Floats:
    return _moving(np.minimum, np.inf, frames, reach, ahead)


def moving_mean(
    frames: Floats, reach: int, weights: Floats | None = None, *, ahead: int | None = None
) -> Floats:
    """`weights` is a column, with one for each frame."""
    if weights is None:
        weights = np.ones((len(frames), 1), frames.dtype)
    sums = _moving(np.add, 0, np.concatenate([frames * weights, weights], axis=1), reach, ahead)
    return sums[:, :-1] / sums[:, -1:]


def _moving(combine: np.ufunc, neutral: float, frames: Floats, reach: int, ahead: int | None) -> Floats:
    """Each row combines those of its window, out of spans of 1, 2, 4... rows.

    A running sum would lose quiet frames after loud ones, and its rounding would depend on where it began.
    """
    spans = np.full((len(frames) + 2 * reach, frames.shape[1]), neutral, frames.dtype)
    behind = reach if ahead is None else 2 * reach - ahead
    spans[behind : behind + len(frames)] = frames
    result, covered = spans[: len(frames)], 1
    for bit in range(reach.bit_length()):
        spans = combine(spans[: -(1 << bit)], spans[1 << bit :])
        if reach >> bit & 1:
            result = combine(result, spans[covered : covered + len(frames)])
            covered += 2 << bit
    return result
