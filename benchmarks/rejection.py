"""What rejection loses and what it lets through, and how often a confidence comes true."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import dinsift
from benchmarks.report import print_header, print_row
from benchmarks.sweep import COMPARISON, mixture
from benchmarks.tasks import NOISES
from dinsift.audio.mixing import Noise, read_noises
from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.corpus.recording import Recording
from dinsift.parallel import in_chunks, local_workers
from dinsift.units import MIXING_RATE, Floats
from dinsift.wer import WordAligner

STRAYS = ("talk", "events", "other-words")
SNRS = ("clean", 10, 5, 0, -5)
BOUNDS = np.array([0, 0.2, 0.4, 0.6, 0.75, 0.85, 0.95, 0.99, 1.001])
PLOT = Path(__file__).parent.parent / "docs" / "figures/calibration.svg"

Test = tuple[dinsift.Recognizer, Path]


def count_mistakes(tests: Mapping[str, Test], data: Path) -> None:
    print_header("Right answers lost", "clean", "10 dB", "0 dB", *(f"`{name}` accepted" for name in STRAYS))
    for title, (recognizer, test) in tests.items():
        lost = dinsift.evaluate(
            recognizer, test, noise=[data / each for each in NOISES], same=[("oh", "zero")]
        )
        strays = [
            dinsift.evaluate(recognizer, data / f"{name}-test.tsv").verdicts_by_snr()["clean"]
            for name in STRAYS
        ]
        print_row(
            title,
            *(f"{each.false_reject_percent:.1f}%" for each in lost.verdicts_by_snr().values()),
            *(f"{each.false_accepts} of {each.strays}" for each in strays),
        )


def count_false_words(tests: Mapping[str, Test], noises: Sequence[Noise]) -> None:
    print_header(
        "Words in noise alone", *(f"{each.name}, {len(each.samples) / MIXING_RATE:.0f} s" for each in noises)
    )
    for title, (recognizer, _) in tests.items():
        print_row(title, *(len(recognizer.transcribe(each.samples, MIXING_RATE).words) for each in noises))


def outcomes(
    recognizer: dinsift.Recognizer, noises: Sequence[Noise], rows: Sequence[tuple[int, Recording]]
) -> tuple[list, list]:
    """Each word's and each utterance's confidence, and whether it was right."""
    words, utterances = [], []
    for number, recording in rows:
        speech, said = recording.read(MIXING_RATE), [*map(COMPARISON.key, recording.words)]
        for place, snr in enumerate(SNRS * 2):
            if snr != "clean" or not place:
                result = recognizer.transcribe(
                    mixture(speech, 11 * number + place, noises, snr), MIXING_RATE, reject=False
                )
                heard = [COMPARISON.key(word.word) for word in result.words]
                words += zip(
                    (word.confidence for word in result.words),
                    WordAligner().matches(said, heard),
                    strict=True,
                )
                utterances += [(each.confidence, heard == said) for each in result.utterances]
    return words, utterances


def binned(pairs: Floats) -> Floats:
    """For each range of confidence that has ten: its mean, the share that was right, and the count."""
    bins = [pairs[np.digitize(pairs[:, 0], BOUNDS) == at] for at in range(1, len(BOUNDS))]
    return np.array([[*own.mean(axis=0), len(own)] for own in bins if len(own) >= 10])


def plot_calibration(tests: Mapping[str, Test], noises: Sequence[Noise]) -> None:
    figure = Figure(figsize=(8, 4), layout="constrained")
    panels = dict(zip(("words", "utterances"), figure.subplots(1, 2, sharey=True), strict=True))
    print_header("Confidence from 0.85 to 0.95", *(f"{name} right" for name in panels))
    for title, (recognizer, test) in tests.items():
        chunks = in_chunks(list(enumerate(read_manifest(test))), 25)
        with local_workers(None, len(chunks)) as workers:
            found = list(workers.map(partial(outcomes, recognizer, noises), chunks))
        cells = []
        for panel, parts in zip(panels.values(), zip(*found, strict=True), strict=True):
            pairs = np.array([pair for part in parts for pair in part], float)
            panel.plot(*binned(pairs).T[:2], "o-", label=title.replace("`", ""))
            near = pairs[abs(pairs[:, 0] - 0.9) <= 0.05, 1]
            cells.append(f"{near.mean():.1%} of {len(near)}")
        print_row(title, *cells)
    for name, panel in panels.items():
        panel.plot([0, 1], [0, 1], ":", color="grey", zorder=0)
        panel.set(title=name.capitalize(), xlabel="Confidence", aspect="equal")
    panels["words"].set_ylabel("Share that was right")
    panels["words"].legend(frameon=False)
    figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


def measure(bundled: dinsift.Recognizer, commands: dinsift.Recognizer, data: Path) -> None:
    tests = {
        "Bundled, strings": (bundled, data / "digits-test.tsv"),
        "Bundled, crowd": (bundled, data / "digits-crowd-test.tsv"),
        "Commands": (commands, data / "commands-test.tsv"),
    }
    noises = read_noises([data / each for each in NOISES])
    count_mistakes(tests, data)
    count_false_words(tests, noises)
    plot_calibration(tests, noises)
