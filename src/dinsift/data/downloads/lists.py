"""The recordings of the public corpora are sorted into lists."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from dinsift.cache import digest
from dinsift.data.downloads.sources import GRID_SPEAKERS, Sources

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
TALK_TRAIN = 50
TALK_TEST = 60

_ARABIC_DIGITS = ("صفر", "واحد", "اثنان", "ثلاثة", "أربعة", "خمسة", "ستة", "سبعة", "ثمانية", "تسعة")
_COMMANDS = ("yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go")
_FSDD_SPEAKERS = ("george", "jackson", "lucas", "nicolas", "theo")
_FSDD_TAKES = 30
# ESC-50's numbers for a dog, a fire, a baby, a sneeze and a clock.
_EVENT_KINDS = (0, 12, 20, 21, 38)
_EVENT_FOLDS = {"events-train": "12", "events-test": "3"}
# A GRID file's name spells its sentence, with a character for each word.
_GRID_WORDS = (
    {word[0]: word for word in ("bin", "lay", "place", "set")},
    {word[0]: word for word in ("blue", "green", "red", "white")},
    {word[0]: word for word in ("at", "by", "in", "with")},
    {letter: letter for letter in "abcdefghijklmnopqrstuvxyz"},
    dict(zip("z123456789", DIGITS, strict=True)),
    {word[0]: word for word in ("again", "now", "please", "soon")},
)


class Clip(NamedTuple):
    file: Path
    name: str
    """This is its path in the folder that is built."""
    text: str = ""
    speaker: str = ""


type Lists = Mapping[str, list[Clip]]


@cache
def split(name: str) -> list[str]:
    return str(tomllib.loads(Path(__file__).with_name("splits.toml").read_text())[name]).split()


def _by_speaker(clips: Iterable[Clip], *names: str) -> dict[str, list[Clip]]:
    listed = list(clips)
    return {name: [clip for clip in listed if clip.speaker in split(name)] for name in names}


def an4(sources: Sources) -> Lists:
    lines = "\n".join(file.read_text(errors="replace") for file in sources.find("an4", "*.transcription"))
    texts = {name: re.sub("</?s>", "", text) for text, name in re.findall(r"(.*)\((\S+)\)", lines.lower())}
    clips = (
        Clip(file, f"an4/{file.name}", " ".join(texts[file.stem].split()), file.stem.split("-")[1])
        for file in sources.find("an4", "*.sph")
        if file.stem in texts
    )
    return _by_speaker(clips, "an4-train", "an4-test")


def arabic(sources: Sources) -> Lists:
    words = dict(zip(DIGITS, _ARABIC_DIGITS, strict=True))
    clips = (
        Clip(file, f"arabic/{word}-{file.name[6:]}", words[word], f"ar{file.name[6:8]}")
        for file in sources.find("arabic", "*_NO_*.wav")
        if (word := file.parent.name) in words
    )
    return _by_speaker(clips, "arabic-train", "arabic-test")


def commands(sources: Sources) -> Lists:
    clips = _speech_commands(sources)
    lists = _by_speaker((clip for clip in clips if clip.text in _COMMANDS), "commands-train", "commands-test")
    others = (
        c for c in clips if c.text not in (*_COMMANDS, *DIGITS) and c.speaker in split("digits-crowd-test")
    )
    return lists | {"other-words-test": _few_each(others, 2)}


def digits(sources: Sources) -> Lists:
    strings = {
        name: [clip for clip in clips if set(clip.text.split()) <= {*DIGITS, "oh"}]
        for name, clips in an4(sources).items()
    }
    spoken = (clip for clip in _speech_commands(sources) if clip.text in DIGITS)
    crowd = _by_speaker(spoken, "digits-train", "digits-crowd-test")
    fsdd = [
        Clip(file, f"fsdd/{file.name}", DIGITS[int(digit)], speaker)
        for file in sources.find("fsdd", "[0-9]_*_*.wav")
        for digit, speaker, take in [file.stem.split("_", 2)]
        if speaker in _FSDD_SPEAKERS and int(take) < _FSDD_TAKES
    ]
    return {
        "digits-train": [*strings["an4-train"], *fsdd, *_few_each(crowd["digits-train"], 3)],
        "digits-test": strings["an4-test"],
        "digits-crowd-test": _few_each(crowd["digits-crowd-test"], 2),
    }


def _speech_commands(sources: Sources) -> list[Clip]:
    return [
        Clip(
            file, f"speech-commands/{file.parent.name}-{file.name}", file.parent.name, file.name.split("_")[0]
        )
        for file in sources.find("speech-commands", "*_nohash_*.wav")
    ]


def _few_each(clips: Iterable[Clip], most: int) -> list[Clip]:
    """Choose a few clips of each speaker, by a fixed shuffle."""
    shuffled = sorted(clips, key=lambda clip: (clip.speaker, digest(clip.name)))
    return [clip for _, own in groupby(shuffled, key=lambda clip: clip.speaker) for clip in list(own)[:most]]


def events(sources: Sources) -> Lists:
    return {
        name: [
            Clip(file, f"events/{file.name}")
            for kind in _EVENT_KINDS
            for file in sources.find("esc", f"[{folds}]-*-A-{kind}.wav")
        ]
        for name, folds in _EVENT_FOLDS.items()
    }


def grid(sources: Sources) -> Lists:
    own, *others = (
        [
            Clip(
                file,
                f"grid/{speaker}-{file.name}",
                " ".join(map(dict.__getitem__, _GRID_WORDS, file.stem, strict=False)),
                speaker,
            )
            for file in sources.find("grid", f"{speaker}/[blps][bgrw][abiw][a-vx-z][1-9z][anps].mpg")
        ]
        for speaker in GRID_SPEAKERS
    )
    return {
        "grid-train": [clip for clip in own if clip.file.stem not in split("grid-test")],
        "grid-test": [clip for clip in own if clip.file.stem in split("grid-test")],
        "grid-others-test": [
            clip for clips in others for clip in clips[: 20 if len(clips[0].speaker) == 2 else 10]
        ],
    }


def talk(sources: Sources) -> Lists:
    clips = [Clip(file, f"talk/{file.name[:8]}.wav") for file in sources.find("picovoice", "clean/*.wav")]
    return {"talk-train": clips[:TALK_TRAIN], "talk-test": clips[TALK_TRAIN:][:TALK_TEST]}


LISTS: dict[str, Callable[[Sources], Lists]] = {
    each.__name__: each for each in (an4, arabic, commands, digits, events, grid, talk)
}
