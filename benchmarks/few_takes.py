"""A model for each Arabic test speaker, from their first takes alone."""

import tempfile
import time
from pathlib import Path

import numpy as np

import dinsift
from benchmarks.report import data_folder, listed, percents, print_header, print_row
from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.corpus.recording import Recording


def take_number(recording: Recording) -> int:
    return int(recording.path.stem[-2:])


def measure(data: Path, folder: Path, own: list[Recording], takes: int) -> list[float]:
    """The percentages right clean and at 5 dB, of those the percentages rejected, and the seconds of training."""
    started = time.process_time()
    recognizer = dinsift.train(
        listed([each for each in own if take_number(each) <= takes], folder / "train.tsv"), jobs=1
    )
    seconds = time.process_time() - started
    evaluation = dinsift.evaluate(
        recognizer.with_grammar(dinsift.Grammar.of_words(recognizer.words)),
        listed([each for each in own if take_number(each) > 3], folder / "test.tsv"),
        noise=data / "noise/test-b",
        snrs=["clean", 5],
    )
    right = [100 - tally.word_error_percent for tally in evaluation.by_snr().values()]
    return [*right, *(each.false_reject_percent for each in evaluation.verdicts_by_snr().values()), seconds]


def main() -> None:
    data = data_folder(__doc__).resolve()
    recordings = read_manifest(data / "arabic-test.tsv")
    speakers = [
        [each for each in recordings if each.speaker == name]
        for name in sorted({r.speaker for r in recordings})
    ]
    print_header(
        "Takes", "right, clean", "right, 5 dB", "rejected, clean", "rejected, 5 dB", "longest training, s"
    )
    with tempfile.TemporaryDirectory() as folder:
        for takes in (3, 1):
            found = np.array([measure(data, Path(folder), own, takes) for own in speakers])
            print_row(takes, *percents(found[:, :4].mean(axis=0)), f"{found[:, 4].max():.0f}")


if __name__ == "__main__":
    main()
