"""Each frame gives evidence on whether the lips can be trusted.

There are three readings of it: by the sound alone, by the lips alone, and by both. Lips that belong to the voice lead
to states that the sound likes nearly as well as its own. No measure depends on the scale of a model's scores, so one
logistic regression serves all models. `scripts/lip_evidence.py` fits it.
"""

from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from dinsift.decoding.hmm.forward import ForwardFilter
from dinsift.decoding.hmm.model import HmmModel
from dinsift.decoding.hmm.states import FIRST_WORD_STATE
from dinsift.features.frontend import Features, muted
from dinsift.features.lips import SPEED_REACH, lip_speeds
from dinsift.features.moving import moving_mean, moving_minimum
from dinsift.features.sliding import Sliding
from dinsift.features.synchroniser import FrameSynchroniser
from dinsift.units import FRAMES_PER_SECOND, Floats, seconds_to_frames

# These are log odds for a second of each measure.
WEIGHTS = {
    "moving": 1.5,
    "unfamiliar": -11.8,
    "word by sound": 2.6,
    "word by lips": 0.8,
    "word by both": -3.5,
    "sound's fit to sound": -3.0,
    "sound's fit to lips": 0.8,
    "sound's fit to both": 1.8,
    "lips' fit to lips": -0.9,
    "overlap of sound and lips": 0.8,
    "overlap of sound and both": 4.4,
    "overlap of lips and both": 3.3,
}

_FRAMES_A_SCALE = 4  # the search's scale is for whole words, which is too flat for a frame
# In units of `lip_speeds`, speech peaks at 0.3, a resting face at 0.03, and a codec's noise on one picture at 0.01.
_SPEAKING_SPEED = 0.1
_RESTING_SPEED = 0.05
_FROZEN_SPEED = 0.018
_RECENT_REACH = seconds_to_frames(0.25)
_FROZEN_REACH = seconds_to_frames(0.5)
_FAMILIAR = 0.95
_MOST_UNFAMILIAR = 0.5


class LipEvidence(NamedTuple):
    """Each has a row for each frame."""

    measures: Floats
    """They are those that `WEIGHTS` names. All are zero where the lips rest, or either input is missing."""
    words: Floats
    """This is the probability of a word in each reading."""
    is_seen: Floats
    is_heard: Floats
    is_frozen: Floats

    @property
    def log_odds(self) -> Floats:
        return np.asarray(self.measures @ np.array([*WEIGHTS.values()]) / FRAMES_PER_SECOND)

    @property
    def unfamiliarity(self) -> Floats:
        return self.measures[:, 1]

    @property
    def motion(self) -> Floats:
        return self.measures[:, 0]


class LipEvidenceStream:
    def __init__(self, model: HmmModel) -> None:
        assert model.eigenlips is not None
        self._lips_alone, self._temperature = model.scorer.start(), model.search.scale / _FRAMES_A_SCALE
        self._speeds = Sliding(_speeds, behind=2 * _FROZEN_REACH + SPEED_REACH, ahead=SPEED_REACH)
        familiarity = partial(_familiarity, usual_share=model.eigenlips.face.share)
        self._familiarity = Sliding(familiarity, behind=2 * _RECENT_REACH, ahead=0)
        self._filter, self._synchroniser = ForwardFilter(model.states, 3), FrameSynchroniser()

    def push(self, by_sound: Floats, by_both: Floats, features: Features, *, last: bool) -> LipEvidence:
        ready = self._synchroniser.push(
            {
                "sound": by_sound,
                "lips": self._lips_alone.push(muted(features), last=last),
                "both": by_both,
                "seen": features["seen"][:, 0] > 0,
                "heard": features["heard"][:, 0] > 0,
                "speeds": self._speeds.push(features["lips"], last=last),
                "familiarity": self._familiarity.push(features["movement"], last=last),
            }
        )
        scores = np.stack([ready[name] for name in ("sound", "lips", "both")], axis=1)
        readings = self._filter.push(scores / np.float32(self._temperature))[:, :, FIRST_WORD_STATE:]
        speed, recent_speed, peak_speed = ready["speeds"].T
        motion = np.minimum(speed / _SPEAKING_SPEED, 1) * (speed > _RESTING_SPEED)
        words, roots = readings.sum(axis=2), np.sqrt(readings)
        measures = [
            motion,
            motion * np.clip(_FAMILIAR - ready["familiarity"][:, 0], 0, _MOST_UNFAMILIAR),
            # Behind the speech gate the sound has no opinion, for or against.
            words * np.ptp(ready["sound"][:, FIRST_WORD_STATE:], axis=1, keepdims=True).astype(bool),
            (readings * _standardised(ready["sound"])[:, None]).sum(axis=2),
            (readings[:, 1] * _standardised(ready["lips"])).sum(axis=1),
            *((roots[:, one] * roots[:, other]).sum(axis=1) for one, other in combinations(range(3), 2)),
        ]
        counts = (recent_speed > _RESTING_SPEED) * ready["seen"] * ready["heard"]
        return LipEvidence(
            np.column_stack(measures) * counts[:, None],
            words,
            ready["seen"],
            ready["heard"],
            peak_speed < _FROZEN_SPEED,
        )


def _speeds(lips: Floats) -> Floats:
    """Return the mouth's speed, and its peaks over two spans of the past."""
    speeds = lip_speeds(lips)
    return np.hstack(
        [speeds, *(-moving_minimum(-speeds, reach, ahead=0) for reach in (_RECENT_REACH, _FROZEN_REACH))]
    )


def _familiarity(movement: Floats, usual_share: float) -> Floats:
    explained, total = np.hsplit(moving_mean(movement, _RECENT_REACH, ahead=0), 2)
    return np.asarray(explained / (total + 1e-9) / usual_share)


def _standardised(scores: Floats) -> Floats:
    words = scores[:, FIRST_WORD_STATE:]
    return np.asarray((words - words.mean(axis=1, keepdims=True)) / (words.std(axis=1, keepdims=True) + 1e-3))
