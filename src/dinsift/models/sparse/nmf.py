"""This is the published solver: non-negative matrix factorisation (NMF) with a fixed dictionary."""

import numpy as np

from dinsift.units import Floats

UPDATES = 200
# Weights that shrink without end would become denormal floats, which are very slow.
LEAST_WEIGHT = 1e-18
LEAST_SUM = 1e-12


def solve_nmf(windows: Floats, atoms: Floats, penalties: Floats, updates: int = UPDATES) -> Floats:
    """Return the weights `x >= 0` that lower `objective`. Each window `y` and each atom is a row.

    x <- x * (A (y / Aᵀx)) / (A 1 + penalty)
    """
    weights = np.ones((len(windows), len(atoms)), np.float32)
    denominators = atoms.sum(axis=1) + penalties
    for _ in range(updates):
        weights *= (windows / (weights @ atoms + LEAST_SUM)) @ atoms.T / denominators
        np.maximum(weights, LEAST_WEIGHT, out=weights)
    return weights


def objective(weights: Floats, windows: Floats, atoms: Floats, penalties: Floats) -> Floats:
    """Return each window's generalised Kullback-Leibler divergence from its fit, plus the L1 penalty."""
    fits = weights.astype(np.float64) @ atoms + LEAST_SUM
    return np.asarray((windows * np.log(windows / fits) - windows + fits).sum(axis=1) + weights @ penalties)
