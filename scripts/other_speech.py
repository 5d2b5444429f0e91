"""Synthesise the talk and the hesitations that every model learns to reject. The model card describes them."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from dinsift.audio.vad import word_frames
from dinsift.augment.other_speech import HESITATIONS, TALK
from dinsift.parallel import local_workers
from dinsift.seeds import generator
from dinsift.units import HOP, MIXING_RATE, Floats
from scripts import kokoro

_VOICES = 54
_WORDS = 11
_UNSTRESSED = ["ðə", "ə", "ɪn", "əv", "ɪz", "ænd", "wɪð", "ɪt", "wi", "bʌt"]
_HESITATIONS = ["ˈʌm", "ˈʌː", "ˈʌːm", "ˈɜː", "ˈɜːm", "ˈɑː", "hˈəm", "ˈəːm"]


def sounds(voices: Path, number: int) -> tuple[Floats, Floats]:
    """The words are made up, so that none is likely to be a user's command."""
    rng = generator(0, "other speech", number)
    say, _ = kokoro.voice(voices, number, rng)
    words = [
        rng.choice(_UNSTRESSED) if rng.random() < 0.25 else kokoro.made_up_word(rng) for _ in range(_WORDS)
    ]
    talk = "".join(word + rng.choice([" "] * 3 + [", "]) for word in words).strip(", ")
    return say(talk), say(_HESITATIONS[number % len(_HESITATIONS)], speed=0.8)


def in_slot(sound: Floats, frames: int) -> Floats:
    sound = sound[max(word_frames(sound)[0] - 5, 0) * HOP :][: frames * HOP]
    return np.pad(sound, (0, frames * HOP - len(sound))) * (0.5 / np.abs(sound).max())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voices", type=Path, help="the folder of Kokoro's voice files, such as af_bella.bin")
    with local_workers(None, _VOICES) as workers:
        made = list(workers.map(partial(sounds, parser.parse_args().voices), range(_VOICES)))
    for pack, own in zip((TALK, HESITATIONS), zip(*made, strict=True), strict=True):
        joined = np.concatenate([in_slot(each, pack.slot_frames) for each in own])
        soundfile.write(pack.file, joined, MIXING_RATE, format="OGG", subtype="OPUS", compression_level=0.96)
