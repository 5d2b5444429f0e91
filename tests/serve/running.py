"""The real server as a process of its own, and real clients of it."""

import json
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

import openai
from websockets.sync.client import connect

from tests.support import DINSIFT, RATE


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    wyoming_port: int | None

    @property
    def port(self):
        return int(self.url.rpartition(":")[2])

    @contextmanager
    def socket(self, path="", options=None, **config):
        with connect(
            self.url.replace("http", "ws") + path, proxy=None, max_size=None, **(options or {})
        ) as own:
            own.send(json.dumps({"config": {"sample_rate": RATE} | config}))
            yield own

    def openai(self, key="any"):
        direct = openai.DefaultHttpxClient(trust_env=False)
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key=key, max_retries=0, http_client=direct)


@contextmanager
def running(*options, program=DINSIFT, **popen):
    command = [*program, "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **popen) as process:
        try:
            wyoming = None
            while not (line := process.stderr.readline()).startswith("Listening"):
                assert line, "the server did not start"
                wyoming = int(line.rpartition(":")[2]) if line.startswith("Wyoming on") else wyoming
            yield Server(process, line.split()[2], wyoming)
        finally:
            process.terminate()
        assert "Traceback" not in (messages := process.stderr.read()), messages


def ask(socket, message):
    socket.send(message if isinstance(message, bytes) else json.dumps(message))
    return json.loads(socket.recv(30))


def replies(socket, sound, size=8000):
    return [ask(socket, sound[start : start + size]) for start in range(0, len(sound), size)]
