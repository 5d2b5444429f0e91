"""Stream fusion takes the product of several scorers' likelihoods, each raised to its weight."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from dinsift.cache import Cache
from dinsift.decoding.hmm.model import HmmModel
from dinsift.decoding.hmm.scorer import RestorePart, Scorer, Stored
from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.decoding.hmm.states import FILLER
from dinsift.features.frontend import Features
from dinsift.features.synchroniser import FrameSynchroniser
from dinsift.units import Floats

# On other people's letters and digits, these end the network's veto, and keep most of its gain on its own voice.
_NARROW_RANGE = 4
_LEAST_WEIGHT_BESIDE_NARROW = 0.45
_NARROW_CAUTION = -0.3  # bounded scores single out their own best states, and so fit even the right lips less


def fuse(scores: Iterable[Floats], weights: Iterable[float | Floats]) -> Floats:
    """Return the weighted sum of `(frames, states)` log scores. A weight is a number, or `(frames, 1)`."""
    return np.asarray(sum(np.float32(weight) * own for own, weight in zip(scores, weights, strict=True)))


@dataclass(frozen=True, eq=False)
class Fusion(Scorer):
    kind: ClassVar[str] = "fusion"

    parts: Mapping[str, Scorer]
    weights: Mapping[str, float]
    narrow: str | None = None
    """This part knows few voices, and is sure and wrong on others. Only a known face vouches for the voice.

    Where no lips are seen, its say is therefore bounded, and the other parts weigh more.
    """

    def __post_init__(self) -> None:
        if len({part.state_count for part in self.parts.values()}) != 1:
            raise ValueError("the parts must share their states")
        if self.weights.keys() != self.parts.keys() or not all(map(math.isfinite, self.weights.values())):
            raise ValueError("each part needs a weight")
        if self.narrow is not None and not (self.narrow in self.parts and "seen" in self.features):
            raise ValueError("the narrow part is impossible")

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for part in self.parts.values() for name in part.features))

    @property
    def lookahead_frames(self) -> int:
        return max(part.lookahead_frames for part in self.parts.values())

    @property
    def state_count(self) -> int:
        return next(iter(self.parts.values())).state_count

    @property
    def lip_caution(self) -> float:
        return _NARROW_CAUTION if self.narrow else super().lip_caution

    def start(self) -> _FusionStream:
        return _FusionStream(self)

    def leaves(self) -> list[Scorer]:
        return [leaf for part in self.parts.values() for leaf in part.leaves()]

    def map_leaves(self, change: Callable[[Scorer], Scorer]) -> Self:
        return replace(self, parts={name: part.map_leaves(change) for name, part in self.parts.items()})

    def score_once(self, features: Features, known: dict[object, Floats], cache: Cache) -> Floats:
        scores = {name: part.score_once(features, known, cache) for name, part in self.parts.items()}
        return self.combine(scores | self.conditions(features))

    def conditions(self, features: Features) -> dict[str, Floats]:
        """Return the features that `combine` needs beside the parts' scores."""
        return {"seen": features["seen"]} if self.narrow else {}

    def combine(self, blocks: Mapping[str, Floats]) -> Floats:
        scores = {name: blocks[name] for name in self.parts}
        fused = fuse(scores.values(), [self.weights[name] for name in scores])
        if not self.narrow or blocks["seen"].all():
            return fused
        narrow = scores.pop(self.narrow)
        bounded = np.maximum(narrow - narrow.max(axis=1, keepdims=True), -_NARROW_RANGE)
        bounded[:, FILLER] = -_NARROW_RANGE  # which is what it takes another voice for
        others = fuse(
            scores.values(), [max(self.weights[name], _LEAST_WEIGHT_BESIDE_NARROW) for name in scores]
        )
        return np.where(blocks["seen"] > 0, fused, bounded + others)

    def describe(self) -> str:
        return "; ".join(
            f"{name} at weight {self.weights[name]:g}: {part.describe()}" for name, part in self.parts.items()
        )

    def store(self) -> Stored:
        parts = {name: part.store() for name, part in self.parts.items()}
        return Stored(self.kind, settings={"weights": dict(self.weights), "narrow": self.narrow}, parts=parts)

    @classmethod
    def restore(cls, stored: Stored, restore_part: RestorePart) -> Self:
        parts = {name: restore_part(part) for name, part in stored.parts.items()}
        return cls(parts, stored.settings["weights"], stored.settings.get("narrow"))


class _FusionStream:
    def __init__(self, fusion: Fusion) -> None:
        self._streams = {name: part.start() for name, part in fusion.parts.items()}
        self._fusion, self._synchroniser = fusion, FrameSynchroniser()

    def push(self, features: Features, *, last: bool) -> Floats:
        scores = {name: stream.push(features, last=last) for name, stream in self._streams.items()}
        return self._fusion.combine(self._synchroniser.push(scores | self._fusion.conditions(features)))


def with_partners_raised(model: HmmModel) -> HmmModel:
    """Give the parts of a fusion the `partner_weight` that another part asks for, and penalties in proportion."""
    if not isinstance(fusion := model.scorer, Fusion):
        return model
    least = max(part.partner_weight for part in fusion.parts.values())
    weights, search = dict(fusion.weights), model.search
    for name, part in fusion.parts.items():
        if not part.partner_weight and (more := least - weights[name]) > 0:
            weights[name] += more
            search = search.plus(SearchSettings.for_words(model.states.lengths), more)
    return replace(model, scorer=replace(fusion, weights=weights), search=search)


STORED = [Fusion]
