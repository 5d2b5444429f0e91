import json
import os
import shutil
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import dinsift
from dinsift.models.whisper.download import FILES, REVISIONS
from tests.serve.running import running
from tests.support import DIGITS, run, said

WORDS = ["transcribe", DIGITS[0].path, "--words", f"{said(DIGITS[0])}, stop", "--model", "whisper-tiny"]


@contextmanager
def serve_broken_hub(status=200):
    """Yield the environment for a hub that answers with `status` and no content, and the list of its requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            self.send_response(status)
            for header in {
                "Content-Length": 1000 if status == 200 else 0,
                "ETag": '"1"',
                "X-Repo-Commit": REVISIONS["whisper-tiny"],
            }.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()

    with HTTPServer(("127.0.0.1", 0), Handler) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        yield (
            os.environ
            | {
                "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
                "NO_PROXY": "127.0.0.1",
                "HF_HUB_ETAG_TIMEOUT": "10",
            },
            requests,
        )
        hub.shutdown()


def test_once_downloaded_no_request_is_made(whisper):
    with serve_broken_hub() as (environment, requests):
        assert (run(*WORDS, env=environment).stdout, requests) == (f"{said(DIGITS[0])}\n", [])


def test_a_cut_download_gives_one_error(tmp_path):
    with serve_broken_hub() as (environment, requests):
        done = run(*WORDS, env=environment | {"HF_HUB_CACHE": str(tmp_path)})
    assert requests
    assert all(path.startswith("/openai/whisper-tiny/") for path in requests)
    assert (done.returncode, done.stderr.count("error: cannot download whisper-tiny")) == (1, 1)


def test_without_a_network_one_message_says_how_to_give_a_folder(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}", "NO_PROXY": "127.0.0.1"}
        done = run(*WORDS, env=os.environ | hub | {"HF_HUB_CACHE": str(tmp_path)})
    _, message = done.stderr.splitlines()
    assert message.startswith("error: cannot download whisper-tiny: the connection failed")
    assert "refused" in message
    assert message.endswith("into a directory, and give that as --model")


@pytest.mark.parametrize(
    ("status", "variables", "cause"),
    [
        (403, {}, "answered 403 Forbidden"),
        (404, {}, "answered 404 Not Found"),
        (200, {"HF_HUB_OFFLINE": "1"}, "unset HF_HUB_OFFLINE"),
        (200, {"HF_HOME": os.devnull}, f"cannot write to the cache {os.devnull}"),
    ],
)
def test_download_error_names_its_cause(tmp_path, status, variables, cause):
    with serve_broken_hub(status) as (environment, _):
        environment.pop("HF_HUB_CACHE", None)
        process = run(*WORDS, env=environment | {"HF_HOME": str(tmp_path)} | variables)
    assert (process.returncode, cause in process.stderr, "network" in process.stderr) == (1, True, False)


def test_hub_name_selects_the_model(whisper):
    assert run(*WORDS[:-1], "openai/whisper-tiny").stdout == f"{said(DIGITS[0])}\n"
    with pytest.raises(dinsift.ModelError, match="the pretrained models are whisper-tiny"):
        dinsift.load("openai/whisper-huge", words="stop")


def test_a_client_never_causes_a_download(tmp_path):
    with (
        serve_broken_hub() as (environment, requests),
        running(env=environment | {"HF_HUB_CACHE": str(tmp_path)}) as server,
        server.socket(phrase_list=["lights on"]) as client,
    ):
        assert "start the server with --model whisper-base" in json.loads(client.recv(10))["error"]
    assert not requests


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_folder_is_named(whisper, tmp_path, name):
    for other in FILES:
        shutil.copyfile(whisper / other, tmp_path / other)
    os.truncate(tmp_path / name, 1000)
    with pytest.raises(dinsift.ModelError, match="this Whisper model is damaged"):
        dinsift.load(tmp_path, words="stop")
    (tmp_path / name).unlink()
    with pytest.raises(dinsift.ModelError, match=f"it lacks {name}"):
        dinsift.load(tmp_path, words="stop")


def test_the_runtime_keeps_no_telemetry(whisper, tmp_path):
    """It would leave its device id and its queue of events in these folders. It holds back where it sees CI."""
    own = dict.fromkeys(["HOME", "TMPDIR"], str(tmp_path)) | {"PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    done = run(
        "transcribe",
        DIGITS[1].path,
        "--model",
        whisper,
        "--words",
        "five",
        env=own | {"DINSIFT_CACHE": os.environ["DINSIFT_CACHE"]},
    )
    assert (done.stdout, list(tmp_path.iterdir())) == ("five\n", [])
