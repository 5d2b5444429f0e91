"""The microphone is read through PortAudio."""

import logging
import queue
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any

from dinsift.errors import AudioError, needing_extra
from dinsift.units import Floats

try:
    with needing_extra("mic", "the microphone", AudioError):
        import sounddevice
except OSError as lack:
    raise AudioError("the microphone needs PortAudio; on Debian, run: apt install libportaudio2") from lack

_BLOCK_SECONDS = 0.05
_USUAL_RATES = (48_000, 44_100, 16_000, 32_000, 8000)
_MOST_WAITING_SECONDS = 60
_LONGEST_SILENCE_SECONDS = 5

_log = logging.getLogger(__name__)


@dataclass
class Microphone:
    sample_rate: int
    _blocks: queue.Queue[tuple[Floats, bool, float]]
    heard_at: float = 0
    """The block that was read last had come at this monotonic time."""

    def read(self) -> Floats:
        """Return the next 50 ms, as `(time, channels)`."""
        try:
            block, after_a_gap, self.heard_at = self._blocks.get(timeout=_LONGEST_SILENCE_SECONDS)
        except queue.Empty:
            raise AudioError("the microphone has stopped; was it unplugged?") from None
        if after_a_gap:
            _log.warning("some sound was lost, because this machine could not keep up")
        return block


def list_microphones() -> list[tuple[int, str, bool]]:
    """Return each one's number and name, and whether it is the default."""
    inputs = [each for each in sounddevice.query_devices() if each["max_input_channels"]]
    return [(each["index"], each["name"], each["index"] == sounddevice.default.device[0]) for each in inputs]


@contextmanager
def open_microphone(device: str | None) -> Iterator[Microphone]:
    """Its own rate is tried first. `device` is a number, or a part of a name."""
    blocks: queue.Queue[tuple[Floats, bool, float]] = queue.Queue(
        round(_MOST_WAITING_SECONDS / _BLOCK_SECONDS)
    )
    lost = False

    def keep(block: Floats, _count: int, _time: Any, status: Any) -> None:
        nonlocal lost
        if not (full := blocks.full()):
            blocks.put((block.copy(), lost or status.input_overflow, time.monotonic()))
        lost = full

    chosen = int(device) if device and device.isdecimal() else device
    try:
        stream, rate = _started(chosen, keep)
    except (sounddevice.PortAudioError, ValueError) as cause:
        which = f"the microphone {device}" if device else "a microphone"
        raise AudioError(f"cannot open {which} ({cause}); see  dinsift listen --list-devices") from cause
    try:
        yield Microphone(rate, blocks)
    finally:
        stream.close()


def _started(device: int | str | None, callback: Callable[..., None]) -> tuple[Any, int]:
    """A driver may refuse even the rate or the channels that it reports."""
    facts = sounddevice.query_devices(device, "input")
    rates = dict.fromkeys([round(facts["default_samplerate"]), *_USUAL_RATES])
    counts = dict.fromkeys([min(facts["max_input_channels"], 2), 1, facts["max_input_channels"]])
    refusals = []
    for rate, channels in product(rates, counts):
        try:
            stream = sounddevice.InputStream(
                rate, round(rate * _BLOCK_SECONDS), device, channels, "float32", callback=callback
            )
            stream.start()
        except sounddevice.PortAudioError as refusal:
            refusals.append(refusal)
        else:
            return stream, rate
    raise refusals[0]
