"""The speed, delay and memory of typed words on one core, beside faster-whisper and PocketSphinx."""

import itertools
import multiprocessing
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

import dinsift
from benchmarks import coffee
from benchmarks.recognisers import converted, open_sphinx
from benchmarks.report import data_folder, print_header, print_row, time_and_memory
from dinsift.audio.vad import speech_frames
from dinsift.data.corpus.manifest import read_manifest
from dinsift.models.whisper.download import DEFAULT_MODEL, model_folder
from dinsift.units import MIXING_RATE, Floats, frames_to_seconds

BLOCK = MIXING_RATE // 10
NAMES = 5000


@cache
def load_faster_whisper() -> Any:
    """It has its defaults, but for 8 bits, one thread, the known language and no timestamps."""
    directory = converted(f"openai/{DEFAULT_MODEL}")
    import faster_whisper

    shutil.copyfile(model_folder(DEFAULT_MODEL) / "tokenizer.json", directory / "tokenizer.json")
    return faster_whisper.WhisperModel(str(directory), "cpu", compute_type="int8", cpu_threads=1)


def run_faster_whisper(samples: Floats, **options: Any) -> object:
    segments, _ = load_faster_whisper().transcribe(samples, language="en", without_timestamps=True, **options)
    return list(segments)


def time_decoding(decode: Callable[[Floats], object], samples: Floats) -> float:
    start_seconds = time.process_time()
    decode(samples)
    return time.process_time() - start_seconds


def time_faster_whisper(peer_process: Executor, samples: Floats, **options: Any) -> float:
    return peer_process.submit(time_decoding, partial(run_faster_whisper, **options), samples).result()


def measure_mean_seconds(
    timers: Mapping[str, Callable[[Floats], float]], sounds: Sequence[Floats]
) -> dict[str, float]:
    """After one warm-up, the recognisers take turns on each recording, so that a busy moment falls on all."""
    rows = [[timer(samples) for timer in timers.values()] for samples in [sounds[0], *sounds]]
    return dict(zip(timers, np.mean(rows[1:], axis=0).tolist(), strict=True))


def delay(recognizer: dinsift.Recognizer, sound: Floats) -> float | None:
    """Return how long after the speech the result came, had the blocks come in real time, with partial results."""
    stream, clock = recognizer.stream(MIXING_RATE), 0.0
    waiting = np.concatenate([sound, np.resize(sound[-BLOCK // 2 :], 3 * MIXING_RATE)])
    for start in range(0, len(waiting), BLOCK):
        started = time.process_time()
        utterances, _ = stream.accept(waiting[start : start + BLOCK]), stream.partial
        clock = max(clock, stream.duration) + time.process_time() - started
        if accepted := [each for each in utterances if each.accepted]:
            spoken = speech_frames(sound[: round((accepted[0].words[-1].end + 0.3) * MIXING_RATE)])
            return clock - frames_to_seconds(int(spoken[-1]) + 1)
    return None


def compare(name: str, grammar: dinsift.Grammar, sounds: Sequence[Floats]) -> None:
    ours = dinsift.load(grammar=grammar)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as peer_process:
        timers = {
            "dinsift": partial(time_decoding, partial(ours.transcribe, sample_rate=MIXING_RATE)),
            "faster-whisper": partial(time_faster_whisper, peer_process),
            "faster-whisper, greedy": partial(time_faster_whisper, peer_process, beam_size=1, temperature=0),
            "PocketSphinx": partial(time_decoding, open_sphinx(None, grammar=grammar.text.replace('"', ""))),
        }
        seconds = measure_mean_seconds(timers, sounds)
    print_header(f"{len(sounds)} of `{name}-test`", "seconds each", "times dinsift's")
    for peer, own in seconds.items():
        print_row(peer, f"{own:.3f}", f"{own / seconds['dinsift']:.2f}")
    delays = [each for each in map(partial(delay, ours), sounds) if each is not None]
    print(f"\nDelay: median {statistics.median(delays):.2f} s, 90% within {np.quantile(delays, 0.9):.2f} s")


def measure_limits(words: Sequence[str], sounds: Sequence[Floats], talk: Floats) -> None:
    hiss = np.random.default_rng(0).normal(0, 0.001, 60 * MIXING_RATE).astype(np.float32)
    stream, started = dinsift.load(words=words).stream(MIXING_RATE), time.process_time()
    for block in np.split(hiss, len(hiss) // BLOCK) * 60:
        stream.accept(block)
    print(
        f"\nAn hour of silence, in blocks of 0.1 s: {(time.process_time() - started) / 36:.2f}% of real time"
    )
    with tempfile.TemporaryDirectory() as folder:
        syllables = [first + second for first in "bdklmnrst" for second in "aio"]
        names = itertools.islice(itertools.product(syllables, repeat=3), NAMES)
        rule = f"public <call> = call ({' | '.join(map(''.join, names))});"
        (grammar := Path(folder) / "names.gram").write_text(f"#JSGF V1.0;\ngrammar names;\n{rule}\n")
        seconds, _ = time_and_memory("-c", f"import dinsift; dinsift.load(grammar={str(grammar)!r})")
        print(f"A new process loads a grammar of {NAMES:,} names in {seconds:.2f} s")
        minute = hiss.copy()
        minute[-len(talk) :] += talk
        for start, sound in zip(range(0, len(minute) - len(talk), 10 * MIXING_RATE), sounds, strict=False):
            minute[start : start + len(sound)] += sound
        for minutes in (1, 60):
            soundfile.write(file := Path(folder) / "long.wav", np.tile(minute, minutes), MIXING_RATE)
            _, megabytes = time_and_memory("-m", "dinsift", "transcribe", file, "--words", ",".join(words))
            print(
                f"Peak memory for {minutes} minutes of commands and other talk: {megabytes:.0f} MB",
                flush=True,
            )


def main() -> None:
    data = data_folder(__doc__)
    commands = read_manifest(data / "commands-test.tsv")
    words, sounds = (
        sorted({each.words[0] for each in commands}),
        [each.read(MIXING_RATE) for each in commands[::21]],
    )
    compare("commands", dinsift.Grammar.of_words(words), sounds)
    orders = [each.sound() for each in coffee.orders(data / "coffee-test.jsonl")[::6]]
    compare("coffee", dinsift.Grammar.from_file(data / coffee.GRAMMAR), orders)
    measure_limits(words, sounds, read_manifest(data / "read-test.tsv")[0].read(MIXING_RATE))


if __name__ == "__main__":
    main()
