"""Training noise is drawn from the user's recordings and from synthetic kinds, and is never twice the same."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soxr

from dinsift.audio.mixing import Noise, at_power, looped
from dinsift.augment import synthetic_noise
from dinsift.augment.reverberation import from_afar
from dinsift.files import write_atomically
from dinsift.units import Floats, db_to_power

BABBLE_SHARE = 0.27

_RECORDED_SHARE = 0.6
_RECOLOURED_SHARE = 0.6
_DOUBLED_SHARE = 0.25
_MODULATED_SHARE = 0.3
_RECOLOURING_DB = 3
_TICKING_SHARE = 0.08
_FORWARD_BABBLE_SHARE = 0.8
# If only speech had reverberation, a crowd in a room would pass for words.
_DISTANT_BABBLE_SHARE = 0.6
_DISTANT_SHARE = 0.15
_WIDEST_WARP = 1.3


def store_noises(folder: Path, noises: Sequence[Noise]) -> tuple[Path, ...]:
    """Workers map these files into memory, and read only the excerpts that they draw."""
    files = tuple(folder / f"noise{number}.npy" for number in range(len(noises)))
    for file, noise in zip(files, noises, strict=True):
        np.save(content := io.BytesIO(), noise.samples)  # NumPy would not say why a write failed
        write_atomically(file, content.getvalue())
    return files


class NoiseSource:
    def __init__(
        self, files: Sequence[Path], speech: Floats, *, talk: Floats | None = None, wild: bool = False
    ) -> None:
        """Babble is made of `speech`, or of other `talk`. `wild` adds kinds and warps, so none is learnt by heart."""
        self._wild, self._talk = wild, talk
        self._recorded = [np.load(file, mmap_mode="r") for file in files]
        self._speech = speech

    def draw(self, length: int, rng: np.random.Generator, babble_share: float = BABBLE_SHARE) -> Floats:
        """Wild noise is babble this much more often."""
        noise = self._draw_one(length, rng, babble_share)
        if rng.random() < _DOUBLED_SHARE:
            second = at_power(self._draw_one(length, rng, babble_share), db_to_power(rng.uniform(-10, 0)))
            noise = at_power(noise, 1) + second
        if self._wild and rng.random() < _DISTANT_SHARE:
            noise = from_afar(noise, rng)
        return synthetic_noise.modulated(noise, rng) if rng.random() < _MODULATED_SHARE else noise

    def _draw_one(self, length: int, rng: np.random.Generator, babble_share: float) -> Floats:
        chance = rng.random() if self._wild else 1
        if chance < _TICKING_SHARE:
            return synthetic_noise.ticking(length, rng)
        if chance < _TICKING_SHARE + babble_share:
            noise = self._babble(length, rng)
        elif self._recorded and rng.random() < _RECORDED_SHARE:
            noise = self.excerpt(length, rng)
        elif (kind := rng.integers(3)) < 2:
            return (synthetic_noise.hiss, synthetic_noise.clatter)[kind](length, rng)
        else:
            noise = self._babble(length, rng)
        if rng.random() < _RECOLOURED_SHARE:
            return synthetic_noise.coloured(noise, _RECOLOURING_DB, rng.normal(0, 2 * _RECOLOURING_DB), rng)
        return noise

    def _babble(self, length: int, rng: np.random.Generator) -> Floats:
        """Other talk runs forwards, as a real crowd's does. The model's words must not, or they would become noise."""
        if self._talk is not None and rng.random() < _FORWARD_BABBLE_SHARE:
            crowd = synthetic_noise.babble(self._talk, length, rng)
        else:
            crowd = synthetic_noise.babble(self._speech, length, rng)[::-1]
        return from_afar(crowd, rng) if rng.random() < _DISTANT_BABBLE_SHARE else crowd

    def excerpt(self, length: int, rng: np.random.Generator) -> Floats:
        """Return a part of a recorded noise."""
        source = self._recorded[int(rng.integers(len(self._recorded)))]
        start = int(rng.integers(len(source)))
        if not self._wild:
            return np.asarray(looped(source, start, length))
        speed = _WIDEST_WARP ** rng.uniform(-1, 1)
        excerpt = soxr.resample(np.asarray(looped(source, start, int(length * speed) + 4)), speed, 1, "QQ")
        return np.asarray(excerpt[:length][:: rng.choice([1, -1])])
