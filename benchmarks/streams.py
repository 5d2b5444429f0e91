"""Recognition of endless sound: errors, the delay of final results, and false alarms."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile

import dinsift
from benchmarks.report import data_folder, percents, print_header, print_row, time_and_memory
from benchmarks.sweep import COMPARISON
from dinsift.audio.mixing import Noise, at_power, looped, read_noises
from dinsift.audio.vad import speech_power
from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.corpus.recording import Recording
from dinsift.units import HOP, MIXING_RATE, Floats, db_to_power
from dinsift.wer import ErrorCounts

RATE, POWER = MIXING_RATE, 0.05**2
DIGIT = "<d> = zero | oh | one | two | three | four | five | six | seven | eight | nine;"


def in_a_row(
    strings: Sequence[Recording],
    noise: Noise,
    snr: float,
    rng: np.random.Generator,
    gaps: tuple[float, float] = (2, 5),
) -> tuple[Floats, list[slice]]:
    """With `gaps` of some seconds, in noise that never stops. Gives each string's place too."""
    pieces, places, length = [], [], 0
    for string in strings:
        speech, gap = string.read(RATE), np.zeros(round(rng.uniform(*gaps) * RATE), np.float32)
        pieces += [gap, speech * np.float32(np.sqrt(POWER / speech_power(speech)))]
        places.append(slice(length + len(gap), length := length + len(gap) + len(speech)))
    sound = np.concatenate([*pieces, np.zeros(3 * RATE, np.float32)])
    return sound + at_power(looped(noise.samples, 0, len(sound)), POWER / db_to_power(snr)), places


def row_errors(
    recognizer: dinsift.Recognizer,
    strings: Sequence[Recording],
    noises: Sequence[Noise],
    snr: float,
    *,
    reject: bool,
) -> list[float]:
    """One by one, and in a row."""
    rng, tallies = np.random.default_rng(0), [ErrorCounts()] * 2
    said = [word for string in strings for word in string.words]
    for noise in noises:
        sound, places = in_a_row(strings, noise, snr, rng)
        for at, pieces in enumerate(([sound[place] for place in places], [sound])):
            texts = (recognizer.transcribe(piece, RATE, reject=reject).text for piece in pieces)
            tallies[at] += COMPARISON.tally(said, " ".join(texts).split())
    return [each.word_error_percent for each in tallies]


def final_delays(
    recognizer: dinsift.Recognizer, strings: Sequence[Recording], noises: Sequence[Noise], snr: float
) -> tuple[Floats, ErrorCounts, ErrorCounts]:
    """Under a grammar of each string's length, from its last word's end. Also the errors, live and on cut files."""
    rng, delays, live, cut = np.random.default_rng(0), [], ErrorCounts(), ErrorCounts()
    for number, string in enumerate(strings):
        rules = f"#JSGF V1.0; grammar code; public <code> = {'<d> ' * len(string.words)}; {DIGIT}"
        own = recognizer.with_grammar(dinsift.Grammar.from_text(rules))
        sound, (place,) = in_a_row([string], noises[number % len(noises)], snr, rng)
        end = place.start / RATE + own.align(string.path, " ".join(string.words)).words[-1].end
        stream, finals = own.stream(RATE), []
        for start in range(0, len(sound), 2 * HOP):
            finals += [
                (stream.duration, each)
                for each in stream.accept(sound[start : start + 2 * HOP])
                if each.accepted
            ]
        delays += [time - end for time, _ in finals[:1]]
        finals += [(stream.duration, each) for each in stream.finish() if each.accepted]
        live += COMPARISON.tally(string.words, [word.word for _, each in finals for word in each.words])
        cut += COMPARISON.tally(string.words, own.transcribe(sound[place], RATE).text.split())
    return np.array(delays), live, cut


def changing_noise(noises: Sequence[Noise], minutes: float, rng: np.random.Generator) -> Iterator[Floats]:
    """One to three noises at a time, for 2 to 20 s, each gliding between levels that differ by up to 30 dB."""
    left = round(minutes * 60 * RATE)
    while left > 0:
        length = min(round(rng.uniform(2, 20) * RATE), left)
        sound, left = np.zeros(length, np.float32), left - length
        for at in rng.choice(len(noises), rng.integers(1, 4), replace=False):
            stretch = at_power(
                looped(noises[at].samples, rng.integers(len(noises[at].samples)), length), POWER
            )
            sound += stretch * np.logspace(*rng.uniform(-1.5, 0, 2), length, dtype=np.float32)
        yield sound


def false_alarms(
    recognizer: dinsift.Recognizer, noises: Sequence[Noise], minutes: float
) -> list[dinsift.Utterance]:
    stream = recognizer.stream(RATE)
    sounds = changing_noise(noises, minutes, np.random.default_rng(0))
    return [each for sound in sounds for each in stream.accept(sound)] + stream.finish()


def measure_memory(strings: Sequence[Recording], noise: Noise) -> None:
    sound, _ = in_a_row(strings, noise, 10, np.random.default_rng(0))
    print_header("`dinsift transcribe`", "seconds", "peak MB", "memory over a minute's")
    with tempfile.TemporaryDirectory() as folder:
        found = {}
        for minutes in (1, 60):
            soundfile.write(file := Path(folder) / "long.wav", np.resize(sound, minutes * 60 * RATE), RATE)
            found[minutes] = time_and_memory("-m", "dinsift", "transcribe", file)
            print_row(f"{minutes} min", *found[minutes].round(), f"{found[minutes][1] / found[1][1]:.2f}")


def measure(
    name: str, recognizer: dinsift.Recognizer, strings: Sequence[Recording], noises: Sequence[Noise]
) -> None:
    print_header(name, "one by one", "in a row", "one by one, no rejection", "in a row, no rejection")
    for snr in (10, 0):
        errors = [row_errors(recognizer, strings, noises, snr, reject=reject) for reject in (True, False)]
        print_row(f"{snr} dB", *percents(np.ravel(errors)))
    print_header(name, "median delay, ms", "within 300 ms, %", "errors, live", "errors, cut files")
    for snr in (50, 10, 0):
        delays, *tallies = final_delays(recognizer, strings, noises, snr)
        errors = (f"{each.word_error_percent:.1f}" for each in tallies)
        print_row(
            f"{snr} dB", f"{1000 * np.median(delays):.0f}", f"{100 * np.mean(delays <= 0.3):.0f}", *errors
        )
    alarms = false_alarms(recognizer, noises, 60)
    print(
        f"\nAn hour of noise: {sum(each.accepted for each in alarms)} accepted, {len(alarms)} in all",
        flush=True,
    )


def main() -> None:
    data = data_folder(__doc__)
    strings, noises = (
        read_manifest(data / "digits-test.tsv"),
        read_noises([data / "noise/test-a", data / "noise/test-b"]),
    )
    measure("Bundled", dinsift.load(), strings, noises)
    measure_memory(strings, noises[0])
    measure(
        "`gmm`",
        dinsift.train(data / "digits-train.tsv", system="gmm", noise=data / "noise/train"),
        strings,
        noises,
    )


if __name__ == "__main__":
    main()
