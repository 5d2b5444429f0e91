"""A function of a whole recording is turned into one that works block by block."""

from collections.abc import Callable

import numpy as np

from dinsift.units import Floats


class Sliding:
    """It gives what `function` would give on all frames at once, in bounded memory.

    Row `t` of its output may depend on the input from `t - behind` to `t + ahead`, and so comes `ahead` late.
    """

    def __init__(self, function: Callable[[Floats], Floats], *, behind: int, ahead: int) -> None:
        self._function, self._behind, self.ahead = function, behind, ahead
        self._held: Floats | None = None
        self._given = 0  # rows at the start of `_held` that are kept only as context

    def push(self, frames: Floats, *, last: bool) -> Floats:
        held = frames if self._held is None else np.concatenate([self._held, frames])
        start = self._given
        stop = len(held) if last else max(start, len(held) - self.ahead)
        dropped = max(0, stop - self._behind)
        self._held, self._given = held[dropped:], stop - dropped
        return self._function(held)[start:stop] if stop > start else self._function(held[:0])
