"""The level gate ignores voices that are much quieter than the user's."""

from collections import deque
from statistics import median_high

from dinsift.errors import SettingsError
from dinsift.units import db_to_power

_REMEMBERED = 5
_GATES_DB = (6, 60)


class UserLevel:
    """It is the median power of the last few accepted utterances, so one shout does not move it."""

    def __init__(self, gate_db: float) -> None:
        if not _GATES_DB[0] <= gate_db <= _GATES_DB[1]:
            raise SettingsError(f"the gate must be {_GATES_DB[0]} to {_GATES_DB[1]} dB, not {gate_db:g}")
        self.ratio = db_to_power(gate_db)
        self._levels: deque[float] = deque(maxlen=_REMEMBERED)

    @property
    def least(self) -> float:
        """A voice below this power is somebody else's."""
        return median_high(self._levels or [0]) / self.ratio

    def learn(self, level: float) -> None:
        self._levels.append(level)
