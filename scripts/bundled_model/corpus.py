"""The bundled model's corpus: digits from every training list that has some, and other speech to reject."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import soundfile

import dinsift
from dinsift.data.corpus.manifest import read_manifest
from dinsift.parallel import local_workers
from dinsift.units import MIXING_RATE, Floats
from scripts.bundled_model.voices import takes

DIGITS = {"zero", "oh", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"}
_SYNTHETIC_SPEAKERS = 72
_KOKORO_VOICES = 54
_VOICES_A_POOL = 6
# The letter sounds just like the digit, so it teaches neither.
_AMBIGUOUS = "o"
_ARABIC_STEP = 5
_GRID_STEP = 4
_LEARNERS_STEP = 2
_MARGIN_SECONDS = 0.3


class Row(NamedTuple):
    path: Path
    text: str
    speaker: str


def write_corpus(data: Path, voices: Path, folder: Path) -> Path:
    """`commands-train` stays out, because its speakers are in the crowd test."""
    rows = [*_listed(data / "digits-train.tsv"), *_synthetic_rows(voices, folder)]
    known = {row.path for row in rows}
    rows += _cut(data / "an4-train.tsv", 1, known, folder)
    rows += _cut(data / "grid-train.tsv", _GRID_STEP, known, folder)
    rows += [row._replace(text="") for row in _listed(data / "arabic-train.tsv")[::_ARABIC_STEP]]
    rows += _listed(data / "talk-train.tsv") + _listed(data / "events-train.tsv")
    rows += _listed(data / "voices-train.tsv")
    rows += _whole(data / "read-train.tsv", 1) + _whole(data / "learners-train.tsv", _LEARNERS_STEP)
    lines = ["path\ttext\tspeaker", *(f"{path.resolve()}\t{text}\t{speaker}" for path, text, speaker in rows)]
    (folder / "corpus.tsv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder / "corpus.tsv"


def _listed(manifest: Path) -> list[Row]:
    return [Row(each.path, " ".join(each.words), each.speaker) for each in read_manifest(manifest)]


def _whole(manifest: Path, step: int) -> list[Row]:
    """Return the lines that are all digits, and every `step`th of those that have none, as talk to reject."""
    rows = _listed(manifest)
    talk = [row._replace(text="") for row in rows if DIGITS.isdisjoint(row.text.split())]
    return [row for row in rows if DIGITS.issuperset(row.text.split())] + talk[::step]


def _synthetic_rows(voices: Path, folder: Path) -> list[Row]:
    with local_workers(None, _SYNTHETIC_SPEAKERS) as workers:
        manifests = list(workers.map(partial(_synthesise, voices, folder), range(_SYNTHETIC_SPEAKERS)))
    # Training gives each speaker a fair share, so the synthetic ones are pooled, or they would drown the real ones.
    return [
        row._replace(speaker=f"voices{number % _KOKORO_VOICES // _VOICES_A_POOL}")
        for number, manifest in enumerate(manifests)
        for row in _listed(manifest)
    ]


def _synthesise(voices: Path, folder: Path, speaker: int) -> Path:
    """This is slow, so a speaker who is already in `folder` is kept."""
    manifest = folder / f"voice{speaker}.tsv"
    if not manifest.exists():
        lines = ["path\ttext\tspeaker"]
        for number, (samples, text) in enumerate(takes(voices, speaker)):
            file = _write(folder / f"voice{speaker}-{number}.opus", samples)
            lines.append(f"{file.name}\t{text}\tvoice{speaker}")
        manifest.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return manifest


def _cut(manifest: Path, step: int, known: set[Path], folder: Path) -> Iterator[Row]:
    """Each line in pieces: its runs of digits, and its runs of other words."""
    aligner = dinsift.train(manifest, system="gmm", condition="clean", gaussians=4)
    for recording in read_manifest(manifest)[::step]:
        if recording.path in known:
            continue
        sound = recording.read(MIXING_RATE)
        words = aligner.align(sound, " ".join(recording.words), MIXING_RATE).words
        runs = [list(run) for _, run in groupby(words, lambda each: _kind(each.word))]
        for place, run in enumerate(runs):
            before = (runs[place - 1][-1].end + run[0].start) / 2 if place else 0
            after = (run[-1].end + runs[place + 1][0].start) / 2 if place + 1 < len(runs) else len(sound)
            start, end = (
                max(before, run[0].start - _MARGIN_SECONDS),
                min(after, run[-1].end + _MARGIN_SECONDS),
            )
            if (kind := _kind(run[0].word)) != "ambiguous":
                piece = sound[round(start * MIXING_RATE) : round(end * MIXING_RATE)]
                text = " ".join(each.word for each in run) if kind == "digit" else ""
                yield Row(
                    _write(folder / f"{recording.path.stem}-{place}.opus", piece), text, recording.speaker
                )


def _kind(word: str) -> str:
    return "digit" if word in DIGITS else "ambiguous" if word == _AMBIGUOUS else "other"


def _write(path: Path, samples: Floats) -> Path:
    soundfile.write(path, samples / max(1, abs(samples).max()), MIXING_RATE, format="OGG", subtype="OPUS")
    return path
