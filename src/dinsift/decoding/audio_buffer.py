"""The audio buffer holds the latest samples of a stream, and the power of each frame."""

import numpy as np

from dinsift.units import FRAMES_PER_SECOND, Floats


class AudioBuffer:
    """Positions are frames from the start of the stream."""

    def __init__(self, sample_rate: float) -> None:
        self._rate = sample_rate
        self._pieces: list[Floats] = [np.zeros(0, np.float32)]
        self._powers: Floats = np.zeros((0, 1), np.float32)
        self._first_sample = self._first_power = self.length = 0

    @property
    def frames(self) -> int:
        return int(self.length * FRAMES_PER_SECOND / self._rate)

    def append(self, samples: Floats) -> None:
        self._pieces.append(samples.copy())  # a microphone's driver fills the same buffer again
        self.length += len(samples)

    def sample_at(self, frame: int) -> int:
        return int(frame * self._rate / FRAMES_PER_SECOND)

    def samples(self, start: int, stop: int) -> Floats:
        """Return the audio from one sample up to another."""
        if len(self._pieces) > 1:
            self._pieces = [np.concatenate(self._pieces)]
        assert start >= self._first_sample
        return self._pieces[0][start - self._first_sample : stop - self._first_sample]

    def powers(self, start: int, stop: int) -> Floats:
        """Return them as a column."""
        known = self._first_power + len(self._powers)
        if known < min(stop, self.frames):
            starts = (np.arange(known, self.frames) * self._rate / FRAMES_PER_SECOND).astype(int)
            sound = self.samples(starts[0], self.length)
            frames = sound[starts[:, None] - starts[0] + np.arange(self.sample_at(1))]
            self._powers = np.concatenate([self._powers, frames.var(axis=1, keepdims=True)])
        return self._powers[max(start - self._first_power, 0) : max(stop - self._first_power, 0)]

    def forget(self, sound_before: int, powers_before: int) -> None:
        """`sound_before` is a sample, and `powers_before` a frame."""
        if sound_before > self._first_sample:
            self.powers(0, self.frames)  # while their sound is still there
            self._pieces, self._first_sample = [self.samples(sound_before, self.length)], sound_before
        powers_before = min(powers_before, self._first_power + len(self._powers))
        if powers_before > self._first_power:
            self._powers, self._first_power = self._powers[powers_before - self._first_power :], powers_before
