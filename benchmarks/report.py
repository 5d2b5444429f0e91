"""What the benchmarks share: their one argument, Markdown tables, and the cost of a process."""

import argparse
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dinsift.data.corpus.joining import write_strings
from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.corpus.recording import Recording
from dinsift.data.corpus.table import write_manifest

GRID_GRAMMAR = Path(__file__).parents[1] / "recipes/grid.gram"
# A child inherits its parent's peak memory, so a small process has to stand in between.
MEASURING_SCRIPT = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def data_folder(description: str | None) -> Path:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of recordings that docs/benchmarks.md describes")
    return Path(parser.parse_args().data)


def arabic_strings(data: Path, folder: Path) -> Path:
    return write_strings(read_manifest(data / "arabic-test.tsv"), folder, 25)


def listed(recordings: Iterable[Recording], manifest: Path) -> Path:
    """Without their speakers."""
    write_manifest(manifest, [(each.path.resolve(), " ".join(each.words), "") for each in recordings])
    return manifest


def print_header(*headings: str) -> None:
    print()
    print_row(*headings)
    print("|" + "---|" * len(headings))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def percents(values: Iterable[float | None]) -> list[str]:
    return [f"{value:.1f}" for value in values]


def time_and_memory(*arguments: object) -> NDArray[np.float64]:
    """The seconds and peak megabytes of a new Python process."""
    command = [sys.executable, "-c", MEASURING_SCRIPT, sys.executable, *map(str, arguments)]
    return np.array(subprocess.check_output(command).split(), float)


def first_takes(recordings: Sequence[Recording], count: int) -> dict[str, list[Recording]]:
    """Return the first takes of each word, for each speaker who has so many of all the words."""
    takes: dict[str, dict[tuple[str, ...], list[Recording]]] = defaultdict(lambda: defaultdict(list))
    for each in recordings:
        takes[each.speaker][each.words].append(each)
    words = {each.words for each in recordings}
    return {
        speaker: [each for word in sorted(words) for each in own[word][:count]]
        for speaker, own in sorted(takes.items())
        if all(len(own[word]) >= count for word in words)
    }
