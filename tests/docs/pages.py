"""Reads the examples of a page of the docs, and runs them as they are written."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import soundfile

from tests.support import RATE, ROOT, fake_microphone, in_a_row, pcm, rows_of, write_manifest

STAND_INS = Path(__file__).with_name("stand_ins")
DOCUMENTED_PORTS = (2700, 10300, 8123, 8786, 8787)
# A command that runs until it is stopped has started once it prints this line.
READY_PATTERNS = {
    r"dinsift serve|systemctl|docker run": r"Listening on",
    r"dask scheduler": r"Scheduler at",
    r"dask worker": r"Registered to",
}


class Block(NamedTuple):
    language: str
    text: str


def read_blocks(page, *languages):
    text = (ROOT / page).read_text(encoding="utf-8")
    blocks = [Block(*match) for match in re.findall(r"^```(\w*)\n(.*?)^```", text, re.S | re.M)]
    return [block for block in blocks if block.language in languages]


def read_commands(page):
    return [line for block in read_blocks(page, "sh") for line in block.text.splitlines()]


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Sandbox:
    """A working directory and an environment with stand-ins for devices and hosts."""

    def __init__(self, directory):
        self.directory = directory / "work"
        self.directory.mkdir()
        self.ports = {port: find_free_port() for port in DOCUMENTED_PORTS}
        self.microphone = []
        """The recordings that each `listen` hears."""
        self._scratch_directory = directory
        self.environment = {
            "PATH": os.pathsep.join(
                map(str, [directory / "bin", Path(sys.executable).parent, os.environ["PATH"]])
            ),
            "PYTHONPATH": os.pathsep.join(filter(None, [str(STAND_INS), os.environ.get("PYTHONPATH")])),
            "STAND_IN_ROOT": str(directory / "root"),
            "NO_PROXY": "127.0.0.1,homeassistant.local",
        }
        (directory / "bin").mkdir()
        for name in ("sudo", "systemctl", "docker"):
            program = directory / "bin" / name
            program.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{STAND_INS}/system.py" {name} "$@"\n')
            program.chmod(0o755)

    def write_text(self, name, text):
        self._get_path(name).write_text(text, encoding="utf-8")

    def write_audio(self, name, samples):
        soundfile.write(self._get_path(name), samples, RATE)

    def write_corpus(self, name, recordings):
        write_manifest(self._get_path(name), rows_of(recordings))

    def run_commands(self, commands):
        """Run each command line in turn, and return its output. A server is stopped as soon as it has started."""
        outputs = []
        with ExitStack() as cluster:
            for command in commands:
                if export := re.match(r"export (\w+)=(\S+)", command):
                    self.environment[export[1]] = export[2]
                elif command.startswith("dask "):
                    outputs.append(cluster.enter_context(self.start_command(command)))
                else:
                    with self.start_command(command) as output:
                        outputs.append(output)
        return outputs

    @contextmanager
    def start_command(self, command):
        """Yield what `command` has printed once it has ended or, if it does not end, once it has started."""
        is_listening = command.startswith("dinsift listen")
        ready_pattern = next(
            (ready for start, ready in READY_PATTERNS.items() if re.search(start, command)), None
        )
        options = self._get_process_options(command)
        if not (is_listening or ready_pattern):
            process = subprocess.run(
                ["bash", "-o", "pipefail", "-c", command], capture_output=True, **options
            )
            assert process.returncode == 0, f"{command}\n{process.stderr}"
            yield process.stdout
            return
        error_stream = None if is_listening else subprocess.STDOUT
        with subprocess.Popen(
            ["bash", "-c", command],
            stdout=subprocess.PIPE,
            stderr=error_stream,
            start_new_session=True,
            **options,
        ) as process:
            try:
                lines = [process.stdout.readline()]
                while lines[-1] and not re.search(ready_pattern or ".", lines[-1]):
                    lines.append(process.stdout.readline())
                assert lines[-1], f"{command}\n{''.join(lines)}"
                yield lines[-1]
            finally:
                os.killpg(process.pid, signal.SIGTERM)
                remaining_output = process.stdout.read()
        assert "dask" in command or "Traceback" not in remaining_output, remaining_output

    def run_python(self, page, preamble=""):
        """Run the page's Python blocks as one program, after the `preamble` that defines what the text assumes."""
        self.write_text(
            "example.py", "\n".join([preamble, *(block.text for block in read_blocks(page, "python"))])
        )
        (output,) = self.run_commands(["python example.py"])
        return output

    def _get_path(self, name):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _get_process_options(self, command):
        environment = dict(os.environ)
        if command.startswith(("dinsift listen", "arecord")):
            directory = Path(tempfile.mkdtemp(dir=self._scratch_directory))
            pieces = [piece for recording in self.microphone for piece in (recording, 3)]
            samples = in_a_row(1, *pieces, 10)
            environment = fake_microphone(directory, samples)
            if command.startswith("arecord"):  # the device converts nothing, and this asks for another format
                (directory / "microphone.raw").write_bytes(pcm(samples))
        environment |= self.environment | {"STAND_IN_PORTS": json.dumps(self.ports)}
        return {"cwd": self.directory, "env": environment, "encoding": "utf-8", "stdin": subprocess.DEVNULL}
