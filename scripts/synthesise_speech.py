"""Make the committed synthetic speech again: the demo's digit string and the tests' recordings.

Needs the program espeak-ng, and `pip install piper-tts huggingface_hub`. Piper draws random numbers of its
own, so every run gives slightly different sound.
"""

import io
import subprocess
from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice

from dinsift.audio.resampling import resample
from dinsift.cli.demo import SPOKEN
from dinsift.units import Floats

ROOT = Path(__file__).parent.parent
SPEECH = ROOT / "tests" / "speech"
RATE = 16_000

COMMANDS = ["вперёд", "назад", "влево", "вправо", "стоп"]
TRAINING_VOICES = ["m1", "m2", "m4", "m7", "f1", "f2", "f4", "f5"]
ORDERS = {
    "m3": ["вперёд влево стоп", "назад назад вправо", "стоп"],
    "f3": ["вправо вперёд назад стоп", "влево влево", "вперёд"],
}
DIGITS = {
    "en/en_US/john/medium/en_US-john-medium": ["seven three one", "five", "nine two four six"],
    "en/en_GB/cori/high/en_GB-cori-high": ["two zero five seven", "six", "one nine three"],
}
HOME = [
    "turn off the kitchen light",
    "set a timer for twelve minutes",
    "start the pump",
    "computer, stop the pump",
]


def espeak(text: str, voice: str, words_a_minute: int, language: str = "ru") -> Floats:
    command = ["espeak-ng", "-v", f"{language}+{voice}", "-s", str(words_a_minute), "--stdout", text]
    samples, rate = soundfile.read(io.BytesIO(subprocess.check_output(command)), dtype="float32")
    return np.pad(resample(samples, rate, RATE) / 2, (RATE // 10, 0))


def piper(text: str, name: str) -> Floats:
    voice = PiperVoice.load(
        *(hf_hub_download("rhasspy/piper-voices", name + end) for end in (".onnx", ".onnx.json"))
    )
    samples = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(f"{text}.")])
    return np.pad(resample(samples, voice.config.sample_rate, RATE) / 2, RATE * 2 // 5)


def write_corpus(name: str, takes: list[tuple[Floats, str, str]]) -> None:
    (SPEECH / name).mkdir(exist_ok=True)
    rows = ["path\ttext\tspeaker"]
    for number, (samples, text, speaker) in enumerate(takes):
        path = f"{name}/{number:02}.opus"
        soundfile.write(SPEECH / path, samples, RATE, format="OGG", subtype="OPUS")
        rows.append(f"{path}\t{text}\t{speaker}")
    (SPEECH / f"{name}.tsv").write_text("\n".join(rows) + "\n", encoding="utf-8")


def write_documented_phrases(voice: str) -> None:
    """Write the phrases that the examples in the docs listen for."""
    takes = [(piper(text, voice), text, "john") for text in ("lights on", "call one one two")]
    write_corpus("phrases", [*takes, (espeak("Licht an", "m3", 140, "de"), "licht an", "m3")])


def main() -> None:
    john = next(iter(DIGITS))
    write_documented_phrases(john)
    write_corpus("home", [(piper(text, john), text.replace(",", ""), "john") for text in HOME])
    speeds = zip(TRAINING_VOICES, [140, 160, 180, 200] * 2, strict=True)
    write_corpus(
        "commands",
        [(espeak(word, voice, speed), word, voice) for voice, speed in speeds for word in COMMANDS],
    )
    write_corpus(
        "orders", [(espeak(text, voice, 160), text, voice) for voice in ORDERS for text in ORDERS[voice]]
    )
    write_corpus(
        "digits",
        [(piper(text, voice), text, voice.split("/")[2]) for voice in DIGITS for text in DIGITS[voice]],
    )
    demo = piper(SPOKEN.replace("five", "five,"), "en/en_US/ljspeech/medium/en_US-ljspeech-medium")
    soundfile.write(ROOT / "src" / "dinsift" / "bundled" / "demo.flac", demo, RATE)


if __name__ == "__main__":
    main()
