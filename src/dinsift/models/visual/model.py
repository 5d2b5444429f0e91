"""Sound and lips are scored together, and either alone wherever the other is missing."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from dinsift.decoding.hmm.scorer import RestorePart, Scorer, Stored
from dinsift.decoding.hmm.states import FIRST_WORD_STATE, SHORT_PAUSE
from dinsift.features.frontend import Features
from dinsift.features.lips import motion_stream
from dinsift.features.mel import LEAST_POWER
from dinsift.features.synchroniser import FrameSynchroniser
from dinsift.models.fusion import fuse
from dinsift.models.visual import reliability
from dinsift.units import Floats

SOUND = "sound"
LIPS = "lips"
_STILL_PENALTY = 10


@dataclass(frozen=True, eq=False)
class AudioVisual(Scorer):
    kind: ClassVar[str] = "audio-visual"

    parts: Mapping[str, Scorer]
    """They are `sound`, `lips`, and then any that read both. None may look ahead."""
    gate: Floats
    """This `(reliabilities, parts)` matrix gives the parts' weights. With one row, they are fixed."""
    least_motion: float = 0
    """Where the lips move less than this, no word is being said."""
    online: bool = False
    """This is the `online_context` that the gate was learnt with."""

    def __post_init__(self) -> None:
        count = len(self.parts)
        if list(self.parts)[:2] != [SOUND, LIPS] or any(
            part.state_count != self.state_count or part.lookahead_frames for part in self.parts.values()
        ):
            raise ValueError("the parts must start with sound and lips, and share their states")
        if (
            self.gate.shape not in ((1, count), (reliability.feature_count(count), count))
            or not np.isfinite(self.gate).all()
        ):
            raise ValueError("each part needs a weight")

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(["mel", "seen", *(name for part in self.parts.values() for name in part.features)])
        )

    @property
    def lookahead_frames(self) -> int:
        return reliability.sureness_stream(online=self.online).ahead

    @property
    def state_count(self) -> int:
        return self.parts[SOUND].state_count

    def start(self) -> _AudioVisualStream:
        return _AudioVisualStream(self)

    def score_parts(self, features: Features) -> dict[str, Floats]:
        """The features must be in step. A part scores zero wherever it can have no weight."""
        seen, heard = features["seen"] > 0, features["mel"].max(axis=1, keepdims=True) > LEAST_POWER
        alone, scores = {SOUND: ~seen, LIPS: seen & ~heard}, {}
        for (name, part), weighs in zip(self.parts.items(), np.abs(self.gate).sum(axis=0) > 0, strict=True):
            counts = alone.get(name, False) | (weighs & seen & heard)
            own = (
                part.start().push(features, last=True)
                if counts.any()
                else np.zeros(self.state_count, np.float32)
            )
            scores[name] = counts * own
        return scores

    def describe(self) -> str:
        weights = [f"weight {each:g}" if len(self.gate) == 1 else "a varying weight" for each in self.gate[0]]
        return "; ".join(
            f"{name} at {weight}: {part.describe()}"
            for (name, part), weight in zip(self.parts.items(), weights, strict=True)
        )

    def store(self) -> Stored:
        parts = {name: part.store() for name, part in self.parts.items()}
        settings = {"least_motion": self.least_motion, "online": self.online}
        return Stored(self.kind, {"gate": self.gate}, settings, parts)

    @classmethod
    def restore(cls, stored: Stored, restore_part: RestorePart) -> Self:
        parts = {name: restore_part(part) for name, part in stored.parts.items()}
        motion, online = stored.settings["least_motion"], stored.settings.get("online", False)
        return cls(parts, stored.arrays["gate"], float(motion), bool(online))


class _AudioVisualStream:
    """The SNRs and the motion are measured while the cepstra are still awaited."""

    def __init__(self, scorer: AudioVisual) -> None:
        self._scorer, online = scorer, scorer.online
        self._snrs, self._motion = reliability.snr_stream(online=online), motion_stream(online=online)
        self._sureness = reliability.sureness_stream(online=online)
        self._inputs, self._outputs = FrameSynchroniser(), FrameSynchroniser()

    def push(self, features: Features, *, last: bool) -> Floats:
        scorer = self._scorer
        inputs = self._inputs.push({name: features[name] for name in scorer.features})
        scores = scorer.score_parts(inputs)
        measures = {
            "snrs": self._snrs.push(features["mel"], last=last),
            "motion": self._motion.push(features["lips"], last=last),
            "sureness": self._sureness.push(reliability.best_posteriors([*scores.values()]), last=last),
        }
        ready = self._outputs.push(
            measures
            | {f"by {name}": own for name, own in scores.items()}
            | {"mel": inputs["mel"], "seen": inputs["seen"]}
        )
        reliabilities = reliability.reliabilities(ready["snrs"], ready["sureness"])
        weights = reliability.frame_weights(scorer.gate, reliabilities, ready)
        fused = fuse([ready[f"by {name}"] for name in scores], weights)
        still = ((ready["seen"] > 0) & (ready["motion"] < scorer.least_motion))[:, 0]
        ceiling = fused[still, SHORT_PAUSE.start, None] - _STILL_PENALTY
        fused[still, FIRST_WORD_STATE:] = np.minimum(fused[still, FIRST_WORD_STATE:], ceiling)
        return fused


STORED = [AudioVisual]
