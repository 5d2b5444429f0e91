"""The level gate leaves only silence in the scores of frames that are much quieter than the user."""

import numpy as np

from dinsift.decoding.audio_buffer import AudioBuffer
from dinsift.decoding.hmm.endpointer import Segment
from dinsift.decoding.hmm.states import only_silence
from dinsift.decoding.user_level import UserLevel
from dinsift.features.moving import moving_mean, moving_minimum
from dinsift.units import Floats, seconds_to_frames

_CONTEXT = seconds_to_frames(1.5)
_SMOOTHING = seconds_to_frames(0.05)
_WORD_REACH = seconds_to_frames(0.3)
_AHEAD = _WORD_REACH + _SMOOTHING


class LevelGate:
    def __init__(self, sample_rate: float, gate_db: float) -> None:
        self._buffer, self._user = AudioBuffer(sample_rate), UserLevel(gate_db)

    @property
    def ready(self) -> int:
        """It has the sound that it needs for the frames before this one."""
        return self._buffer.frames - _AHEAD

    def accept(self, samples: Floats, oldest_frame: int) -> None:
        """No frame before `oldest_frame` will be asked about."""
        self._buffer.forget(self._buffer.sample_at(self._buffer.frames), oldest_frame - _CONTEXT)
        self._buffer.append(samples)

    def learn(self, start: int, stop: int) -> None:
        self._user.learn(self.level(start, stop))

    def level(self, start: int, stop: int) -> float:
        return float(self._voice(start, stop).max(initial=0))

    def masked(self, scores: Floats, start: int, level: float | None = None) -> Floats:
        """Only silence is left where nothing nearby comes close to `level`, which by default is the user's."""
        least = self._user.least if level is None else level / self._user.ratio
        is_quiet = self._voice(start, start + len(scores)) < least
        return np.where(is_quiet[:, None], only_silence(1, scores.shape[1]), scores)

    def without_quiet_words(self, segment: Segment) -> Floats:
        """Even before the user's level is known, the loudest voice of an utterance is taken to be theirs."""
        words, start = segment.free.best.words, segment.start
        levels = [self.level(start + word.start, start + word.end) for word in words]
        if not levels or min(levels) >= max(levels) / self._user.ratio:
            return segment.scores
        return self.masked(segment.scores, start, max(levels))

    def _voice(self, start: int, stop: int) -> Floats:
        """Return the most power above the noise near each frame."""
        before = len(self._buffer.powers(start - _CONTEXT, start))
        smooth = moving_mean(self._buffer.powers(start - _CONTEXT, stop + _AHEAD), _SMOOTHING)
        above = smooth - moving_minimum(smooth, (_CONTEXT - _AHEAD) // 2, ahead=0)
        return -moving_minimum(-above, _WORD_REACH)[before : before + stop - start, 0]
