import asyncio
import io
import json
import urllib.request

import numpy as np
import openai
import pytest
import soundfile
from websockets.exceptions import ConnectionClosedError, ConnectionClosedOK
from websockets.sync.client import connect
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.info import Describe, Info

from dinsift.audio.resampling import resample
from tests.filming import film
from tests.serve.running import ask, replies, running
from tests.support import DIGIT, DIGITS, RATE, hiss, in_a_row, jsgf, pcm, said

TAKE = DIGITS[0]
SOUND, TEXTS = in_a_row(0.5, TAKE, 3, DIGITS[2], 0.5), [said(TAKE), said(DIGITS[2])]


def wav(samples, rate=RATE):
    soundfile.write(content := io.BytesIO(), samples, rate, format="WAV")
    return content.getvalue()


def test_vosk_gets_one_reply_a_frame_and_times_from_the_streams_start(server, digits):
    with server.socket("/any/path", sample_rate=16000.0, model="/etc/passwd") as socket:
        heard = [*replies(socket, pcm(SOUND), 3201), ask(socket, {"eof": 1})]
        with pytest.raises(ConnectionClosedOK):
            socket.recv(10)
    finals = [reply for reply in heard if "partial" not in reply]
    assert {"partial": TEXTS[0]} in heard
    assert [reply["text"] for reply in finals] == TEXTS
    assert [(word["word"], word["start"], word["end"]) for reply in finals for word in reply["result"]] == [
        (word.word, word.start, word.end)
        for word in digits.transcribe(np.frombuffer(pcm(SOUND), "<i2"), RATE).words
    ]


def test_vosk_assumes_8000_hz_and_reset_keeps_the_clock_running(server):
    sound = pcm(resample(in_a_row(0.2, TAKE, 0.2), RATE, 8000))
    with connect(server.url.replace("http", "ws"), proxy=None) as socket:
        finals = []
        for order in ("reset", "eof"):
            replies(socket, sound)
            finals.append(ask(socket, {order: 1}))
    assert [reply["text"] for reply in finals] == [said(TAKE)] * 2
    assert finals[1]["result"][0]["start"] - finals[0]["result"][0]["start"] == pytest.approx(
        len(sound) / 16000, abs=0.002
    )


@pytest.mark.parametrize("size", [10, 10**7])
def test_vosk_takes_a_wav_file_as_sound(server, size):
    content = wav(np.column_stack([resample(SOUND, RATE, 22050)] * 2), 22050)
    with server.socket() as socket:
        heard = [*replies(socket, content[:50], size), ask(socket, content[50:]), ask(socket, {"eof": 1})]
    assert [reply["text"] for reply in heard if "text" in reply] == TEXTS


def test_vosk_takes_each_piece_as_a_wav_of_its_own(server):
    with server.socket() as socket:
        heard = [*(ask(socket, wav(piece)) for piece in np.array_split(SOUND, 9)), ask(socket, {"eof": 1})]
    assert [reply["text"] for reply in heard if "text" in reply] == TEXTS


def test_vosk_alternatives_and_silence(server):
    with server.socket(max_alternatives=3) as socket:
        ask(socket, pcm(in_a_row(TAKE)))
        (rivals,) = ask(socket, {"eof": 1}).values()
    assert [set(each) for each in rivals] == [{"text", "confidence", "result"}] * 3
    assert rivals[0]["text"] == said(TAKE) != rivals[1]["text"]
    with server.socket() as socket:
        assert [ask(socket, b""), ask(socket, pcm(hiss(1))), ask(socket, {"eof": 1})] == [
            {"partial": ""}
        ] * 2 + [{"text": ""}]


def test_vosk_phrase_lists_and_grammars(server):
    with server.socket(phrase_list=["Five nine", "[unk]"], words=False) as socket:
        ask(socket, pcm(in_a_row(DIGITS[1], 0.3, DIGITS[1])))
        assert ask(socket, {"reset": 1}) == {"text": "five five"}
        ask(socket, pcm(in_a_row(TAKE)))
        assert ask(socket, {"reset": 1}) == {"text": "[unk]"}
        for phrases, text in ((["five nine"], ""), (["[unk]"], "[unk]")):
            socket.send(json.dumps({"config": {"phrase_list": phrases}}))
            assert ask(socket, pcm(in_a_row(TAKE))).get("partial") != said(TAKE)
            assert ask(socket, {"reset": 1}) == {"text": text}
        socket.send(
            json.dumps(
                {"config": {"grammar": jsgf(f"public <s> = <d> {{a}} <d> <d>; {DIGIT}"), "details": True}}
            )
        )
        assert ask(socket, pcm(in_a_row(TAKE, 0.7)))["utterances"][0]["slots"] == {"a": TAKE.words[0]}


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ("hello", "must be a JSON object"),
        ("[" * 50_000, "must be a JSON object"),
        ('{"config": {"sample_rate": "fast"}}', "config sample_rate"),
        ('{"config": {"sample_rate": NaN}}', "the sample rate is nan"),
        ('{"config": {"phrase_list": ["ten \\"\\\\"]}}', "lacks these words: \\, ten"),
        (json.dumps({"config": {"phrase_list": ["a" * 18_000]}}), "a word may have 200"),
        (json.dumps({"config": {"phrase_list": ["one"] * 9000}}), "may have 20,000 characters"),
        (json.dumps({"config": {"grammar": jsgf("import <other.*>; public <s> = one;")}}), "other"),
        (
            json.dumps({"config": {"grammar": jsgf(f"public <s> = {'<d> ' * 900}; {DIGIT}")}}),
            "may have 5,000 words",
        ),
    ],
    ids=range(9),
)
def test_vosk_explains_a_mistake_and_closes(server, message, reason):
    with server.socket() as socket:
        socket.send(message)
        assert reason in json.loads(socket.recv(10))["error"]
        with pytest.raises(ConnectionClosedError, match="1008"):
            socket.recv(10)


