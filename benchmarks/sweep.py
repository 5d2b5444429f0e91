"""The papers' test: each recording meets one of a set's noises, in turn, at 20 down to -5 dB."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

import dinsift
from benchmarks.report import percents, print_header, print_row
from dinsift.audio.mixing import Mixture, Noise, read_noises
from dinsift.data.conditions import Snr
from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.corpus.recording import Recording
from dinsift.parallel import in_chunks, local_workers
from dinsift.seeds import generator
from dinsift.units import MIXING_RATE, Floats
from dinsift.wer import ErrorCounts, WordAligner

AVERAGED_SNRS = (20, 15, 10, 5, 0)
_SAME = [("oh", "zero")]
COMPARISON = WordAligner(_SAME)
_RECORDINGS_A_CHUNK = 15


def mixture(speech: Floats, number: int, noises: Sequence[Noise], snr: Snr | None) -> Floats:
    """An `snr` of `None` gives no sound at all."""
    if snr is None or snr == "clean":
        return speech if snr else speech[:0]
    rng = generator(0, "sweep", number)
    return Mixture.draw(noises[number % len(noises)], snr, len(speech), rng).render(speech)


def accuracies(
    recognizer: dinsift.Recognizer,
    test: Path,
    noise: Path,
    snrs: Sequence[Snr | None],
    *,
    last_words: int = 0,
    video: bool = True,
) -> dict[Snr | None, float]:
    """Word accuracy in percent, of all words or of each sentence's last few."""
    chunks = in_chunks(list(enumerate(read_manifest(test))), _RECORDINGS_A_CHUNK)
    with local_workers(None, len(chunks)) as workers:
        rows = list(workers.map(partial(_tallies, recognizer, noise, snrs, last_words, video), chunks))
    return {snr: 100 - sum((row[snr] for row in rows), ErrorCounts()).word_error_percent for snr in snrs}


def _tallies(
    recognizer: dinsift.Recognizer,
    noise: Path,
    snrs: Sequence[Snr | None],
    last_words: int,
    video: bool,
    chunk: Sequence[tuple[int, Recording]],
) -> dict[Snr | None, ErrorCounts]:
    noises, tallies = read_noises(noise), dict.fromkeys(snrs, ErrorCounts())
    aligner = WordAligner(_SAME, last_words)
    for number, recording in chunk:
        speech, mouths = (
            recording.read(MIXING_RATE),
            recording.mouths() if video and recognizer.reads_lips else [],
        )
        for snr in snrs:
            sound = mixture(speech, number, noises, snr)
            heard = recognizer.transcribe(sound, MIXING_RATE, video=mouths, reject=False).text.split()
            tallies[snr] += aligner.tally(recording.words, heard)
    return tallies


def mean_in_noise(found: dict[Snr | None, float]) -> float:
    return fmean(found[snr] for snr in AVERAGED_SNRS)


def print_sweep_header(task: str) -> None:
    print_header(task, "clean", "A, 0 to 20 dB", "A, -5 dB", "B, 0 to 20 dB", "B, -5 dB")


def print_sweep(title: str, recognizer: dinsift.Recognizer, test: Path, data: Path) -> None:
    a = accuracies(recognizer, test, data / "noise/test-a", ["clean", *AVERAGED_SNRS, -5])
    b = accuracies(recognizer, test, data / "noise/test-b", [*AVERAGED_SNRS, -5])
    print_row(title, *percents([a["clean"], mean_in_noise(a), a[-5], mean_in_noise(b), b[-5]]))
