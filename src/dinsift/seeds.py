"""Random numbers depend on where they are used, and not on what ran before or in which process."""

import zlib

import numpy as np

from dinsift.errors import SettingsError


def generator(seed: int, purpose: str, *place: int) -> np.random.Generator:
    if seed < 0:
        raise SettingsError(f"a seed must be 0 or more, not {seed}")
    return np.random.default_rng([seed, zlib.crc32(purpose.encode(errors="replace")), *place])
