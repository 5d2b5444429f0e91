"""The speech gate divides a stream into runs with and without speech, for models that hear words in mere noise."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dinsift.decoding.vad import NetDetector
from dinsift.features.mel import PowerObserver
from dinsift.units import HOP, Floats, seconds_to_frames

# A miss costs words, and a false alarm still has to get past the model and its rejection.
_SPEECH_PROBABILITY = 0.25
_LEAD = seconds_to_frames(0.4)  # in noise, the detector misses the faint ends of words
_TAIL = seconds_to_frames(0.4)
# Until the detector has heard a pause it cannot know the noise, so the gate starts open.
_WARM_UP = seconds_to_frames(1)


class SpeechRun(NamedTuple):
    """The positions are frames from the start of the stream."""

    start: int
    end: int
    is_speech: bool
    is_over: bool
    """If not, the next run continues this one."""


class Gated(NamedTuple):
    runs: list[SpeechRun]
    """These are the runs that have become certain. They leave no gaps."""
    probabilities: Floats
    """These are the detector's, for its next frames."""


class SpeechGate:
    """It decides frame by frame, so the size of the caller's blocks changes nothing."""

    def __init__(self, on_powers: PowerObserver | None = None) -> None:
        self._detector = NetDetector(on_powers)
        self._position = self._given = 0
        self._closes_at: int | None = _WARM_UP
        self._samples: Floats = np.zeros(0, np.float32)
        self._first_frame = 0

    def push(self, samples: Floats, *, last: bool) -> Gated:
        """Take samples at the mixing rate."""
        self._samples = np.concatenate([self._samples[(self._given - self._first_frame) * HOP :], samples])
        self._first_frame, probabilities = self._given, self._detector(samples, last)
        return Gated(list(self._runs(probabilities, last)), probabilities)

    def samples(self, run: SpeechRun) -> Floats:
        """Return the audio of a run that the latest `push` gave."""
        return self._samples[(run.start - self._first_frame) * HOP : (run.end - self._first_frame) * HOP]

    def _runs(self, probabilities: Floats, last: bool) -> Iterator[SpeechRun]:
        for is_speech in (probabilities > _SPEECH_PROBABILITY).tolist():
            if is_speech:
                yield from self._idle_until(self._position - _LEAD)
                self._closes_at = max(self._position + _TAIL, self._closes_at or 0)
            self._position += 1
            if self._position == self._closes_at:
                yield self._run(self._position, is_speech=True, is_over=True)
                self._closes_at = None
        yield from self._idle_until(self._position if last else self._position - _LEAD)
        if self._closes_at is not None:
            yield self._run(self._position, is_speech=True, is_over=last)

    def _idle_until(self, frame: int) -> Iterator[SpeechRun]:
        if self._closes_at is None and frame > self._given:
            yield self._run(frame, is_speech=False, is_over=True)

    def _run(self, end: int, *, is_speech: bool, is_over: bool) -> SpeechRun:
        start, self._given = self._given, end
        return SpeechRun(start, end, is_speech, is_over)
