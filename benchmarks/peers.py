"""dinsift, PocketSphinx and Whisper on the same mixtures: word errors, and speed on one core."""

import statistics
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import dinsift
from benchmarks import recognisers
from benchmarks.recognisers import RATE, TIDIGITS, Peer, started
from benchmarks.report import data_folder, percents, print_header, print_row
from benchmarks.sweep import COMPARISON, mixture
from dinsift.audio.mixing import read_noises
from dinsift.data.corpus.manifest import read_manifest
from dinsift.parallel import Workers, local_workers
from dinsift.units import Floats
from dinsift.wer import ErrorCounts

Test = list[tuple[Floats, tuple[str, ...]]]

TUNING_STEP, TUNING_SNRS = 4, ("clean", 10, 0)
ROUNDS, ENOUGH_SECONDS = 7, 15
YARDSTICKS = ("Whisper tiny", "PocketSphinx en-us", "PocketSphinx TIDIGITS")


def test_sets(data: Path) -> dict[str, Test]:
    """At each SNR, every string meets one noise of set A and one of set B, in turn."""
    strings, crowd = (
        [(each.read(RATE), each.words) for each in read_manifest(data / f"{name}-test.tsv")]
        for name in ("digits", "digits-crowd")
    )
    sets = [read_noises(data / "noise" / name) for name in ("test-a", "test-b")]
    noisy = {
        f"{snr} dB": [
            (mixture(sound, at, noises, snr), words)
            for noises in sets
            for at, (sound, words) in enumerate(strings)
        ]
        for snr in (10, 0, -5)
    }
    return {"clean": strings, **noisy, "crowd": crowd}


def tuning_set(data: Path) -> Test:
    strings = [each for each in read_manifest(data / "digits-train.tsv") if len(each.words) > 1][
        ::TUNING_STEP
    ]
    noises = read_noises(data / "noise/train")
    return [
        (mixture(each.read(RATE), at, noises, TUNING_SNRS[at % 3]), each.words)
        for at, each in enumerate(strings)
    ]


def word_errors(workers: Workers, peer: Peer, test: Test) -> float:
    return sum(workers.map(partial(_tally, peer), test), ErrorCounts()).word_error_percent


def _tally(peer: Peer, item: tuple[Floats, tuple[str, ...]]) -> ErrorCounts:
    return COMPARISON.tally(item[1], started(peer)(item[0]))


def seconds_to_hear(peers: Mapping[str, Peer], sounds: Sequence[Floats]) -> dict[str, float]:
    """In turns, so that a busy moment falls on all. A slow peer needs only one round."""
    times: dict[str, list[float]] = {name: [] for name in peers}
    for _ in range(ROUNDS):
        for name in (name for name in peers if sum(times[name]) < ENOUGH_SECONDS):
            hear = started(peers[name])
            hear(sounds[0])
            start = time.process_time()
            for sound in sounds:
                hear(sound)
            times[name].append(time.process_time() - start)
    return {name: statistics.median(own) for name, own in times.items()}


def compare(data: Path, gmm: Path) -> None:
    candidates = {
        "dinsift, bundled": [Peer(recognisers.open_dinsift, None)],
        "dinsift, `gmm`": [Peer(recognisers.open_dinsift, gmm)],
        "PocketSphinx en-us": recognisers.sphinx_candidates(None),
        "PocketSphinx TIDIGITS": recognisers.sphinx_candidates(TIDIGITS),
        "Whisper tiny": recognisers.whisper_candidates("openai/whisper-tiny"),
        "Whisper base.en": recognisers.whisper_candidates("openai/whisper-base.en"),
    }
    tests, tuning, peers = test_sets(data), tuning_set(data), {}
    print_header("Word errors %", *tests, "settings")
    for name, own in candidates.items():
        with local_workers(None, len(tuning)) as workers:
            peers[name] = peer = min(own, key=lambda each: word_errors(workers, each, tuning))
            errors = percents(word_errors(workers, peer, test) for test in tests.values())
        print_row(name, *errors, dict(peer.settings))
    sounds = [sound for sound, _ in tests["clean"]]
    seconds, audio = seconds_to_hear(peers, sounds), sum(map(len, sounds)) / RATE
    print_header(f"Decoding {audio:.0f} s", "times real time", *(f"times {name}" for name in YARDSTICKS))
    for name, own_seconds in seconds.items():
        print_row(
            name,
            f"{audio / own_seconds:.1f}",
            *(f"{seconds[other] / own_seconds:.2f}" for other in YARDSTICKS),
        )


def main() -> None:
    data = data_folder(__doc__)
    if not TIDIGITS.is_dir():
        sys.exit(f"{TIDIGITS} is missing; install Debian's pocketsphinx-testdata")
    with tempfile.TemporaryDirectory() as folder:
        gmm = Path(folder) / "gmm.dinsift"
        dinsift.train(data / "digits-train.tsv", system="gmm", noise=data / "noise/train").save(gmm)
        compare(data, gmm)


if __name__ == "__main__":
    main()
