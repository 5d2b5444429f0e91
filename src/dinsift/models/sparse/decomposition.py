"""A recording is decomposed window by window, and the activations are gathered again frame by frame."""

from collections.abc import Callable

import numpy as np

from dinsift.features.mel import BANDS
from dinsift.jit import kernel
from dinsift.models.sparse.dictionary import Dictionary, magnitudes, pooled, unit_length, windows_of
from dinsift.models.sparse.fast_nmf import solve_nmf_fast
from dinsift.models.sparse.nmf import solve_nmf
from dinsift.settings import Solver
from dinsift.units import Floats, Ints

type Spread = Callable[[Floats, Floats, Ints, Floats], None]
"""It takes the weights, the recording's own noise atoms and each window's start, and adds to an array of frames."""

CHUNK_FRAMES = 300
_LEFT_OUT_PENALTY = 1e9
# Neighbouring windows say much the same, so the tuned solver takes every third, or five to a window's length.
_STRIDE = 3
# The recording's own noise: at most this many moments of this length, and at most this share of them all.
_OWN_ATOMS = 12
_OWN_FRAMES = 8
_OWN_SHARE = 0.25


class Decomposer:
    """Each frame of mel powers gets the mean of what `spread` makes of the windows that cover it.

    Chunks lie on a fixed grid, so the size of the caller's blocks changes nothing.
    """

    def __init__(
        self,
        dictionary: Dictionary,
        spread: Spread,
        width: int,
        *,
        solver: Solver,
        own_noise: bool,
        left_out: Ints | None = None,
    ) -> None:
        self._dictionary, self._spread, self._width = dictionary, spread, width
        self._solver, self._own_noise = solver, own_noise
        self._stride = 1 if solver == "plain" else min(max(dictionary.window // 5, 1), _STRIDE)
        self._penalties = dictionary.penalties.copy()
        if left_out is not None:
            self._penalties[left_out] = _LEFT_OUT_PENALTY
        self._held: Floats = np.zeros((0, BANDS), np.float32)
        self._before = self._held
        self._carried: Floats = np.zeros((0, width + 1), np.float32)

    def push(self, mel_powers: Floats, *, last: bool) -> Floats:
        self._held = np.concatenate([self._held, magnitudes(mel_powers) * self._dictionary.band_scales])
        window, done = self._dictionary.window, [np.zeros((0, self._width), np.float32)]
        while len(self._held) >= CHUNK_FRAMES + window:
            done.append(self._chunk(self._held[: CHUNK_FRAMES + window - self._stride], CHUNK_FRAMES))
            self._before, self._held = np.split(self._held, [CHUNK_FRAMES])
        if last and (count := len(self._held)):
            missing = window - count if count < window else (window - count) % self._stride
            done.append(self._chunk(np.pad(self._held, ((0, missing), (0, 0)), mode="symmetric"), count))
        return np.concatenate(done)

    def _chunk(self, frames: Floats, count: int) -> Floats:
        """Return the first `count` frames. Later ones wait for the next chunk's windows."""
        dictionary = self._dictionary
        windows = windows_of(frames, dictionary.window)[:: self._stride]
        own = dictionary.atoms[:0]
        if self._own_noise:
            own = quiet_atoms(np.concatenate([self._before, frames]), dictionary.window)
        penalties = np.pad(self._penalties, (0, len(own)))
        if self._solver == "plain":
            atoms = np.concatenate([dictionary.atoms, own])
            weights = solve_nmf(windows.reshape(len(windows), -1), atoms.reshape(len(atoms), -1), penalties)
        else:
            atoms = np.concatenate([dictionary.pooled, pooled(own)])
            weights = solve_nmf_fast(pooled(windows), atoms, penalties, dictionary.speech_count)
        starts = np.arange(len(windows)) * self._stride
        sums = np.zeros((len(frames), self._width + 1), np.float32)
        sums[: len(self._carried)] = self._carried
        sums[:, -1] += np.bincount((starts[:, None] + np.arange(dictionary.window)).ravel())
        self._spread(weights, own, starts, sums)
        self._carried = sums[count:]
        return sums[:count, :-1] / sums[:count, -1:]


def quiet_atoms(frames: Floats, window: int) -> Floats:
    """Return noise atoms from a recording's quietest moments, each held steady so that it cannot stand for a word."""
    count = len(frames) // _OWN_FRAMES
    moments = frames[: count * _OWN_FRAMES].reshape(count, _OWN_FRAMES, BANDS).mean(axis=1)
    quietest = moments[
        np.argsort(moments.sum(axis=1), kind="stable")[: min(_OWN_ATOMS, int(count * _OWN_SHARE))]
    ]
    return unit_length(quietest[:, None, :].repeat(window, axis=1))


@kernel
def spread_labels(weights: Floats, labels: Ints, noise_column: int, starts: Ints, sums: Floats) -> None:
    """A speech atom's weight goes to the state of each of its frames, and a noise atom's to `noise_column`."""
    for window in range(len(weights)):
        covered, noise = sums[starts[window] :], weights[window, len(labels) :].sum()
        for t in range(labels.shape[1]):
            covered[t, noise_column] += noise
        for atom in range(len(labels)):
            if weights[window, atom] > 0:
                for t in range(labels.shape[1]):
                    covered[t, labels[atom, t]] += weights[window, atom]
