"""Send synthetic commands through `dinsift serve` to a real Home Assistant, and check its service calls.

It needs espeak-ng. `HOME_ASSISTANT_PYTHON` names a Python with `homeassistant` and the requirements of its
`assist_satellite` integration and dependencies. `KOKORO_VOICES` names the `voices` directory of the npm package
`kokoro-js`. Synthesised speech is cached.
"""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from wyoming.asr import Transcript
from wyoming.audio import AudioChunk, AudioStop
from wyoming.client import AsyncTcpClient

from benchmarks import made_up_home
from benchmarks.report import data_folder, percents, print_header, print_row
from benchmarks.sweep import mixture
from dinsift.audio.mixing import read_noises
from dinsift.files import cache_folder
from dinsift.home.client import ConnectionSettings, open_connection
from dinsift.seeds import generator
from dinsift.units import MIXING_RATE, Floats
from scripts import kokoro

COMMAND_COUNT = 200
ABSENT_DEVICE_COUNT = 60
SNR_DB = 15
_VOICE_PATTERNS = {"en": "[ab]*", "es": "e*"}
_CORE_SCRIPT = Path(__file__).parents[1] / "scripts/home_assistant_core.py"


def draw_commands(language: str, seed: int) -> tuple[list[made_up_home.Command], list[str]]:
    """Return the valid commands, and the commands for absent devices."""
    rng = generator(seed, language)
    commands = list(islice(made_up_home.generate_commands(language, rng), COMMAND_COUNT))
    return commands, list(
        islice(made_up_home.generate_absent_device_commands(language, rng), ABSENT_DEVICE_COUNT)
    )


def synthesize_speech(text: str, language: str, seed: int, index: int) -> Floats:
    rng = generator(seed, text, index)
    cache_path = cache_folder("benchmark-speech") / f"{language}-{rng.bytes(8).hex()}.npy"
    if not cache_path.exists():
        voice_directory = Path(os.environ["KOKORO_VOICES"])
        synthesize, _ = kokoro.voice(voice_directory, 11 * index, rng, _VOICE_PATTERNS[language])
        espeak_voice = "en-us" if language == "en" else language
        phonemes = subprocess.check_output(["espeak-ng", "-q", "--ipa", "-v", espeak_voice, text], text=True)
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        np.save(cache_path, np.pad(synthesize(" ".join(phonemes.split())), 4000))
    return np.load(cache_path)


def find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def run_home_assistant(language: str) -> Iterator[ConnectionSettings]:
    vocabulary = made_up_home.VOCABULARIES[language]
    installation = {
        "entities": [asdict(entity) for entity in made_up_home.build_entities(language)],
        "areas": made_up_home.split_list(vocabulary.areas),
        "floors": made_up_home.split_list(vocabulary.floors),
        "services": [service for service in vocabulary.commands if service != "timer"],
        "triggers": [*vocabulary.triggers, "celebrate 🎉"],  # dinsift must skip the last one
        "answers": list(vocabulary.answers),
    }
    port = find_free_port()
    command = [os.environ["HOME_ASSISTANT_PYTHON"], "-I", str(_CORE_SCRIPT), str(port), language]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdin
        assert process.stdout
        print(json.dumps(installation), file=process.stdin, flush=True)
        yield ConnectionSettings(f"http://127.0.0.1:{port}", process.stdout.readline().strip())


@contextmanager
def run_server(settings: ConnectionSettings, language: str) -> Iterator[tuple[int, Iterator[str]]]:
    """Run `dinsift serve` with its default workers and model. Yield the Wyoming port and the log lines."""
    port = find_free_port()
    command = [sys.executable, "-m", "dinsift", "serve", "--port", "0", "--wyoming-port", str(port)]
    command += ["--home-assistant", settings.url, "--language", language]
    environment = os.environ | {"DINSIFT_HOME_ASSISTANT_TOKEN": settings.token}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        assert process.stderr
        try:
            next(line for line in process.stderr if line.startswith("Listening"))
            yield port, process.stderr
        finally:
            process.terminate()


def execute_transcript(settings: ConnectionSettings, text: str, *, is_answer: bool = False) -> list[Any]:
    """Return the service calls that Home Assistant makes for `text`."""
    if not text:
        return []
    with open_connection(settings) as connection:
        result = connection.request(
            "call_service",
            domain="benchmark",
            service="execute",
            service_data={"text": text, "is_answer": is_answer},
            return_response=True,
        )
    return list(result["response"]["calls"])


async def transcribe_audio(port: int, samples: Floats) -> str:
    async with AsyncTcpClient("127.0.0.1", port) as client:
        pcm = (samples / np.abs(samples).max() * 16_000).astype("<i2").tobytes()
        for start in range(0, len(pcm), 2048):
            await client.write_event(AudioChunk(MIXING_RATE, 2, 1, pcm[start : start + 2048]).event())
        await client.write_event(AudioStop().event())
        return Transcript.from_event(await client.read_event()).text


def measure_language(noise_directory: Path, language: str, seed: int) -> None:
    """Print one table row, and each failure to standard error."""
    noises = read_noises(noise_directory)
    commands, absent_device_texts = draw_commands(language, seed)
    latencies = []

    def recognize_text(text: str, index: int) -> str:
        samples = mixture(synthesize_speech(text, language, seed, index), index, noises, SNR_DB)
        start_time = time.perf_counter()
        transcript = asyncio.run(transcribe_audio(port, samples))
        latencies.append(time.perf_counter() - start_time)
        return transcript

    with run_home_assistant(language) as settings:
        start_time = time.perf_counter()
        with run_server(settings, language) as (port, log_lines):
            startup_seconds = time.perf_counter() - start_time
            is_correct, is_wrong_action, is_accepted, has_side_effect = [], [], [], []
            for index, command in enumerate(commands):
                transcript = recognize_text(command.text, index)
                calls = execute_transcript(settings, transcript, is_answer=command.is_answer)
                is_correct.append(calls == [command.expected_call])
                is_wrong_action.append(bool(calls) and not is_correct[-1])
                if not is_correct[-1]:
                    print(f"{command.text!r} -> {transcript!r}: {calls}", file=sys.stderr)
            for index, text in enumerate(absent_device_texts):
                transcript = recognize_text(text, index)
                is_accepted.append(bool(transcript))
                has_side_effect.append(bool(execute_transcript(settings, transcript)))
                if transcript:
                    print(f"absent: {text!r} -> {transcript!r}", file=sys.stderr)
            start_time = time.perf_counter()
            with open_connection(settings) as connection:
                connection.request("config/area_registry/create", name="sauna")
            next(line for line in log_lines if "followed a change" in line)
            update_seconds = time.perf_counter() - start_time
    outcomes = is_correct, is_wrong_action, is_accepted, has_side_effect
    print_row(
        language,
        *percents(100 * np.mean(outcome) for outcome in outcomes),
        *(f"{seconds:.1f}" for seconds in (startup_seconds, np.median(latencies), update_seconds)),
    )


def main() -> None:
    data_directory = data_folder(__doc__)
    print_header(
        "Language",
        "correct action %",
        "wrong action %",
        "absent devices accepted %",
        "absent devices with an action %",
        "start-up, s",
        "median decoding time, s",
        "update, s",
    )
    for language in made_up_home.VOCABULARIES:
        measure_language(data_directory / "noise/test-b", language, seed=0)


if __name__ == "__main__":
    main()
