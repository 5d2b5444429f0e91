"""Deltas and delta-deltas are computed as HTK defines them."""

import numpy as np

from dinsift.units import Floats


def with_deltas(frames: Floats, reach: int) -> Floats:
    velocity = deltas(frames, reach)
    return np.concatenate([frames, velocity, deltas(velocity, reach)], axis=1)


def deltas(frames: Floats, reach: int) -> Floats:
    """Return d[t] = sum of k * (x[t+k] - x[t-k]) / (2 * sum of k²) for k up to `reach`. The end frames repeat."""
    padded = np.concatenate([*[frames[:1]] * reach, frames, *[frames[-1:]] * reach])
    steps = range(1, reach + 1)
    slopes = sum(k * (padded[reach + k :][: len(frames)] - padded[reach - k :][: len(frames)]) for k in steps)
    return np.asarray(slopes / (2 * sum(k * k for k in steps)))
