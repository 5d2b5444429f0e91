"""Time and memory at the usual size of each input and at ten times that."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import dinsift
from benchmarks.report import data_folder, print_header, print_row, time_and_memory
from dinsift.decoding.hmm.decoder import HmmDecoder
from dinsift.decoding.hmm.states import StateSet
from dinsift.models.file import BUNDLED_MODEL
from dinsift.models.gmm.model import Gmm

DEMO = BUNDLED_MODEL.with_name("demo.flac")
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def phrases(count: int, folder: Path) -> list[object]:
    drawn = np.random.default_rng(0).choice(DIGITS, (count, 7))
    (file := folder / "phrases.gram").write_text(
        f"#JSGF V1.0; grammar g; public <s> = {' | '.join(map(' '.join, drawn))};"
    )
    return ["transcribe", DEMO, "--grammar", file]


def nesting(depth: int, folder: Path) -> list[object]:
    (file := folder / "nested.gram").write_text(
        f"#JSGF V1.0; grammar g; public <s> = {'four [' * depth}one{']' * depth};"
    )
    return ["transcribe", DEMO, "--grammar", file]


def vocabulary(count: int, folder: Path) -> list[object]:
    """Random Gaussians, sixteen for each of twenty states a word. They prune worse than trained ones."""
    states, rng = StateSet.of({f"w{number}": 20 for number in range(count)}), np.random.default_rng(0)
    means = rng.normal(size=(16 * len(states), 39)).astype(np.float32)
    scorer = Gmm(
        np.full(len(states), 16), np.full(len(means), 1 / 16, np.float32), means, np.ones_like(means)
    )
    dinsift.Recognizer(
        HmmDecoder(replace(dinsift.load().model, system="gmm", states=states, scorer=scorer))
    ).save(file := folder / "m")
    return ["transcribe", DEMO, "--model", file]


def main() -> None:
    data_folder(__doc__)
    kinds = {
        "Phrases of seven words": (phrases, 1000),
        "Depth of a grammar": (nesting, 9),
        "Words of a model": (vocabulary, 100),
    }
    print_header("A new process, one short file", "size", "seconds", "peak MB", "time over the usual size's")
    with tempfile.TemporaryDirectory() as folder:
        for title, (make, usual) in kinds.items():
            found = {
                size: time_and_memory("-m", "dinsift", *make(size, Path(folder)))
                for size in (usual, 10 * usual)
            }
            for size, (seconds, megabytes) in found.items():
                print_row(
                    title, size, f"{seconds:.1f}", f"{megabytes:.0f}", f"{seconds / found[usual][0]:.1f}"
                )


if __name__ == "__main__":
    main()
