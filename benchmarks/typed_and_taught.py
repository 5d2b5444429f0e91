"""Typed words, before and after some of them are taught."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

import dinsift
from benchmarks import coffee
from benchmarks.report import data_folder, listed, percents, print_header, print_row
from benchmarks.taught_words import NEGATIVES, TAKES, files_accepted, heard, outcome, teachers
from benchmarks.wrong_words import RATE
from dinsift.audio.mixing import Noise, read_noises
from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.corpus.table import write_manifest

# These names say nothing of how the drinks sound, as if Whisper could not spell them.
DRINKS = {"americano": "xa", "cappuccino": "xb", "espresso": "xc", "latte": "xd"}
_TEST_STEP = 3


def measure_arabic(
    data: Path, corpus: str, negatives: Sequence[str], noises: Sequence[Noise], folder: Path
) -> None:
    """Each teacher records all of the words, or every other one."""
    rows: dict[str, list[list[float]]] = {}
    for number, teacher in enumerate(teachers(read_manifest(data / f"{corpus}.tsv"))):
        words = sorted({each.words[0] for each in teacher.takes})
        own = teacher.others[number % _TEST_STEP :: _TEST_STEP]
        for name, chosen in (("none", []), ("half", words[number % 2 :: 2]), ("all", words)):
            if takes := [each for each in teacher.takes if each.words[0] in chosen]:
                dinsift.train(listed(takes, folder / "takes.tsv"), jobs=1).save(folder / "taught.dinsift")
            recognizer = dinsift.load(
                words=words, language="ar", taught=folder / "taught.dinsift" if takes else None
            )
            found = (outcome(recognizer, heard(own, noises, snr))[1:] for snr in ("clean", 5))
            accepted = [files_accepted(recognizer, data / f"{each}.tsv") for each in negatives]
            rows.setdefault(name, []).append([*(percent for each in found for percent in each), *accepted])
    print_header("Taught", "right, clean", "wrong", "right, 5 dB", "wrong", *negatives)
    for name, own_rows in rows.items():
        print_row(name, *percents(np.mean(own_rows, axis=0)))


def drinks_model(data: Path, orders: Sequence[coffee.Order], folder: Path) -> Path:
    """The takes are cut from the first orders of each drink."""
    recognizer, rows = dinsift.load(grammar=data / coffee.GRAMMAR), []
    for drink, name in DRINKS.items():
        for order in [each for each in orders if each.slots["coffeeDrink"] == drink][:TAKES]:
            (word,) = (each for each in recognizer.transcribe(order.path).words if each.word == drink)
            sound = order.sound()[round(word.start * RATE) : round(word.end * RATE)]
            soundfile.write(file := folder / f"{order.number}.wav", np.pad(sound, RATE // 4), RATE)
            rows.append((file, name, ""))
    write_manifest(folder / "drinks.tsv", rows)
    dinsift.train(folder / "drinks.tsv", jobs=1).save(model := folder / "drinks.dinsift")
    return model


def measure_orders(data: Path, orders: Sequence[coffee.Order], model: Path) -> None:
    text = (data / coffee.GRAMMAR).read_text(encoding="utf-8")
    for drink, name in DRINKS.items():
        text = text.replace(drink, name)
    print_header("Orders, %", "of those drinks, right", "wrong", "of other drinks, right", "wrong")
    for title, taught in (("Typed", None), ("And taught", model)):
        recognizer = dinsift.load(grammar=dinsift.Grammar.from_text(text), taught=taught)
        found: dict[bool, list[tuple[bool, bool]]] = {True: [], False: []}
        for order in orders:
            drink, result = order.slots["coffeeDrink"], recognizer.transcribe(order.path)
            renamed = order._replace(slots={**order.slots, "coffeeDrink": DRINKS.get(drink, drink)})
            is_right = any(each.accepted and renamed.is_understood(each.slots) for each in result.utterances)
            found[drink in DRINKS].append((is_right, bool(result.text) and not is_right))
        print_row(title, *(cell for own in found.values() for cell in percents(100 * np.mean(own, axis=0))))


def main() -> None:
    data = data_folder(__doc__).resolve()
    with tempfile.TemporaryDirectory() as folder:
        model = drinks_model(data, coffee.orders(data / "coffee-dev.jsonl"), Path(folder))
        measure_orders(data, coffee.orders(data / "coffee-test.jsonl"), model)
        measure_arabic(data, "arabic-test", NEGATIVES, read_noises(data / "noise/test-b"), Path(folder))


if __name__ == "__main__":
    main()
