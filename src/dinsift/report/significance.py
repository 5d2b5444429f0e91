"""Bootstrap intervals and permutation tests show how far a figure could move with other speakers.

One speaker's errors go together, so speakers are the units.
"""

from functools import lru_cache

import numpy as np

from dinsift.seeds import generator
from dinsift.units import Floats

_DRAWS = 2000
_MOST_EXACT_UNITS = 11


def rate_interval(errors: Floats, words: Floats) -> tuple[float, float]:
    """Return the middle 95% of the error rates of test sets whose units are drawn again, with replacement."""
    times = _resamplings(len(words))
    least, most = np.quantile((times @ errors) / (times @ words), [0.025, 0.975]).tolist()
    return least, most


def paired_p_value(differences: Floats) -> float:
    """Return how often as large a total would come about if each unit were as likely to favour either system."""
    return float(np.mean(np.abs(_signs(len(differences)) @ differences) >= abs(differences.sum())))


@lru_cache(8)
def _resamplings(units: int) -> Floats:
    return generator(0, "bootstrap").multinomial(units, np.full(units, 1 / units), _DRAWS).astype(float)


@lru_cache(8)
def _signs(units: int) -> Floats:
    """Return all patterns of signs, or a sample that starts with the true one."""
    if units <= _MOST_EXACT_UNITS:
        return 1.0 - 2 * (np.arange(2**units)[:, None] >> np.arange(units) & 1)
    return np.vstack([np.ones(units), generator(0, "signs").choice([-1.0, 1.0], (_DRAWS - 1, units))])
