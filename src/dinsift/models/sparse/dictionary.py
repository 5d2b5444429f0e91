"""The exemplars are windows of mel magnitudes: of speech, with their states, and of noise."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dinsift.features.mel import BANDS, LEAST_POWER
from dinsift.settings import check_size
from dinsift.units import Floats, Ints

_SCALING_TURNS = 10
_POOLED_FRAMES = 10


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Atoms are `(count, window, bands)`, of unit length once their bands are scaled. Speech comes first."""

    atoms: Floats
    labels: Ints
    """They give the state of each frame, shaped `(speech atoms, window)`."""
    band_scales: Floats
    sparsity: float

    def __post_init__(self) -> None:
        if self.atoms.shape[1:] != (self.labels.shape[1], BANDS) or self.band_scales.shape != (BANDS,):
            raise ValueError("the dictionary's arrays differ in shape")
        if (
            self.labels.dtype.kind != "i"
            or not 0 < len(self.labels) <= len(self.atoms)
            or self.labels.min() < 0
        ):
            raise ValueError("the speech atoms need labels")
        if not (
            self.atoms.min() >= 0
            and self.atoms.max() <= 1
            and self.band_scales.min() > 0
            and self.sparsity >= 0
        ):
            raise ValueError("the dictionary holds impossible values")

    @classmethod
    def of(cls, speech: Floats, labels: Ints, noise: Floats, sparsity: float) -> Dictionary:
        """Scale atoms and bands in turns, until atoms have unit length and bands equal energy."""
        atoms = np.concatenate([speech, noise])
        energies, scales = np.square(atoms, dtype=np.float64).sum(axis=1), np.ones(BANDS)
        for _ in range(_SCALING_TURNS):
            shares = energies * scales**2
            scales /= np.sqrt(BANDS * (shares / shares.sum(axis=1, keepdims=True)).mean(axis=0))
        band_scales = scales.astype(np.float32)
        return cls(
            _as_stored(unit_length(atoms * band_scales)), labels.astype(np.int32), band_scales, sparsity
        )

    def without(self, speech_atoms: Ints) -> Dictionary:
        """Remove these atoms, unless none would be left."""
        if len(set(speech_atoms.tolist())) == len(self.labels):
            return self
        return replace(
            self, atoms=np.delete(self.atoms, speech_atoms, 0), labels=np.delete(self.labels, speech_atoms, 0)
        )

    def with_noise(self, noise: Floats) -> Dictionary:
        check_size(len(self.atoms) + len(noise), self.window)
        added = _as_stored(unit_length(noise * self.band_scales))
        return replace(self, atoms=np.concatenate([self.atoms, added]))

    def with_speech(self, speech: Floats, labels: Ints) -> Dictionary:
        order = np.r_[
            : self.speech_count, len(self.atoms) + np.arange(len(speech)), self.speech_count : len(self.atoms)
        ]
        return replace(
            self, atoms=self.with_noise(speech).atoms[order], labels=np.concatenate([self.labels, labels])
        )

    @property
    def window(self) -> int:
        return int(self.atoms.shape[1])

    @property
    def speech_count(self) -> int:
        return len(self.labels)

    @cached_property
    def pooled(self) -> Floats:
        return pooled(self.atoms)

    @cached_property
    def penalties(self) -> Floats:
        """Return the L1 penalty of each atom. Noise is free, so speech atoms are used only where it will not do."""
        return np.float32(self.sparsity) * (np.arange(len(self.atoms)) < self.speech_count)


def magnitudes(mel_powers: Floats) -> Floats:
    """Magnitudes, unlike logs, roughly add when sounds do."""
    return np.asarray(np.sqrt(mel_powers[:, :BANDS] + LEAST_POWER))


def windows_of(frames: Floats, length: int) -> Floats:
    """Return `(starts, length, bands)`, without copying."""
    return sliding_window_view(frames, length, axis=0).transpose(0, 2, 1)


def unit_length(atoms: Floats) -> Floats:
    return np.asarray(atoms / np.linalg.norm(atoms, axis=(1, 2), keepdims=True))


def _as_stored(atoms: Floats) -> Floats:
    """Round them as the model file will, so that saving changes no result."""
    return atoms.astype(np.float16).astype(np.float32)


def pooled(windows: Floats) -> Floats:
    """Return each window as a row, with neighbouring frames summed so that about ten remain."""
    count, length, _ = windows.shape
    firsts = np.arange(0, length, max(1, round(length / _POOLED_FRAMES)))
    return np.add.reduceat(windows, firsts, axis=1).reshape(count, len(firsts) * BANDS)
