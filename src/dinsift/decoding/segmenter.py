"""A voice activity detector (VAD) cuts a stream into segments, for decoders that take a whole utterance at once."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dinsift.audio.resampling import Resampler
from dinsift.decoding.audio_buffer import AudioBuffer
from dinsift.decoding.endpointing import EndpointRules
from dinsift.units import MIXING_RATE, Floats, seconds_to_frames

type Detector = Callable[[Floats, bool], Floats]
"""It takes the next samples and whether they are the last, and gives the probability of speech in the next frames."""

# A false alarm costs only some work, and a miss costs words. So speech, once begun, is slow to be given up.
_ONSET_PROBABILITY = 0.5
_GOING_ON_PROBABILITY = 0.2
_FEWEST_SPEECH_FRAMES = seconds_to_frames(0.08)
_LEAD = seconds_to_frames(0.4)  # in noise, the detector misses the faint ends of words
# Until the detector has heard a pause it cannot know the noise, so it is late for speech that starts at once.
_WARM_UP = seconds_to_frames(1)
_OPENING_POWER = 0.5
_TAIL = seconds_to_frames(0.3)
_IDLE_BLOCK = MIXING_RATE // 4  # samples; the detector costs much the same for a smaller block


class Segment(NamedTuple):
    """The positions are frames from the start of the stream."""

    start: int
    end: int


class Pause(NamedTuple):
    segment: Segment
    is_final: bool
    """If not, the segment goes on unless it is closed."""


class Segmenter:
    """It decides frame by frame, so the size of the caller's blocks changes nothing."""

    def __init__(self, sample_rate: float, detector: Detector, rules: EndpointRules) -> None:
        self._resampler, self._detector = Resampler(sample_rate, MIXING_RATE), detector
        self.buffer, self._rules, self.short_pause = AudioBuffer(MIXING_RATE), rules, rules.whole
        self._speech: list[int] = []
        self._position = self._earliest = 0
        self._unjudged: Floats = np.zeros(0, np.float32)

    @property
    def in_progress(self) -> Segment | None:
        if len(self._speech) < _FEWEST_SPEECH_FRAMES:
            return None
        end = min(self._speech[-1] + _TAIL, self._position, self.buffer.frames)
        return Segment(max(self._start(), self._earliest), end)

    @property
    def silence(self) -> int:
        """So many frames have passed since the segment's last speech."""
        return self._position - self._speech[-1] - 1 if self._speech else 0

    def samples(self, segment: Segment) -> Floats:
        return self.buffer.samples(self.buffer.sample_at(segment.start), self.buffer.sample_at(segment.end))

    def is_speech(self, segment: Segment) -> NDArray[np.bool_]:
        return np.isin(np.arange(*segment), self._speech)

    def push(self, samples: Floats, *, last: bool) -> Iterator[Pause]:
        self.buffer.append(samples := self._resampler.push(samples, last=last))
        self._unjudged = samples = np.concatenate([self._unjudged, samples])
        if not (self._speech or last) and len(samples) < _IDLE_BLOCK:
            return
        self._unjudged = samples[:0].copy()
        for probability in self._detector(samples, last).tolist():
            if probability > (_GOING_ON_PROBABILITY if self._speech else _ONSET_PROBABILITY):
                self._speech.append(self._position)
            self._position += 1
            if self._speech:
                length = self._position - self._speech[0]
                is_final = self.silence >= self._rules.hastened(self._rules.unfinished, length)
                if is_final or self.silence == self.short_pause:
                    yield from self._paused(is_final)
        if last:
            yield from self._paused(is_final=True)

    def close(self) -> None:
        """End the segment in progress."""
        if self.in_progress:
            self._earliest = self._speech[-1] + min(self.silence // 2, _TAIL)
        self._speech = []

    def forget(self, kept: int) -> None:
        """Drop the audio that no segment can need, but for the last `kept` frames."""
        onset = min([*self._speech[:1], self._position - kept])
        needed = 0 if onset < _WARM_UP else onset - _LEAD
        self.buffer.forget(self.buffer.sample_at(needed), needed)

    def _start(self) -> int:
        """The opening of the stream is kept if it is about as loud as the speech that was found."""
        start = max((onset := self._speech[0]) - _LEAD, 0)
        if not (start and onset < _WARM_UP):
            return start
        before, after = (
            self.samples(Segment(*each)).var() for each in ((0, onset), (onset, self._speech[-1]))
        )
        return 0 if before > _OPENING_POWER * after else start

    def _paused(self, is_final: bool) -> Iterator[Pause]:
        if segment := self.in_progress:
            yield Pause(segment, is_final)
        if is_final or not segment:
            self.close()
