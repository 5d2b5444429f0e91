import os
import re
import signal
import socket
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import loky
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.serve.browsing import send_request
from tests.serve.running import ask, replies, running
from tests.support import DIGITS, in_a_row, jsgf, pcm, run, said

pytestmark = pytest.mark.skipif(
    not Path("/proc/self/task").exists(), reason="these tests find the workers in /proc"
)
SOUND = pcm(in_a_row(0.5, DIGITS[0]))


def find_worker_pids(server):
    children = Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children").read_text().split()
    return [int(pid) for pid in children if "spawn_main" in Path(f"/proc/{pid}/cmdline").read_text()]


def open_stream_on_worker(server, worker, stack):
    """While the others are stopped, only this worker can accept."""
    others = set(find_worker_pids(server)) - {worker}
    for pid in others:
        os.kill(pid, signal.SIGSTOP)
    replies(websocket := stack.enter_context(server.socket()), SOUND)
    for pid in others:
        os.kill(pid, signal.SIGCONT)
    return websocket


def read_metric(server, name):
    return float(
        re.search(rf"^{re.escape(name)} (.*)", send_request(server, "GET", "/metrics")[1].decode(), re.M)[1]
    )


def test_workers_share_the_limit_and_the_metrics_and_one_that_dies_takes_only_its_own():
    with running("--workers", 2, "--max-connections", 2) as server, ExitStack() as stack:
        killed_pid, surviving_pid = find_worker_pids(server)
        lost_stream, kept_stream = (
            open_stream_on_worker(server, pid, stack) for pid in (killed_pid, surviving_pid)
        )
        with pytest.raises(InvalidStatus, match="503"), server.socket():
            pass
        assert read_metric(server, 'dinsift_audio_seconds_total{protocol="vosk"}') == pytest.approx(
            len(SOUND) / 16_000, abs=0.01
        )
        os.kill(killed_pid, signal.SIGKILL)
        with pytest.raises(ConnectionClosed):
            ask(lost_stream, b"\0\0")
        assert ask(kept_stream, {"reset": 1})["text"] == said(DIGITS[0])
        assert "is replaced" in server.process.stderr.readline()
        while len(new_pids := set(find_worker_pids(server)) - {surviving_pid}) < 1:
            time.sleep(0.05)
        new_stream = open_stream_on_worker(server, new_pids.pop(), stack)
        assert read_metric(server, "dinsift_clients") == 2
        server.process.terminate()
        assert ask(new_stream, {"eof": 1})["text"] == said(DIGITS[0])
        assert server.process.wait(30) == 0


def test_by_default_each_core_has_one_and_they_leave_with_a_killed_parent(tmp_path):
    with running(env=os.environ | {"TMPDIR": str(tmp_path)}) as server:
        assert (len(find_worker_pids(server)) or 1) == loky.cpu_count()
        server.process.kill()
    with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", server.port)):
        pytest.fail("a worker still listens")


def test_a_workspace_has_one(tmp_path):
    assert "one worker" in run("serve", "--workspace", tmp_path, "--workers", 2).stderr


@pytest.mark.parametrize("option", ["--grammar", "--sentences"])
def test_every_worker_serves_a_grammar_file(whisper, tmp_path, option):
    texts = {
        "--grammar": jsgf("import <digits.*>; public <code> = <code3> | stop;"),
        "--sentences": "language: en\nintents: {Code: {data: [{sentences: [seven three one, stop]}]}}",
    }
    (tmp_path / "digits.gram").write_text(
        "#JSGF V1.0;\ngrammar digits;\npublic <code3> = <1..9> <1..9> <1..9>;"
    )
    (tmp_path / "commands").write_text(texts[option])
    with running(option, tmp_path / "commands", "--workers", 2) as server, ExitStack() as stack:
        for worker in find_worker_pids(server):
            assert ask(open_stream_on_worker(server, worker, stack), {"eof": 1})["text"] == said(DIGITS[0])
