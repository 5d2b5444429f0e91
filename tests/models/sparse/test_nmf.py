from functools import partial

import numpy as np
import pytest

from dinsift.models.sparse.fast_nmf import solve_nmf_fast
from dinsift.models.sparse.nmf import objective, solve_nmf


def random_atoms(rng, count, size=230):
    atoms = rng.random((count, size), np.float32) ** 6
    return atoms / np.linalg.norm(atoms, axis=1, keepdims=True)


def mixtures(rng, count, atom_count, parts=3):
    weights = np.zeros((count, atom_count), np.float32)
    for row in weights:
        row[rng.choice(atom_count, parts, replace=False)] = rng.uniform(1, 3, parts)
    return weights


@pytest.mark.parametrize("solve", [solve_nmf, partial(solve_nmf_fast, speech_count=1000)])
def test_a_known_mixture_of_atoms_is_recovered(solve):
    rng = np.random.default_rng(0)
    atoms, truth = random_atoms(rng, 2000), mixtures(rng, 20, 2000)
    found = solve(truth @ atoms, atoms, np.zeros(2000, np.float32))
    assert np.abs(found - truth).max() < 0.15


def test_the_objective_never_rises():
    rng = np.random.default_rng(1)
    atoms, windows = random_atoms(rng, 300), rng.random((8, 230), np.float32) + 0.01
    penalties = np.repeat(np.float32([0.65, 0]), 150)
    values = np.array(
        [objective(solve_nmf(windows, atoms, penalties, n), windows, atoms, penalties) for n in range(40)]
    )
    assert np.all(values[1:] <= values[:-1] * (1 + 1e-6))
    assert np.all(values[-1] < 0.9 * values[1])


def test_the_penalty_gives_a_shared_sound_to_the_noise_atom():
    atom = random_atoms(np.random.default_rng(2), 1)
    atoms, penalties = np.concatenate([atom, atom]), np.float32([2, 0])
    for solve in (solve_nmf, partial(solve_nmf_fast, speech_count=1)):
        assert solve(5 * atom, atoms, penalties)[0] == pytest.approx([0, 5], abs=0.2)


@pytest.mark.parametrize("level", [1e-5, 1e6])
def test_the_level_only_scales_the_tuned_weights(level):
    rng = np.random.default_rng(3)
    atoms, windows, penalties = (
        random_atoms(rng, 200),
        rng.random((4, 230), np.float32),
        np.ones(200, np.float32),
    )
    scaled = solve_nmf_fast(windows * np.float32(level), atoms, penalties, 100) / level
    assert scaled == pytest.approx(solve_nmf_fast(windows, atoms, penalties, 100), abs=1e-3)
