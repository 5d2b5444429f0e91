"""Typed words with the default pretrained model: coffee orders, commands, keywords and other languages."""

import gzip
import re
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from statistics import fmean
from typing import Any

import dinsift
from benchmarks import coffee
from benchmarks.recognisers import open_sphinx
from benchmarks.report import data_folder, percents, print_header, print_row
from benchmarks.sweep import mixture
from dinsift.audio.mixing import Noise, read_noises
from dinsift.data.conditions import Snr
from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.corpus.recording import Recording
from dinsift.parallel import Workers, local_workers
from dinsift.units import MIXING_RATE
from dinsift.words import split_words

ASTERISK = Path("/usr/share/asterisk/sounds")
KITCHEN, RESTAURANT = "noise/test-coffee/kitchen.flac", "noise/test-b/restaurant.flac"
KITCHEN_SNRS = (6, 9, 12, 15, 18, 21, 24)
PROMPTS = 100


@cache
def noises(path: Path) -> list[Noise]:
    return read_noises(path)


@cache
def recognizer(words: tuple[str, ...], language: str = "en") -> dinsift.Recognizer:
    return dinsift.load(words=words, language=language)


@cache
def barista(data: Path) -> tuple[dinsift.Recognizer, Callable[..., list[str]]]:
    grammar = dinsift.Grammar.from_file(data / coffee.GRAMMAR)
    return dinsift.load(grammar=grammar), open_sphinx(None, grammar=grammar.text)


def understood(data: Path, noise: str, snr_db: float, order: coffee.Order) -> tuple[bool, bool, bool]:
    """Tell whether dinsift understood, whether it accepted a wrong order, and whether PocketSphinx understood."""
    (ours, sphinx), sound = barista(data), order.sound(noises(data / noise)[0], snr_db)
    accepted = [each for each in ours.transcribe(sound, MIXING_RATE).utterances if each.accepted]
    right = len(accepted) == 1 and order.is_understood(accepted[0].slots)
    grammar, words = ours.decoder.grammar, sphinx(sound)
    assert grammar is not None
    theirs = grammar.allows(" ".join(words)) and order.is_understood(grammar.meaning(words).slots)
    return right, bool(accepted) and not right, theirs


def measure_coffee(data: Path, workers: Workers) -> None:
    print_header("Coffee orders %", "understood", "wrong, but accepted", "PocketSphinx")
    orders, rows = coffee.orders(data / "coffee-test.jsonl"), []
    for noise, snr_db in [*((KITCHEN, snr_db) for snr_db in KITCHEN_SNRS), (RESTAURANT, 6)]:
        outcomes = workers.map(partial(understood, data, noise, snr_db), orders)
        rows.append([100 * fmean(column) for column in zip(*outcomes, strict=True)])
        print_row(f"{Path(noise).stem}, {snr_db} dB", *percents(rows[-1]))
    print_row("kitchen, 6 to 24 dB", *percents(map(fmean, zip(*rows[:-1], strict=True))))


def outcome(data: Path, typed: tuple[Any, ...], snr: Snr, item: tuple[int, Recording]) -> tuple[bool, int]:
    """Tell whether the best guess is right, and how many utterances were accepted."""
    number, recording = item
    sound = mixture(recording.read(MIXING_RATE), number, noises(data / "noise/test-b"), snr)
    result = recognizer(*typed).transcribe(sound, MIXING_RATE)
    guess = result.words or result.best_guess
    return tuple(each.word for each in guess) == recording.words, sum(
        each.accepted for each in result.utterances
    )


def measure_list(
    data: Path, workers: Workers, name: str, language: str, snr_db: float, strays: Sequence[str]
) -> None:
    recordings = read_manifest(data / f"{name}-test.tsv")
    typed = tuple(dict.fromkeys(" ".join(each.words) for each in recordings)), language
    print_header(f"`{name}-test` %", "best guess right", "right and accepted", "wrong, but accepted")
    snrs: list[Snr] = ["clean", snr_db]
    for snr in snrs:
        print_row(snr, *shares(list(workers.map(partial(outcome, data, typed, snr), enumerate(recordings)))))
    for stray in strays:
        others = read_manifest(data / f"{stray}-test.tsv")
        accepts = sum(
            count for _, count in workers.map(partial(outcome, data, typed, "clean"), enumerate(others))
        )
        print_row(f"`{stray}-test`", "", "", f"{accepts} accepts in {len(others)} files")


def shares(outcomes: Sequence[tuple[bool, int]]) -> list[str]:
    rows = [(right, right and bool(accepted), not right and bool(accepted)) for right, accepted in outcomes]
    return percents(100 * fmean(column) for column in zip(*rows, strict=True))


def prompts(language: str) -> dict[Path, str]:
    """Return evenly spread prompts of up to twelve words, whose text has nothing but letters and punctuation."""
    listing = Path(f"/usr/share/doc/asterisk-core-sounds-{language}/core-sounds-{language}.txt.gz")
    found: dict[str, Path] = {}
    for line in gzip.decompress(listing.read_bytes()).decode("utf-8-sig").splitlines():
        name, _, text = line.partition(":")
        file, words = ASTERISK / language / f"{name}.g722", split_words(text)
        if (
            "/" not in name
            and file.is_file()
            and 0 < len(words) <= 12
            and not re.search(r"[][()<>*#\d]", text)
        ):
            found.setdefault(" ".join(words), file)
    listed = [(file, text) for text, file in found.items()]
    return dict(listed[at * len(listed) // PROMPTS] for at in range(PROMPTS))


def prompt_outcome(language: str, file: Path) -> tuple[bool, int]:
    texts = prompts(language)
    result = recognizer(tuple(texts.values()), language).transcribe(file)
    return " ".join(each.word for each in result.words or result.best_guess) == texts[file], len(result.words)


def measure_languages(workers: Workers) -> None:
    print_header("Asterisk's prompts %", "best guess right", "right and accepted", "wrong, but accepted")
    for language in ("fr", "es", "it", "ru"):
        print_row(language, *shares(list(workers.map(partial(prompt_outcome, language), prompts(language)))))


def main() -> None:
    data = data_folder(__doc__)
    if not all((ASTERISK / language).is_dir() for language in ("fr", "es", "it", "ru")):
        sys.exit("install Debian's asterisk-core-sounds-fr-g722, and the same for es, it and ru")
    with local_workers(None, PROMPTS) as workers:
        measure_list(data, workers, "commands", "en", 5, ("other-words", "talk", "events"))
        measure_list(data, workers, "arabic", "ar", 5, ())
        measure_list(data, workers, "keywords", "en", 10, ("read", "voices"))
        measure_languages(workers)
        measure_coffee(data, workers)


if __name__ == "__main__":
    # Workers can find a cached function only under its module's own name.
    import_module(__spec__.name).main()
