"""The tuned sparse solver against the plain recipe and scikit-learn; memory; and two jobs against one."""

import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from sklearn.decomposition import non_negative_factorization

import dinsift
from benchmarks.report import arabic_strings, data_folder, print_header, print_row, time_and_memory
from benchmarks.sweep import COMPARISON, mixture
from dinsift.audio.mixing import read_noises
from dinsift.data.corpus.manifest import read_manifest
from dinsift.features.frontend import features_of
from dinsift.models.sparse.dictionary import magnitudes, windows_of
from dinsift.models.sparse.model import exemplars_of
from dinsift.models.sparse.nmf import UPDATES
from dinsift.parallel import local_workers
from dinsift.units import MIXING_RATE, Floats
from dinsift.wer import ErrorCounts

SNRS = ("clean", 20, 15, 10, 5, 0, -5)
SAMPLE = 56
SOLVERS = ("plain", "tuned")


def hear_both_ways(recognizer: dinsift.Recognizer, sound: Floats) -> list[tuple[list[str], float]]:
    """Each solver's words and processor seconds, features and search included."""
    recognizer.transcribe(sound[:MIXING_RATE], MIXING_RATE)  # starts numba
    outcomes = []
    for solver in SOLVERS:
        started = time.process_time()
        result = recognizer.with_solver(solver).transcribe(sound, MIXING_RATE, reject=False)
        outcomes.append((result.text.split(), time.process_time() - started))
    return outcomes


def time_scikit_learn(recognizer: dinsift.Recognizer, sound: Floats) -> float:
    """Seconds for the same windows, atoms and updates. It has no penalty for each atom, so it gets none."""
    dictionary = exemplars_of(recognizer.model).dictionary
    frames = magnitudes(features_of(sound, MIXING_RATE, recognizer.model.features)["mel"])
    windows = windows_of(frames * dictionary.band_scales, dictionary.window)
    started = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        non_negative_factorization(
            windows.reshape(len(windows), -1),
            H=dictionary.atoms.reshape(len(dictionary.atoms), -1),
            n_components=len(dictionary.atoms),
            update_H=False,
            solver="mu",
            beta_loss="kullback-leibler",
            max_iter=UPDATES,
            tol=0,
        )
    return time.process_time() - started


def compare_solvers(recognizer: dinsift.Recognizer, strings: Path, noise: Path) -> None:
    recordings, noises = read_manifest(strings), read_noises(noise)
    sample = [recordings[at] for at in np.linspace(0, len(recordings) - 1, SAMPLE).astype(int)]
    sounds = [
        mixture(each.read(MIXING_RATE), at, noises, SNRS[at % len(SNRS)]) for at, each in enumerate(sample)
    ]
    with local_workers(None, SAMPLE) as workers:
        outcomes = list(workers.map(partial(hear_both_ways, recognizer), sounds))
        peer = sum(workers.map(partial(time_scikit_learn, recognizer), sounds[:2]))
    seconds = np.array([[taken for _, taken in outcome] for outcome in outcomes])
    durations = np.array([len(sound) / MIXING_RATE for sound in sounds])
    words = sum(len(each.words) for each in sample)
    print_header(
        f"{durations.sum():.0f} s, {words} words", "time / audio", "times the plain recipe", "word accuracy %"
    )
    for place, solver in enumerate(SOLVERS):
        heard = [outcome[place][0] for outcome in outcomes]
        tally = sum(
            map(COMPARISON.tally, (recording.words for recording in sample), heard, strict=True),
            ErrorCounts(),
        )
        taken = seconds[:, place].sum()
        print_row(
            solver,
            f"{taken / durations.sum():.3f}",
            f"{seconds[:, 0].sum() / taken:.0f}",
            f"{100 - tally.word_error_percent:.1f}",
        )
    print_row(
        "scikit-learn, two strings",
        f"{peer / durations[:2].sum():.3f}",
        f"{seconds[:2, 0].sum() / peer:.1f}",
        "",
    )


def measure_commands(model: Path, strings: Path) -> None:
    recordings = read_manifest(strings)
    files, joined = (
        [each.path for each in recordings],
        np.concatenate([each.read(MIXING_RATE) for each in recordings]),
    )
    transcribe = partial(time_and_memory, "-m", "dinsift", "transcribe", "--model", model)
    print_header("`dinsift transcribe`", "seconds", "peak MB")
    for minutes in (1, 20):
        long = strings.with_name("long.wav")
        soundfile.write(long, np.resize(joined, minutes * 60 * MIXING_RATE), MIXING_RATE)
        print_row(f"one file of {minutes} min", *(f"{cost:.0f}" for cost in transcribe(long)))
    for jobs in (1, 2):
        print_row(
            f"{2 * len(files)} files, `--jobs {jobs}`",
            *(f"{cost:.0f}" for cost in transcribe(*files, *files, "--jobs", jobs)),
        )


def main() -> None:
    data = data_folder(__doc__)
    recognizer = dinsift.train(
        data / "arabic-train.tsv", system="gmm+sc", condition="clean", noise=data / "noise/train"
    )
    with tempfile.TemporaryDirectory() as folder:
        strings, model = arabic_strings(data, Path(folder)), Path(folder) / "fused.dinsift"
        recognizer.save(model)
        measure_commands(model, strings)
        compare_solvers(recognizer, strings, data / "noise/test-a")


if __name__ == "__main__":
    main()
