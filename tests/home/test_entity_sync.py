"""`benchmarks/home_assistant.py` runs the same code against a real Home Assistant."""

import asyncio
import os
import time

import pytest
import soundfile
from wyoming.asr import Transcript
from wyoming.audio import AudioChunk, AudioStop
from wyoming.client import AsyncTcpClient

from dinsift.home.client import ConnectionSettings
from dinsift.home.entity_sync import stream_grammars
from dinsift.home.grammar_builder import HomeGrammarBuilder
from tests.home.mock_server import TOKEN
from tests.serve.running import running
from tests.support import DIGITS

FIVE = DIGITS[1].path
SIX = DIGITS[4].path


async def transcribe_over_wyoming(port, path):
    samples, sample_rate = soundfile.read(path, dtype="int16")
    async with AsyncTcpClient("127.0.0.1", port) as client:
        await client.write_event(AudioChunk(sample_rate, 2, 1, samples.tobytes()).event())
        await client.write_event(AudioStop().event())
        return Transcript.from_event(await client.read_event()).text


def wait_until(condition):
    """pytest's timeout ends the wait."""
    while not condition():
        time.sleep(0.1)


def test_all_workers_follow_changes_over_one_connection(home_assistant, whisper):
    home_assistant.add_entity("scene.a", "Five 🌙")
    options = ["--model", whisper, "--home-assistant", home_assistant.url, "--wyoming-port", 0]
    with running(*options, env=os.environ | {"DINSIFT_HOME_ASSISTANT_TOKEN": TOKEN}) as server:

        def get_transcripts():
            return [asyncio.run(transcribe_over_wyoming(server.wyoming_port, path)) for path in (FIVE, SIX)]

        assert get_transcripts() == ["five 🌙", ""]
        home_assistant.entries["scene.a"]["name"] = "Six"
        home_assistant.send_event()
        wait_until(lambda: all(get_transcripts() == ["", "six"] for _ in range(4)))
        assert len(home_assistant.connections) == 1

        home_assistant.triggers = ["five"]
        home_assistant.connections[-1].close()
        next(line for line in server.process.stderr if "the last grammar stays in use" in line)
        wait_until(lambda: get_transcripts() == ["five", "six"])
        assert len(home_assistant.connections) == 2


def test_wyoming_sends_the_written_text(whisper, tmp_path):
    path = tmp_path / "sentences.yaml"
    path.write_text("intents: {Pick: {data: [{sentences: ['{n}']}]}}\nlists: {n: {values: ['\"Five\"']}}")
    with running("--model", whisper, "--sentences", path, "--wyoming-port", 0) as server:
        assert asyncio.run(transcribe_over_wyoming(server.wyoming_port, FIVE)) == '"Five"'


@pytest.mark.parametrize(("attribute", "value"), [("token", "another"), ("is_admin", False)])
def test_refused_token_is_not_retried(home_assistant, caplog, attribute, value):
    grammars = stream_grammars(ConnectionSettings(home_assistant.url, TOKEN), HomeGrammarBuilder("en"))
    next(grammars)
    setattr(home_assistant, attribute, value)
    home_assistant.connections[-1].close()
    assert list(grammars) == []
    assert len(home_assistant.connections) == 2
    assert "refused the token" in caplog.text
