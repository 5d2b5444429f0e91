"""The fast NMF solver takes the plain update with longer steps and momentum, on ever fewer atoms.

Neighbouring windows hold the same noise and the same few words, so they can give up the same atoms, and each
update stays two matrix products. Many faint speech atoms are kept: they are what lets a runner-up word win.
"""

import numpy as np

from dinsift.jit import reordering_kernel
from dinsift.models.sparse.nmf import LEAST_SUM, LEAST_WEIGHT
from dinsift.units import Floats, Ints

_UPDATES = 30
_STEP = 1.5
_MOMENTUM = 0.8
_LEAST_FACTOR = 0.1
_MOST_FACTOR = 2.0
# Before these updates, the speech atoms and the noise atoms are cut to these shares of their first numbers.
_CUTS = {4: (1, 0.25), 12: (0.625, 0.125), 20: (0.45, 0.075)}
_FEWEST_KEPT = 300
_WINDOWS_A_GROUP = 100


def solve_nmf_fast(windows: Floats, atoms: Floats, penalties: Floats, speech_count: int) -> Floats:
    """Approximate `solve_nmf`. The first `speech_count` atoms are speech."""
    weights = np.zeros((len(windows), len(atoms)), np.float32)
    gains = 1 / (atoms.sum(axis=1) + penalties)
    for group in np.array_split(np.arange(len(windows)), max(1, round(len(windows) / _WINDOWS_A_GROUP))):
        levels = windows[group].sum(axis=1, keepdims=True)
        live, solved = _solve_group(windows[group] / levels, atoms, gains, speech_count)
        weights[group[:, None], live] = solved * levels
    return weights


def _solve_group(windows: Floats, atoms: Floats, gains: Floats, speech_count: int) -> tuple[Ints, Floats]:
    """Return the numbers of the atoms that last to the end, and their weights."""
    counts, live = np.array([speech_count, len(atoms) - speech_count]), np.arange(len(atoms))
    weights = (windows / (atoms.sum(axis=0) + LEAST_SUM)) @ atoms.T * gains  # the first update, from ones
    factors = np.ones_like(weights)
    for update in range(1, _UPDATES):
        if update in _CUTS:
            wanted = np.maximum(counts * _CUTS[update], _FEWEST_KEPT).astype(int)
            kept = _most_promising(weights, factors, int(np.searchsorted(live, speech_count)), wanted)
            live, atoms, gains = live[kept], atoms[kept], gains[kept]
            weights, factors = weights.take(kept, axis=1), factors.take(kept, axis=1)
        _update(weights, factors, (windows / (weights @ atoms + LEAST_SUM)) @ atoms.T, gains)
    return live, weights


def _most_promising(weights: Floats, factors: Floats, speech_count: int, wanted: Ints) -> Ints:
    """An atom's promise is its largest weight in any window, four updates on at its present pace."""
    speech, noise = np.split((weights * np.square(np.square(factors))).max(axis=0), [speech_count])
    return np.sort(
        np.concat([np.argsort(-speech)[: wanted[0]], speech_count + np.argsort(-noise)[: wanted[1]]])
    )


@reordering_kernel
def _update(weights: Floats, factors: Floats, pulls: Floats, gains: Floats) -> None:
    """Set factor <- plain factor ** step * factor ** momentum, with each power taken to first order."""
    one, extra, momentum = np.float32(1), np.float32(_STEP - 1), np.float32(_MOMENTUM)
    least, most, floor = np.float32(_LEAST_FACTOR), np.float32(_MOST_FACTOR), np.float32(LEAST_WEIGHT)
    for window in range(len(weights)):
        weight, factor, pull = weights[window], factors[window], pulls[window]
        for atom in range(len(gains)):
            plain = pull[atom] * gains[atom]
            now = plain * (one + extra * (plain - one)) * (one + momentum * (factor[atom] - one))
            factor[atom] = now = min(max(now, least), most)
            weight[atom] = max(weight[atom] * now, floor)
