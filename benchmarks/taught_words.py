"""One person teaches words with three takes, alone or beside the bundled digits, and others say them."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import dinsift
from benchmarks.report import data_folder, first_takes, listed, percents, print_header, print_row
from benchmarks.streams import false_alarms
from benchmarks.sweep import COMPARISON, mixture
from benchmarks.wrong_words import RATE, Said, spoken
from dinsift.audio.mixing import Noise, read_noises
from dinsift.data.conditions import Snr
from dinsift.data.corpus.joining import write_strings
from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.corpus.recording import Recording
from dinsift.wer import ErrorCounts

TEACHERS = 6
TAKES = 3
ADDED = {"yes", "no", "up", "down", "left", "right"}
NEGATIVES = ("talk-test", "events-test", "other-words-test")
_STRINGS = 60


class Teacher(NamedTuple):
    takes: list[Recording]
    later_takes: list[Recording]
    others: list[Recording]


class Outcome(NamedTuple):
    """These are percentages. The word errors are with rejection off, and the others with it on."""

    word_errors: float
    right: float
    wrong: float


def teachers(recordings: Sequence[Recording]) -> Iterator[Teacher]:
    for speaker, takes in list(first_takes(recordings, TAKES).items())[:TEACHERS]:
        rest = [each for each in recordings if each not in takes]
        yield Teacher(
            takes, *([each for each in rest if (each.speaker == speaker) == own] for own in (True, False))
        )


def heard(recordings: Sequence[Recording], noises: Sequence[Noise], snr: Snr) -> list[Said]:
    """Each recording meets one of the noises, in turn."""
    return [(mixture(each.read(RATE), at, noises, snr), each.words) for at, each in enumerate(recordings)]


def outcome(recognizer: dinsift.Recognizer, test: Sequence[Said]) -> Outcome:
    errors, right, wrong = ErrorCounts(), 0, 0
    for sound, words in test:
        errors += COMPARISON.tally(words, recognizer.transcribe(sound, RATE, reject=False).text.split())
        if accepted := recognizer.transcribe(sound, RATE).text.split():
            is_wrong = bool(COMPARISON.tally(words, accepted).word_errors)
            right, wrong = right + (not is_wrong), wrong + is_wrong
    return Outcome(errors.word_error_percent, 100 * right / len(test), 100 * wrong / len(test))


def files_accepted(recognizer: dinsift.Recognizer, manifest: Path) -> int:
    return sum(bool(recognizer.transcribe(sound, RATE).text) for sound, _ in spoken(manifest))


def times_real_time(recognizer: dinsift.Recognizer, test: Sequence[Said]) -> float:
    started = time.process_time()
    for sound, _ in test:
        recognizer.transcribe(sound, RATE)
    return sum(len(sound) for sound, _ in test) / RATE / (time.process_time() - started)


def measure_taught(data: Path, corpus: str, noises: Sequence[Noise], folder: Path) -> None:
    outcomes: dict[str, list[list[float]]] = {}
    rows = []
    for teacher in teachers(read_manifest(data / f"{corpus}.tsv")):
        started = time.process_time()
        recognizer = dinsift.train(listed(teacher.takes, folder / "takes.tsv"), jobs=1)
        seconds = time.process_time() - started
        strings = read_manifest(
            write_strings(teacher.others, folder, _STRINGS // len({each.speaker for each in teacher.others}))
        )
        tests = {
            "the same speaker": teacher.later_takes,
            "others": teacher.others,
            "others' strings": strings,
        }
        for name, test in tests.items():
            if test:
                found = (outcome(recognizer, heard(test, noises, snr)) for snr in ("clean", 5))
                outcomes.setdefault(name, []).append([percent for each in found for percent in each])
        accepted = (files_accepted(recognizer, data / f"{name}.tsv") for name in NEGATIVES)
        rows.append([*accepted, seconds, times_real_time(recognizer, heard(teacher.others[:200], noises, 5))])
    print_header(
        f"`{corpus}`, %", *(f"{name}, {snr}" for snr in ("clean", "5 dB") for name in Outcome._fields)
    )
    for name, own in outcomes.items():
        print_row(name, *percents(np.mean(own, axis=0)))
    print_header(*(f"`{name}`, files accepted" for name in NEGATIVES), "training, s", "times real time")
    print_row(*percents(np.mean(rows, axis=0)))


def measure_added(data: Path, noises: Sequence[Noise], folder: Path) -> None:
    commands = [each for each in read_manifest(data / "commands-test.tsv") if each.words[0] in ADDED]
    digits = [read_manifest(data / f"{name}-test.tsv") for name in ("digits", "digits-crowd")]
    tests = [heard(each, noises, snr) for each in digits for snr in ("clean", 5)]
    alone = read_noises([data / "noise/test-a", data / "noise/test-b"])

    def old_and_other(recognizer: dinsift.Recognizer) -> list[float]:
        return [
            *(percent for test in tests for percent in outcome(recognizer, test)[:2]),
            *(files_accepted(recognizer, data / f"{name}.tsv") for name in NEGATIVES),
            sum(each.accepted for each in false_alarms(recognizer, alone, 10)),
        ]

    old, new = [], []
    for teacher in teachers(commands):
        recognizer = dinsift.adapt(dinsift.load(), listed(teacher.takes, folder / "takes.tsv"), jobs=1)
        old.append(old_and_other(recognizer))
        new.append([outcome(recognizer, heard(teacher.others, noises, snr)) for snr in ("clean", 5)])
    print_header("Added commands of others, %", *Outcome._fields)
    for snr, row in zip(("clean", "5 dB"), np.mean(new, axis=0), strict=True):
        print_row(snr, *percents(row))
    columns = (f"{test}, {snr}" for test in ("strings", "crowd") for snr in ("clean", "5 dB"))
    print_header(
        "Digits",
        *(f"{each}, {name}" for each in columns for name in Outcome._fields[:2]),
        *NEGATIVES,
        "noise",
    )
    print_row("Before", *percents(old_and_other(dinsift.load())))
    print_row("After", *percents(np.mean(old, axis=0)))


def main() -> None:
    data = data_folder(__doc__).resolve()
    noises = read_noises(data / "noise/test-b")
    with tempfile.TemporaryDirectory() as folder:
        for corpus in ("arabic-test", "commands-test"):
            measure_taught(data, corpus, noises, Path(folder))
        measure_added(data, noises, Path(folder))


if __name__ == "__main__":
    main()
