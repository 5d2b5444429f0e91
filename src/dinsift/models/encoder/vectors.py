"""Embeddings are compared by their directions."""

import numpy as np

from dinsift.units import Floats

_ITERATIONS = 10


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9), np.float32)


def centroids(vectors: Floats, most: int, rng: np.random.Generator) -> Floats:
    """Return unit vectors by spherical k-means."""
    centres = unit(vectors[rng.permutation(len(vectors))[:most]])
    for _ in range(_ITERATIONS if len(vectors) else 0):
        sums = centres.copy()
        np.add.at(sums, (vectors @ centres.T).argmax(axis=1), vectors)
        centres = unit(sums)
    return centres
