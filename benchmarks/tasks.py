"""Training on a task, and its table of word errors. Every recording meets every noise of sets A and B."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dinsift
from benchmarks.report import percents, print_header, print_row

SNRS = ("clean", 10, 0, -5)
NOISES = ("noise/test-a", "noise/test-b")


def print_task_header() -> None:
    print_header("Word errors %", "system", "training, s", "test", "clean", "10 dB", "0 dB", "-5 dB")


def timed_training(data: Path, task: str, **options: Any) -> tuple[dinsift.Recognizer, str]:
    started = time.perf_counter()
    return dinsift.train(data / f"{task}-train.tsv", **options), f"{time.perf_counter() - started:.0f}"


def measure(
    data: Path, title: str, task: str | None, tests: Mapping[str, Path], **options: Any
) -> dinsift.Recognizer:
    """With no `task`, the bundled model."""
    recognizer, seconds = timed_training(data, task, **options) if task else (dinsift.load(), "")
    noise = [data / folder for folder in NOISES]
    for name, test in tests.items():
        pooled = dinsift.evaluate(recognizer, test, noise=noise, snrs=SNRS, same=[("oh", "zero")]).by_snr()
        rates = percents(tally.word_error_percent for tally in pooled.values())
        print_row(
            title, f"`{recognizer.model.system}`", seconds, f"{name}, {pooled['clean'].words} words", *rates
        )
    return recognizer
