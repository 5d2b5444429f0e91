"""Talk and hesitations in many synthetic voices come with dinsift, so that every model meets other speech."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from dinsift.audio.files import read_audio
from dinsift.audio.vad import speech_power
from dinsift.data.shards import SPEECH_POWER
from dinsift.units import HOP, MIXING_RATE, Floats, seconds_to_frames

_BUNDLED = Path(__file__).parents[1] / "bundled"


class Pack(NamedTuple):
    """A pack is one file with a slot of equal length for each sound. `scripts/other_speech.py` makes them."""

    file: Path
    slot_frames: int


TALK = Pack(_BUNDLED / "talk.opus", seconds_to_frames(4))
HESITATIONS = Pack(_BUNDLED / "hesitations.opus", seconds_to_frames(1))


@cache
def sounds_of(pack: Pack) -> tuple[Floats, ...]:
    slots = read_audio(pack.file, MIXING_RATE).reshape(-1, pack.slot_frames * HOP)
    return tuple(each * (SPEECH_POWER / speech_power(each)) ** 0.5 for each in slots)
