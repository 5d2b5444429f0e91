"""A recording session is the dialogue of `dinsift record`."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dinsift.audio.files import encode_audio
from dinsift.audio.microphone import open_microphone
from dinsift.audio.resampling import Resampler
from dinsift.audio.samples import Downmixer
from dinsift.cli.console import tell
from dinsift.cli.terminal import Keyboard, level_meter
from dinsift.data.workspace.folder import Workspace
from dinsift.data.workspace.take_detection import LONGEST_SECONDS, detect_take
from dinsift.data.workspace.takes import take_fault
from dinsift.errors import AudioError
from dinsift.units import MIXING_RATE, Floats, Seconds

_NOISE_SECONDS = 10
_LEVEL_SECONDS = 1.5
_SETTLING_SECONDS = 0.3
_MARGIN_BLOCKS = 4
_TRIES = 3


@dataclass
class RecordingSession:
    workspace: Workspace
    speaker: str
    read: Callable[[], Floats]
    keyboard: Keyboard | None

    def record_all(self, prompts: Sequence[str]) -> None:
        known = bool(self.workspace.noises())
        seconds = _LEVEL_SECONDS if known else _NOISE_SECONDS
        tell(f"Say nothing for {seconds:g} s, while the room is heard.")
        self._for(_SETTLING_SECONDS)
        if not np.ptp(room := self._for(seconds)):
            raise AudioError(
                "the microphone gives only zeros; is it muted, or is this program not allowed to use it?"
            )
        if not known:
            self.workspace.add_noise(encode_audio(room, MIXING_RATE, "wav"), ".wav")
        for number, prompt in enumerate(prompts, start=1):
            if not any(self._record(f"{number}/{len(prompts)}", prompt, room) for _ in range(_TRIES)):
                tell("  Leaving this one for later.")

    def _record(self, place: str, prompt: str, room: Floats) -> Path | None:
        tell(f"{place}  {'Press Enter, say this, and press it again' if self.keyboard else 'Say'}:  {prompt}")
        sound = self._between_presses(self.keyboard) if self.keyboard else detect_take(self.read, room)
        if fault := take_fault(sound, room):
            tell(f"  Not kept: {fault}.")
            return None
        return self.workspace.add_take(encode_audio(sound, MIXING_RATE, "wav"), ".wav", prompt, self.speaker)

    def _for(self, seconds: Seconds) -> Floats:
        blocks = [self.read()]
        while sum(map(len, blocks)) < seconds * MIXING_RATE:
            blocks.append(self.read())
        return np.concatenate(blocks)

    def _between_presses(self, keyboard: Keyboard) -> Floats:
        """Record a little more at both ends, as people press and speak at once."""
        before: deque[Floats] = deque(maxlen=_MARGIN_BLOCKS)
        while keyboard.line() is None:
            before.append(self.read())
        blocks = list(before)
        while keyboard.line() is None:
            if sum(map(len, blocks)) < LONGEST_SECONDS * MIXING_RATE:
                blocks.append(self.read())
            else:
                self.read()
        return np.concatenate([*blocks, *(self.read() for _ in range(_MARGIN_BLOCKS))])


@contextmanager
def open_session(
    workspace: Workspace, speaker: str, device: str | None, push_to_talk: bool
) -> Iterator[RecordingSession]:
    with open_microphone(device) as microphone, level_meter() as show:
        downmixer, resampler = Downmixer(), Resampler(microphone.sample_rate, MIXING_RATE)

        def read() -> Floats:
            show(block := microphone.read(), "")
            # Averaged with a dead channel, a clipped one would not look it.
            gain = block.shape[1] / max(np.count_nonzero(np.ptp(block, axis=0) > np.ptp(block) / 30), 1)
            return resampler.push(downmixer.push(block * gain), last=False)

        yield RecordingSession(workspace, speaker, read, Keyboard() if push_to_talk else None)
