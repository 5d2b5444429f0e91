"""The end of a take is found by its energy, without a model of the words."""

from collections.abc import Callable

import numpy as np

from dinsift.audio.vad import active_frames
from dinsift.data.workspace.takes import rise
from dinsift.units import MIXING_RATE, Floats, db_to_power, frames_to_seconds, seconds_to_frames

LONGEST_SECONDS = 20
_PATIENCE_SECONDS = 8
_LEAD_SECONDS = 0.5
_RISE = db_to_power(9)
_RANGE_DB = 30
_SHORTEST_SPEECH = seconds_to_frames(0.12)
_CLOSING_PAUSE = seconds_to_frames(0.9)


def detect_take(read: Callable[[], Floats], room: Floats) -> Floats:
    """Record from a little before the audio rises above the `room`'s noise, until it has been back for a while."""
    sound = np.zeros(0, np.float32)
    while len(sound) < LONGEST_SECONDS * MIXING_RATE:
        sound = np.concatenate([sound, read(), read()])
        levels = rise(sound, room)
        loud = active_frames(levels, _RANGE_DB, _RISE)
        if len(loud) < _SHORTEST_SPEECH:
            if len(sound) > _PATIENCE_SECONDS * MIXING_RATE:
                return sound[:0]
        elif len(levels) - loud[-1] > _CLOSING_PAUSE:
            return sound[max(round((frames_to_seconds(int(loud[0])) - _LEAD_SECONDS) * MIXING_RATE), 0) :]
    return sound
