"""Digits, near misses and made-up words in synthetic voices."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dinsift.seeds import generator
from dinsift.units import Floats
from scripts import kokoro

# American, then British, in Kokoro's phonemes.
_DIGITS = {
    "zero": ("zˈɪɹO", "zˈɪəɹQ"),
    "oh": ("ˈO", "ˈQ"),
    "one": ("wˈʌn", "wˈʌn"),
    "two": ("tˈu", "tˈuː"),
    "three": ("θɹˈi", "θɹˈiː"),
    "four": ("fˈɔɹ", "fˈɔː"),
    "five": ("fˈIv", "fˈIv"),
    "six": ("sˈɪks", "sˈɪks"),
    "seven": ("sˈɛvən", "sˈɛvᵊn"),
    "eight": ("ˈAt", "ˈAt"),
    "nine": ("nˈIn", "nˈIn"),
}
_STRINGS = 3
_SINGLES = 3
_OTHER_WORDS = 6
_NEAR_MISS_SHARE = 0.6


def takes(voices: Path, speaker: int) -> Iterator[tuple[Floats, str]]:
    """Yield one speaker's sounds and their text. Other words have none."""
    rng = generator(0, "voice", speaker)
    say, british = kokoro.voice(voices, speaker, rng)
    for length in [*rng.integers(3, 8, _STRINGS), *[1] * _SINGLES]:
        words = rng.choice(list(_DIGITS), length).tolist()
        phonemes = "".join(_DIGITS[word][british] + rng.choice([" "] * 6 + [", "]) for word in words)
        yield say(phonemes.strip(", ")), " ".join(words)
    for _ in range(_OTHER_WORDS):
        yield say(_other_word(rng)), ""


def _other_word(rng: np.random.Generator) -> str:
    while True:
        word = _near_miss(rng) if rng.random() < _NEAR_MISS_SHARE else kokoro.made_up_word(rng)
        if not any(word in spellings for spellings in _DIGITS.values()):
            return word


def _near_miss(rng: np.random.Generator) -> str:
    """Return a digit with another onset, vowel or ending."""
    onset, rhyme = _DIGITS[rng.choice(list(_DIGITS))][0].split("ˈ")
    parts = [onset, rhyme[0], rhyme[1:]]
    changed = rng.choice(3, p=[0.5, 0.2, 0.3])
    parts[changed] = rng.choice([kokoro.ONSETS, kokoro.VOWELS, kokoro.CODAS][changed])
    return "{}ˈ{}{}".format(*parts)
