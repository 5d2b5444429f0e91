"""The guard gives the lips one weight. At 1 a frame is scored with them, and at 0 just as if there were no video.

It is a CUSUM test. The log odds of trust add up between two bounds, and frames wait until the sum reaches one of them,
or the utterance ends. So the first word is judged by those after it, and a settled verdict delays nothing.
"""

from enum import IntEnum

import numpy as np

from dinsift.decoding.hmm.lip_evidence import LipEvidence, LipEvidenceStream
from dinsift.decoding.hmm.model import HmmModel
from dinsift.features.frontend import Features
from dinsift.features.synchroniser import FrameSynchroniser
from dinsift.units import FRAMES_PER_SECOND, Floats, Ints, seconds_to_frames

_FIRST_LOG_ODDS = 0.3
_BOUND = 4
_PAUSE = seconds_to_frames(0.25)
_LONGEST_WAIT = seconds_to_frames(4)
_UNKNOWN_FROM = 0.1  # of the mean unfamiliarity, which only names the reason
_MEMORY = 0.995  # a frame's share in that mean shrinks by this with each later one


class Verdict(IntEnum):
    TRUSTED = 0
    UNSEEN = 1
    FROZEN = 2
    UNKNOWN_FACE = 3
    OUT_OF_STEP = 4


class LipGuard:
    def __init__(self, model: HmmModel) -> None:
        self._evidence, self._test, self._synchroniser = (
            LipEvidenceStream(model),
            Cusum(model.scorer.lip_caution),
            FrameSynchroniser(),
        )
        self._is_on = model.search.guards_lips
        self.has_moved = False
        self.spoken_frames = np.zeros(len(Verdict), int)
        """For each verdict, so many frames had a word in their sound."""

    def push(
        self, by_sound: Floats, by_both: Floats, features: Features, *, last: bool
    ) -> tuple[Floats, Ints]:
        """Return the scores to search, and each frame's verdict."""
        evidence = self._evidence.push(by_sound, by_both, features, last=last)
        ready = self._synchroniser.push(
            {"sound": by_sound, "both": by_both, "verdicts": self._test.push(evidence, last=last)}
            | evidence._asdict()
        )
        is_on = self._is_on
        verdicts = np.select(
            [ready["is_seen"] == 0, ready["is_frozen"] & is_on, (ready["is_heard"] == 0) | (not is_on)],
            [Verdict.UNSEEN, Verdict.FROZEN, Verdict.TRUSTED],
            ready["verdicts"],
        )
        self.has_moved |= bool(evidence.motion.any())
        self.spoken_frames += np.bincount(verdicts[ready["words"][:, 0] > 0.5], minlength=len(Verdict))
        return np.where((verdicts == Verdict.TRUSTED)[:, None], ready["both"], ready["sound"]), verdicts


class Cusum:
    def __init__(self, caution: float) -> None:
        self._caution = caution / FRAMES_PER_SECOND
        self._waiting = self._pause = 0
        self._has_moved = False
        self._log_odds, self._motion, self._unfamiliarity = _FIRST_LOG_ODDS, 0.0, 0.0

    def push(self, evidence: LipEvidence, *, last: bool) -> Ints:
        """Return the verdicts on the frames that need wait no longer."""
        verdicts = []
        for t, log_odds in enumerate(evidence.log_odds.tolist()):
            self._waiting += 1
            self._log_odds = min(
                max(self._log_odds + log_odds - self._caution * evidence.motion[t], -_BOUND), _BOUND
            )
            self._motion = _MEMORY * self._motion + evidence.motion[t]
            self._unfamiliarity = _MEMORY * self._unfamiliarity + evidence.unfamiliarity[t]
            self._has_moved |= bool(evidence.motion[t])
            self._pause = 0 if self._is_spoken(evidence.words[t]) else self._pause + 1
            is_over = self._pause >= _PAUSE or self._waiting >= _LONGEST_WAIT or not evidence.is_seen[t]
            if is_over or abs(self._log_odds) == _BOUND:
                verdicts += self._release()
            if not evidence.is_seen[t]:  # the next face may be another
                self._log_odds, self._motion, self._unfamiliarity = _FIRST_LOG_ODDS, 0, 0
        return np.array(verdicts + (self._release() if last else []), int)

    def _is_spoken(self, words: Floats) -> bool:
        """Lips may say that an utterance has ended only once they have moved, and have earned some trust."""
        by_sound, _, by_both = words > 0.5
        return bool(by_both if self._log_odds > _BOUND / 2 and self._has_moved else by_sound or by_both)

    def _release(self) -> list[Verdict]:
        count, self._waiting, self._has_moved = self._waiting, 0, False
        if self._log_odds > 0:
            return [Verdict.TRUSTED] * count
        is_unknown = self._unfamiliarity > _UNKNOWN_FROM * self._motion
        return [Verdict.UNKNOWN_FACE if is_unknown else Verdict.OUT_OF_STEP] * count