def test_a_clients_grammar_is_refused_as_soon_as_it_passes_the_limit(server):
    doubling = "".join(f"<r{n}> = [<r{n + 1}>] [<r{n + 1}>];" for n in range(15))
    with server.socket(grammar=jsgf(f"public {doubling} <r15> = one;")) as socket:
        assert "may have 5,000 words" in json.loads(socket.recv(10))["error"]


def test_a_client_that_only_pings_stays_connected():
    with running("--idle-seconds", 1) as server, server.socket(options={"ping_interval": 0.1}) as socket:
        with pytest.raises(TimeoutError):
            socket.recv(3)
        ask(socket, pcm(in_a_row(TAKE)))
        assert ask(socket, {"eof": 1})["text"] == said(TAKE)


def test_openai_formats(server, tmp_path):
    create = server.openai().audio.transcriptions.create
    upload = {"model": "whisper-1", "file": ("call.wav", wav(SOUND))}
    assert create(**upload).text == create(**upload, response_format="text").strip() == " ".join(TEXTS)
    verbose = create(**upload, response_format="verbose_json", timestamp_granularities=["word"])
    assert [word.word for word in verbose.words] == verbose.text.split()
    assert (verbose.language, verbose.duration) == ("en", len(SOUND) / RATE)
    assert [segment.text for segment in verbose.segments] == TEXTS
    type(verbose).model_validate(verbose.to_dict())
    assert server.openai().models.retrieve("dinsift") == server.openai().models.list().data[0]
    start = f"00:00:{verbose.words[0].start:06.3f} --> "
    assert create(**upload, response_format="vtt").startswith(f"WEBVTT\n\n1\n{start}")
    assert create(**upload, response_format="srt").startswith(f"1\n{start.replace('.', ',')}")
    for name in ("a.m4a", "a.webm"):
        assert create(model="any", file=film(tmp_path / name, [], [], SOUND)).text == " ".join(TEXTS)


def test_openai_errors_name_the_upload(server):
    create = server.openai().audio.transcriptions.create
    with pytest.raises(openai.BadRequestError, match=r" notes\.wav: cannot be read"):
        create(model="any", file=("notes.wav", b"no sound"))
    with pytest.raises(openai.BadRequestError, match="response_format must be one of"):
        create(model="any", file=TAKE.path, response_format="diarized_json")
    with pytest.raises(openai.NotFoundError) as refusal:
        server.openai().embeddings.create(model="any", input="text")
    assert refusal.value.type == "invalid_request_error"


def test_wyoming_describes_itself_and_transcribes_one_request_after_another(server):
    stereo = (resample(SOUND, RATE, 44100).repeat(2) * 2**30).astype("<i4").tobytes()
    requests = [
        (pcm(SOUND), (RATE, 2, 1)),
        (stereo, (44100, 4, 2)),
        (pcm(hiss(2)), (RATE, 2, 1)),
        (b"", (RATE, 2, 1)),
    ]

    async def talk():
        async with AsyncTcpClient("127.0.0.1", server.wyoming_port) as client:
            await client.write_event(Describe().event())
            info, texts = Info.from_event(await client.read_event()), []
            for sound, form in requests:
                await client.write_event(Transcribe(language="en").event())
                await client.write_event(AudioStart(*form).event())
                for start in range(0, len(sound), 4096):
                    await client.write_event(AudioChunk(*form, sound[start : start + 4096]).event())
                await client.write_event(AudioStop().event())
                texts.append(Transcript.from_event(await client.read_event()).text)
        return info, texts

    info, texts = asyncio.run(talk())
    assert (info.asr[0].models[0].installed, info.asr[0].models[0].languages) == (True, ["en"])
    assert texts == [" ".join(TEXTS)] * 2 + ["", ""]


def test_health_and_metrics(server):
    get = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    server.openai().audio.transcriptions.create(model="any", file=TAKE.path)
    assert json.load(get(f"{server.url}/health"))["status"] == "ok"
    assert (
        b'dinsift_utterances_total{protocol="openai",verdict="accepted"}'
        in get(f"{server.url}/metrics").read()
    )
