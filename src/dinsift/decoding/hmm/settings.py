"""These are the search's beam and penalties. Penalties are in the scorer's own log units."""

import math
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, replace
from statistics import fmean

from dinsift.arguments import checked_fields
from dinsift.errors import SettingsError

_SHORT_WORD_STATES = 12.5
_UNSCALED = ("background_share", "uses_vad", "guards_lips")


@checked_fields
@dataclass(frozen=True)
class SearchSettings:
    beam: float = 300.0
    """Paths this far behind the best are dropped."""
    word_penalty: float = 16.0
    """This is the cost of each word. More gives fewer insertions and more deletions."""
    pause_penalty: float = 40.0
    """This is the cost of each pause.

    A word out of nowhere cuts a pause in two, so it costs more than one in a string.
    """
    quiet_bonus: float = 0.0
    """This is the reward for each frame of silence.

    Among so many word states, one always fits noise a little better.
    """
    filler_penalty: float | None = 12.0
    """This is the cost of each sound that is no word. With `None`, only silence lies between words."""
    filler_frame_penalty: float = 0.0
    """This is the cost of each frame of such a sound.

    Where negatives come from far more speakers than words do, the filler would take an unusual voice's words.
    """
    scale: float = 15.0
    """This is the difference in score that counts as odds of e to one, for grammar weights and for confidence.

    Neighbouring frames are far from independent, so scores overstate the evidence by about this much.
    """
    background_share: float = 0.4
    """Words that stand apart, with less than this share of the utterance's clearest word's margin, are noise."""
    uses_vad: bool = True
    """If so, only what the voice activity detector finds is scored, and all else is silence."""
    guards_lips: bool = True
    """If so, lips count only while the model knows the face and they move with the sound."""

    @classmethod
    def for_words(cls, lengths: Sequence[int]) -> SearchSettings:
        """Noise passes for a short word easily, and for a long one hardly ever. `lengths` are in states."""
        return cls(quiet_bonus=round(min((_SHORT_WORD_STATES / fmean(lengths)) ** 3, 1), 2))

    def plus(self, other: SearchSettings, weight: float) -> SearchSettings:
        """Return the settings for the sum of this scorer's scores and `weight` times another's."""
        numbers = (name for name in asdict(self) if name not in _UNSCALED)
        return replace(
            self, **{name: round(getattr(self, name) + weight * getattr(other, name), 3) for name in numbers}
        )

    def __post_init__(self) -> None:
        if not all(value is None or math.isfinite(value) for value in astuple(self)):
            raise SettingsError("search settings must be finite numbers")
        if self.beam <= 0 or self.scale <= 0:
            raise SettingsError("the beam and the scale must be above zero")
        if not 0 <= self.background_share <= 1:
            raise SettingsError("background_share must be from 0 to 1")
