"""The noise folders are cut from public recordings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dinsift.audio.files import SOUND_SUFFIXES, read_audio
from dinsift.audio.mixing import at_power
from dinsift.data.downloads.lists import TALK_TEST, TALK_TRAIN
from dinsift.data.downloads.sources import FREESOUND_IDS, Sources
from dinsift.errors import CorpusError
from dinsift.seeds import generator
from dinsift.units import MIXING_RATE, Floats

_RECORDED = {
    **{name: ("freesound", f"{number}[._]*") for name, number in FREESOUND_IDS.items()},
    "restaurant": ("soundbible", "*"),
    "dishes": ("speech-commands", "doing_the_dishes.wav"),
    "bike": ("speech-commands", "exercise_bike.wav"),
    "tap": ("speech-commands", "running_tap.wav"),
    "laundry": ("arabic", "washing_machine.wav"),
    "boiler": ("arabic", "boiler.wav"),
    "sea": ("esc", "[12]-*-11.wav"),
    "helicopter": ("esc", "[12]-*-40.wav"),
    "chainsaw": ("esc", "[12]-*-41.wav"),
}
NOISES = ("babble", "white", *_RECORDED)
_SET_A = ("babble", "machinery", "car", "white")
_SET_B = ("street", "restaurant", "dishes", "laundry")
_TRAINING_SHARE = 0.6
_VOICES = 12
_LENGTH, _SET_B_LENGTH, _EXTRA_LENGTH = (seconds * MIXING_RATE for seconds in (100, 30, 60))
_POWER = 0.05**2


def noise_files(name: str, sources: Sources) -> dict[str, Floats]:
    """Set A has later parts of the training noises."""
    sound = at_power(_sound(name, sources)[:_LENGTH], _POWER)
    if name in _SET_A:
        early, late = np.split(sound, [round(_TRAINING_SHARE * len(sound))])
        return {f"noise/train/{name}.flac": early, f"noise/test-a/{name}.flac": late}
    if name in _SET_B:
        return {f"noise/test-b/{name}.flac": sound[:_SET_B_LENGTH]}
    return {f"noise/extra/{name}.flac": sound[:_EXTRA_LENGTH]}


def _sound(name: str, sources: Sources) -> Floats:
    if name == "white":
        return generator(0, name).standard_normal(_LENGTH, np.float32)
    if name == "babble":
        unused = sources.find("picovoice", "clean/*.wav")[TALK_TRAIN + TALK_TEST :]
        voices = (at_power(_joined(name, unused[first::_VOICES]), 1) for first in range(_VOICES))
        return np.asarray(sum(np.resize(voice, _LENGTH) for voice in voices))
    return _joined(
        name, [file for file in sources.find(*_RECORDED[name]) if file.suffix.lower() in SOUND_SUFFIXES]
    )


def _joined(name: str, files: Sequence[Path]) -> Floats:
    if not files:
        raise CorpusError(f"too few recordings were found to make the noise {name}")
    return np.concatenate([read_audio(file, MIXING_RATE) for file in files])
