"""Words on the encoder's features are added to a model of any other kind, whose own scores stay as they are."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from dinsift.decoding.hmm.scorer import RestorePart, Scorer, Stored
from dinsift.decoding.hmm.states import FILLER, FIRST_WORD_STATE, SILENCE, only_silence
from dinsift.features.frontend import Features
from dinsift.features.synchroniser import FrameSynchroniser
from dinsift.models.encoder.prototypes import LEAST_LOG_POSTERIOR
from dinsift.units import Floats

# Both are log odds for a frame, in the new scorer's units. With less, new words take the old words' place.
_REACH = 3
_HANDICAP = 1


@dataclass(frozen=True, eq=False)
class Extension(Scorer):
    """To the old scorer a new word is other sound. So it gets that score, times its own likelihood ratio."""

    kind: ClassVar[str] = "extension"

    old: Scorer
    new: Scorer
    """It has silence and filler of its own, and then the added words."""
    weight: float
    """It brings the new scores to the scale of the old."""

    def __post_init__(self) -> None:
        if not 0 < self.weight < np.inf:
            raise ValueError("the weight of the added words is impossible")

    @property
    def features(self) -> tuple[str, ...]:
        return (*self.old.features, *self.new.features)

    @property
    def state_count(self) -> int:
        return self.old.state_count + self.new.state_count - FIRST_WORD_STATE

    @property
    def lookahead_frames(self) -> int:
        return max(self.old.lookahead_frames, self.new.lookahead_frames)

    def start(self) -> _ExtensionStream:
        return _ExtensionStream(self)

    def combine(self, old: Floats, new: Floats) -> Floats:
        ratios = new[:, FIRST_WORD_STATE:] - np.logaddexp(new[:, SILENCE.start, None], new[:, FILLER])
        return np.hstack([old, self._other_sound(old) + self.weight * ratios])

    def apart(self, scores: Floats) -> tuple[Floats, Floats]:
        old, added = np.hsplit(scores, [self.old.state_count])
        silence = old[:, SILENCE].max(axis=1, keepdims=True)
        speech_odds = (scores[:, FILLER.start :].max(axis=1, keepdims=True) - silence) / self.weight
        new = only_silence(*scores.shape)
        new[:, SILENCE] = np.maximum(-np.logaddexp(0, speech_odds), LEAST_LOG_POSTERIOR)
        new[:, FILLER] = np.maximum(-np.logaddexp(0, -speech_odds), LEAST_LOG_POSTERIOR)
        new[:, self.old.state_count :] = (added - self._other_sound(old)) / self.weight
        return old, new

    def _other_sound(self, old: Floats) -> Floats:
        """The old scorer takes some of a new word's sounds for those of its own words, so they cost only so much."""
        wordless, best = (each.max(axis=1, keepdims=True) for each in (old[:, :FIRST_WORD_STATE], old))
        return np.asarray(np.maximum(wordless, best - _REACH * self.weight) - _HANDICAP * self.weight)

    def leaves(self) -> list[Scorer]:
        return [*self.old.leaves(), self.new]

    def map_leaves(self, change: Callable[[Scorer], Scorer]) -> Self:
        return replace(self, old=self.old.map_leaves(change), new=change(self.new))

    def describe(self) -> str:
        return f"{self.old.describe()}; for the added words, {self.new.describe()}"

    def store(self) -> Stored:
        parts = {"old": self.old.store(), "new": self.new.store()}
        return Stored(self.kind, settings={"weight": self.weight}, parts=parts)

    @classmethod
    def restore(cls, stored: Stored, restore_part: RestorePart) -> Self:
        return cls(
            restore_part(stored.parts["old"]), restore_part(stored.parts["new"]), stored.settings["weight"]
        )


class _ExtensionStream:
    def __init__(self, extension: Extension) -> None:
        self._streams = {"old": extension.old.start(), "new": extension.new.start()}
        self._extension, self._synchroniser = extension, FrameSynchroniser()

    def push(self, features: Features, *, last: bool) -> Floats:
        scores = {name: stream.push(features, last=last) for name, stream in self._streams.items()}
        return self._extension.combine(**self._synchroniser.push(scores))
