"""Wrong words that are accepted: under a grammar that does not fit, after a wait, in echoes, and in other speech."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import dinsift
from benchmarks.few_takes import take_number
from benchmarks.report import data_folder, listed, percents, print_header, print_row
from benchmarks.sweep import COMPARISON, mixture
from dinsift.audio.files import read_audio
from dinsift.audio.mixing import Noise, looped, read_noises, sound_files
from dinsift.audio.vad import speech_power
from dinsift.data.conditions import Snr
from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.corpus.recording import Recording
from dinsift.seeds import generator
from dinsift.units import MIXING_RATE, Floats, db_to_power
from dinsift.wer import ErrorCounts

RATE = MIXING_RATE
DIGITS = ("zero", "oh", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
WAITS = (0, 1, 2, 3, 5, 10)
ECHO_DELAYS = (0.2, 0.3, 0.4, 0.5)

Said = tuple[Floats, Sequence[str]]


def spoken(manifest: Path) -> list[Said]:
    return [(each.read(RATE), each.words) for each in read_manifest(manifest)]


def in_noise(test: Sequence[Said], noises: Sequence[Noise], snr: Snr) -> list[Said]:
    """In noise, each recording meets four of the noises in turn."""
    repeated = test if snr == "clean" else [each for each in test for _ in range(4)]
    return [(mixture(sound, at, noises, snr), words) for at, (sound, words) in enumerate(repeated)]


def word_errors(recognizer: dinsift.Recognizer, test: Sequence[Said]) -> float:
    """The words of a rejected utterance count as deleted."""
    tallies = (
        COMPARISON.tally(words, recognizer.transcribe(sound, RATE).text.split()) for sound, words in test
    )
    return sum(tallies, ErrorCounts()).word_error_percent


def code_grammar(length: int, digits: Sequence[str] = DIGITS) -> dinsift.Grammar:
    """With a length of 0, any number of digits is allowed."""
    rules = f"public <code> = {'<digit> ' * length or '<digit>+'}; <digit> = {' | '.join(digits)};"
    return dinsift.Grammar.from_text(f"#JSGF V1.0; grammar code; {rules}")


def under_grammars(recognizer: dinsift.Recognizer, strings: Sequence[Said]) -> dict[str, float]:
    """Return the percentage that is right under the right length, and that is accepted under each wrong grammar."""
    found: dict[str, list[bool]] = {"right": [], "too short": [], "too long": [], "lacks a digit": []}
    for number, (sound, words) in enumerate(strings):
        lacking = COMPARISON.key(words[number % len(words)])
        grammars = {
            "right": code_grammar(len(words)),
            "too short": code_grammar(len(words) - 1) if len(words) > 1 else None,
            "too long": code_grammar(len(words) + 1),
            "lacks a digit": code_grammar(0, [each for each in DIGITS if COMPARISON.key(each) != lacking]),
        }
        for name, grammar in grammars.items():
            if grammar:
                heard = recognizer.with_grammar(grammar).transcribe(sound, RATE).text.split()
                found[name].append(
                    not COMPARISON.tally(words, heard).word_errors if name == "right" else bool(heard)
                )
    return {name: 100 * float(np.mean(own)) for name, own in found.items()}


def after_waiting(test: Sequence[Said], noises: Sequence[Noise], seconds: float) -> list[Said]:
    """The noise is at 5 dB. Only what comes before the recording differs between the waits."""
    mixed, most, wait = [], max(WAITS) * RATE, round(seconds * RATE)
    for number, (speech, words) in enumerate(test):
        source = noises[number % len(noises)].samples
        noise = looped(source, generator(0, "wait", number).integers(len(source)), most + len(speech))
        gain = np.sqrt(speech_power(speech) / db_to_power(5) / noise[most:].var())
        mixed.append((np.pad(speech, (wait, 0)) + np.float32(gain) * noise[most - wait :], words))
    return mixed


def with_echo(test: Sequence[Said], seconds: float) -> list[Said]:
    delay = round(seconds * RATE)
    return [(np.pad(sound, (0, delay)) + np.pad(sound, (delay, 0)) / 10, words) for sound, words in test]


def in_rooms(test: Sequence[Said], rooms: Path) -> list[Said]:
    """Each recording is heard in four of the rooms, in turn."""
    responses, heard = [read_audio(file, RATE) for file in sound_files(rooms)], []
    for number, (sound, words) in enumerate(each for each in test for _ in range(4)):
        response = responses[number % len(responses)]
        size = len(sound) + len(response)
        wet = np.fft.irfft(np.fft.rfft(sound, size) * np.fft.rfft(response, size), size)
        heard.append(((wet / (2 * np.abs(wet).max())).astype(np.float32), words))
    return heard


def accepts(recognizer: dinsift.Recognizer, sounds: Iterator[Floats]) -> int:
    return sum(each.accepted for sound in sounds for each in recognizer.transcribe(sound, RATE).utterances)


def mixtures(recordings: Sequence[Recording], noises: Sequence[Noise], snr: Snr) -> Iterator[Floats]:
    return (mixture(each.read(RATE), at, noises, snr) for at, each in enumerate(recordings))


def measure_digits(recognizer: dinsift.Recognizer, data: Path) -> None:
    strings, noises = (
        spoken(data / "digits-test.tsv"),
        read_noises([data / "noise/test-a", data / "noise/test-b"]),
    )
    print_header("Strings %", "right", "too short", "too long", "lacks a digit")
    for snr in ("clean", 10):
        print_row(snr, *percents(under_grammars(recognizer, in_noise(strings, noises, snr)).values()))
    print_header("Word errors %", *(f"echo at {each} s" for each in ECHO_DELAYS), "`rooms/test`")
    tests = [*(with_echo(strings, each) for each in ECHO_DELAYS), in_rooms(strings, data / "rooms/test")]
    for snr in ("clean", 10):
        noisy = (
            [(mixture(sound, at, noises, snr), words) for at, (sound, words) in enumerate(each)]
            for each in tests
        )
        print_row(snr, *percents(word_errors(recognizer, each) for each in noisy))
    others = {
        name: read_manifest(data / f"{name}-test.tsv") for name in ("read", "talk", "events", "other-words")
    }
    print_header("Accepts", *(f"`{name}`, {len(own)} files" for name, own in others.items()))
    for snr in ("clean", 10):
        print_row(snr, *(accepts(recognizer, mixtures(own, noises, snr)) for own in others.values()))


def errors_by_wait(
    recognizer: dinsift.Recognizer, test: Sequence[Said], noises: Sequence[Noise]
) -> list[float]:
    return [word_errors(recognizer, after_waiting(test, noises, each)) for each in WAITS]


def three_takes(data: Path, folder: Path) -> Iterator[tuple[dinsift.Recognizer, list[Said]]]:
    """Yield a model of each Arabic test speaker, and their other takes."""
    recordings = read_manifest(data.resolve() / "arabic-test.tsv")
    for speaker in sorted({each.speaker for each in recordings}):
        own = [each for each in recordings if each.speaker == speaker]
        recognizer = dinsift.train(
            listed([each for each in own if take_number(each) <= 3], folder / "takes.tsv")
        )
        yield recognizer, [(each.read(RATE), each.words) for each in own if take_number(each) > 3]


def main() -> None:
    data, bundled = data_folder(__doc__), dinsift.load()
    measure_digits(bundled, data)
    noises = read_noises(data / "noise/test-b")
    print_header("Word errors % after a wait", *(f"{each} s" for each in WAITS))
    crowd = [each for each in spoken(data / "digits-crowd-test.tsv") for _ in noises]
    print_row("Bundled, crowd", *percents(errors_by_wait(bundled, crowd, noises)))
    with tempfile.TemporaryDirectory() as folder:
        found = [errors_by_wait(*each, noises) for each in three_takes(data, Path(folder))]
    print_row("Three takes", *percents(np.mean(found, axis=0)))


if __name__ == "__main__":
    main()
