"""Playwright cannot drive Debian's Firefox, so these tests speak WebDriver BiDi to it."""

import json
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager

import pytest
from websockets.sync.client import connect

from tests.serve.running import ask, running
from tests.support import COMMANDS, DIGITS, offline, rows_of, write_manifest

# An unreachable proxy blocks Firefox's background requests. Loopback bypasses it.
OFFLINE = {"network.proxy.type": 1, "network.proxy.socks": "127.0.0.1", "network.proxy.socks_port": 9}
MICROPHONE = {"media.navigator.streams.fake": True, "media.navigator.permission.disabled": True}


class Page:
    def __init__(self, socket):
        self._socket = socket
        self.call("session.new", capabilities={})
        self._context = self.call("browsingContext.create", type="tab")["context"]

    def call(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        return json.loads(self._socket.recv(60))["result"]

    def open(self, url):
        self.call("browsingContext.navigate", context=self._context, url=url, wait="complete")
        self.wait_for_text("model-summary", "In use")

    def evaluate(self, expression):
        options = {"target": {"context": self._context}, "awaitPromise": False, "userActivation": True}
        return self.call("script.evaluate", expression=expression, **options)["result"]

    def click(self, element_id):
        self.evaluate(f"document.getElementById('{element_id}').click()")

    def choose_file(self, file):
        element = self.evaluate("document.getElementById('file')")
        self.call("input.setFiles", context=self._context, element=element, files=[str(file)])

    def wait_for_text(self, element_id, text):
        deadline = time.monotonic() + 60
        while text not in (
            actual_text := self.evaluate(f"document.getElementById('{element_id}').textContent")["value"]
        ):
            assert time.monotonic() < deadline, actual_text
            time.sleep(0.1)


@contextmanager
def launch_firefox(profile, preferences):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("install Firefox to test the page in it")
    profile.mkdir()
    lines = (
        f"user_pref({json.dumps(name)}, {json.dumps(value)});"
        for name, value in (OFFLINE | preferences).items()
    )
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "BiDi listening" in line)
            with connect(f"{address}/session", proxy=None) as socket:
                yield Page(socket)
        finally:
            process.terminate()


def test_file_full_server_lost_connection_and_interrupted_training(tmp_path):
    (workspace := tmp_path / "workspace").mkdir()
    write_manifest(workspace / "corpus.tsv", rows_of(COMMANDS[:5]))
    with launch_firefox(tmp_path / "profile", MICROPHONE) as page:
        with running("--workspace", workspace, "--max-connections", 3, env=offline(tmp_path)) as server:
            page.open(server.url)
            page.choose_file(DIGITS[0].path)
            page.wait_for_text("results", "seven")
            with ExitStack() as other_clients:
                for _ in range(3):
                    ask(other_clients.enter_context(server.socket()), b"\0\0")
                page.click("listen")
                page.wait_for_text("message", "Not listening: the server has its limit of 3 clients")
            page.click("train")
            page.wait_for_text("stage", "…")
        page.click("listen")
        page.wait_for_text("message", "Not listening: the server cannot be reached")
        with running("--workspace", workspace, "--port", server.port, env=offline(tmp_path)):
            page.wait_for_text("message", "Training failed: the server stopped")


def test_denied_microphone_is_explained(tmp_path, server):
    with launch_firefox(
        tmp_path / "profile", {"media.navigator.streams.fake": True, "permissions.default.microphone": 2}
    ) as page:
        page.open(server.url)
        page.click("listen")
        page.wait_for_text("message", "may not use the microphone")
