import http.client
import json
import os
import socket
import time
from contextlib import ExitStack

import openai
import pytest
import soundfile
from websockets.exceptions import ConnectionClosed, InvalidStatus
from wyoming.audio import AudioChunk
from wyoming.event import read_event, write_event

from tests.serve.running import ask, replies, running
from tests.support import DIGITS, RATE, in_a_row, pcm, quiet, run, said

TAKE = DIGITS[0]
SOUND = pcm(in_a_row(0.3, TAKE, 0.3))


def status(server, path="/health", method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=10)
    connection.request(
        method, path, headers={name.replace("_", "-"): value for name, value in headers.items()}
    )
    return connection.getresponse().status


def heard(server, **options):
    with server.socket(**options) as client:
        replies(client, SOUND)
        return ask(client, {"eof": 1})["text"]


def test_only_loopback_is_open_by_default_and_anything_else_needs_a_token(server):
    assert server.url.startswith("http://127.0.0.1:")
    done = run("serve", "--host", "0.0.0.0", "--port", 0, timeout=60)
    assert (done.returncode, "needs a token" in done.stderr) == (2, True)
    assert "already in use" in run("serve", "--port", server.port, timeout=60).stderr


def test_other_origins_and_foreign_hosts_are_refused(server):
    assert status(server, Host="localhost") == status(server, Origin=server.url) == 200
    assert status(server, Host="evil.example") == status(server, Host="127.0.0.1.evil.example") == 403
    assert status(server, Sec_Fetch_Site="cross-site") == 403
    for origin in ("http://evil.example", "null", "http://127.0.0.1:1"):
        assert status(server, "/v1/audio/transcriptions", "POST", Origin=origin) == 403
        with pytest.raises(InvalidStatus, match="403"):
            heard(server, options={"origin": origin})


def test_a_token_and_exceptions_by_name():
    allowed = ["--allow-host", "pi.lan", "--allow-origin", "https://app.example/"]
    with running(*allowed, env=os.environ | {"DINSIFT_TOKEN": "open sesame"}) as server:
        assert status(server) == status(server, "/health?token=%C3%A9") == 401
        with pytest.raises(openai.AuthenticationError):
            server.openai().audio.transcriptions.create(model="any", file=TAKE.path)
        with pytest.raises(InvalidStatus, match="401"):
            heard(server)
        assert server.openai("open sesame").audio.transcriptions.create(
            model="a", file=TAKE.path
        ).text == said(TAKE)
        assert heard(server, path="/?token=open+sesame", options={"origin": "https://app.example"}) == said(
            TAKE
        )
        assert status(server, Host="pi.lan:80", Authorization="Bearer open sesame") == 200


def test_each_limit_gives_a_clear_refusal_and_no_sound_is_kept(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    soundfile.write(tmp_path / "long.flac", quiet(60), RATE)
    limits = [
        "--max-upload",
        0.5,
        "--max-seconds",
        10,
        "--max-connections",
        2,
        "--idle-seconds",
        2,
        "--wyoming-port",
        0,
    ]
    with running(*limits, env=os.environ | {"TMPDIR": str(scratch)}, cwd=scratch) as server:
        create = server.openai().audio.transcriptions.create
        assert create(model="any", file=TAKE.path).text == said(TAKE)
        with pytest.raises(openai.APIStatusError, match=r"413.*may have 0\.5 MB"):
            create(model="any", file=("big.wav", bytes(600_000)))
        with pytest.raises(openai.APIStatusError, match=r"413.*long\.flac: longer than 10 s"):
            create(model="any", file=tmp_path / "long.flac")
        with server.socket() as client:
            assert "over 10 s" in ask(client, bytes(400_000))["error"]
        with server.socket() as client, pytest.raises(ConnectionClosed, match="1009"):
            ask(client, bytes(600_000))
        with socket.create_connection(("127.0.0.1", server.wyoming_port), 10) as raw:
            raw.sendall(b'{"type": "audio-chunk", "payload_length": 9999999999}\n')
            assert "500,000 bytes" in read_event(raw.makefile("rb")).data["text"]
        with (
            server.socket() as first,
            server.socket(),
            socket.create_connection(("127.0.0.1", server.port), 10) as raw,
        ):
            ask(first, SOUND)
            with pytest.raises(InvalidStatus, match="503"):
                heard(server)
            assert status(server) == 200
            assert json.loads(first.recv(10))["text"] == said(TAKE)
            with pytest.raises(ConnectionClosed, match="idle for 2 s"):
                first.recv(10)
            assert raw.recv(1) == b""
        assert not [path for path in scratch.iterdir() if not path.name.startswith("dinsift-metrics-")]
    assert not list(scratch.iterdir())


def test_clients_that_stall_vanish_or_send_rubbish_affect_no_other(server):
    upload = b"POST /v1/audio/transcriptions HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n"
    upload += b"Content-Type: multipart/form-data; boundary=x\r\n\r\n--x\r\n"
    events = [
        b"[]\n",
        b"{}\n",
        b"\xff" * 70_000,
        b'{"type": "audio-chunk", "data": 7}\n',
        b'{"type": "a", "payload_length": 9}\n',
    ]
    nuisances = [
        (server.port, each) for each in (upload % 9999, upload % 12 + b"rubbish", b"GET / HT", b"\0\1\2")
    ]
    nuisances += [(server.wyoming_port, each) for each in events]
    with ExitStack() as stack, server.socket() as good:
        replies(good, SOUND[:16000])
        for port, message in nuisances * 2:
            stack.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(message)
        stack.enter_context(server.socket()).send(os.urandom(200_001))
        with server.socket() as vanishing:
            vanishing.send(SOUND * 20)
            vanishing.socket.shutdown(socket.SHUT_RDWR)
        replies(good, SOUND[16000:])
        assert ask(good, {"eof": 1})["text"] == said(TAKE)
    assert heard(server) == said(TAKE)


def test_sigterm_finishes_the_utterances_in_hand():
    with (
        running("--wyoming-port", 0) as server,
        server.socket() as speaking,
        server.socket() as paused,
        server.socket() as idle,
        socket.create_connection(("127.0.0.1", server.wyoming_port), 20) as raw,
    ):
        write_event(AudioChunk(RATE, 2, 1, SOUND).event(), events := raw.makefile("rwb"))
        replies(speaking, SOUND[:20000])
        replies(paused, SOUND)
        server.process.terminate()
        with pytest.raises(ConnectionClosed, match="1001"):
            idle.recv(10)
        assert status(server) == 503
        time.sleep(0.5)
        replies(speaking, SOUND[20000:])
        assert ask(speaking, {"eof": 1})["text"] == json.loads(paused.recv(20))["text"] == said(TAKE)
        assert read_event(events).data["text"] == said(TAKE)
        assert server.process.wait(20) == 0
