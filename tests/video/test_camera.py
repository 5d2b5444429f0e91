"""A video is the camera: for a stream, for `listen`, for the server and for the page."""

import base64
import json
import signal
import subprocess

import cv2
import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

import dinsift
from dinsift import AudioError, SettingsError
from dinsift.video.camera import _Device
from tests.filming import drawn_mouths, film, film_speech, filmed_commands
from tests.serve.browsing import get_microphone_flags, get_results, press_button
from tests.serve.running import ask, running
from tests.support import (
    DINSIFT,
    ORDERS,
    RATE,
    fake_microphone,
    grammar,
    heed_interrupts,
    run,
    said,
    train_quickly,
)

ORDER = ORDERS[0]
SPEECH = np.pad(ORDER.read(RATE), (RATE, 3 * RATE))
DROWNED = np.float32(SPEECH + np.random.default_rng(0).normal(0, 8 * SPEECH.std(), len(SPEECH))) / 8
TIMES = np.arange(0, len(SPEECH) / RATE, 1 / 25)
PICTURES = list(drawn_mouths(SPEECH, TIMES))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("camera")
    sentences = grammar(f"public <s> = {' | '.join(map(said, ORDERS))};")
    options = {"system": "av-splice+lips", "gaussians": 4, "regions": 16, "grammar": sentences, "jobs": 1}
    train_quickly(filmed_commands(folder), **options).save(folder / "lips.dinsift")
    return folder / "lips.dinsift"


@pytest.fixture(scope="module")
def recognizer(model):
    return dinsift.load(model)


def streamed(recognizer, sound, *, lag=0.0, since=0.0, until=np.inf):
    """Each utterance comes with the seconds of sound that the stream had taken by then."""
    stream, given, waiting = recognizer.stream(RATE), [], [*zip(TIMES, PICTURES, strict=True)]
    for block in np.array_split(sound, len(sound) // 800):
        while waiting and waiting[0][0] + lag <= stream.duration:
            time, picture = waiting.pop(0)
            if since <= time < until:
                stream.accept_picture(picture, time)
        given += [(each, stream.duration) for each in stream.accept(block) if each.accepted]
    return stream, given


@pytest.mark.parametrize("camera", [{}, {"lag": 0.3}, {"since": 0.5}])
def test_a_stream_reads_what_the_noise_drowns_from_pictures_that_may_be_late(recognizer, camera):
    assert streamed(recognizer, DROWNED, until=0)[1] == []
    stream, [(utterance, _)] = streamed(recognizer, DROWNED, **camera)
    assert utterance.text == said(ORDER)
    assert utterance.words[0].start == pytest.approx(
        recognizer.transcribe(SPEECH, RATE).words[0].start, abs=0.15
    )
    assert (stream.mouth.shape, stream.lips_set_aside) == ((55, 81, 3), None)


def test_a_result_needs_less_than_a_second_of_sound_after_the_words(recognizer):
    [(utterance, given_at)] = streamed(recognizer, SPEECH)[1]
    assert given_at - utterance.words[-1].end < 0.9


def test_the_sound_goes_on_when_the_camera_stops(recognizer):
    stream, [(utterance, _)] = streamed(recognizer, SPEECH, until=0.5)
    assert (utterance.text, stream.lips_set_aside) == (said(ORDER), "no face is in view")


def test_bad_pictures_are_refused_and_the_stream_goes_on(recognizer, digits):
    stream = recognizer.stream(RATE)
    stream.accept_picture(PICTURES[0], 0.5)
    for picture, time, message in (
        (PICTURES[0] / 255, 1, "RGB array of uint8"),
        (PICTURES[0][:, :, 0], 1, r"shaped \(56, 82\)"),
        (PICTURES[0][:0], 1, "RGB array"),
        (PICTURES[0], 0.4, "in order of time"),
        (PICTURES[0], np.nan, "in order of time"),
    ):
        with pytest.raises(AudioError, match=message):
            stream.accept_picture(picture, time)
    assert [each.text for each in stream.finish(SPEECH)] == [said(ORDER)]
    with pytest.raises(SettingsError, match="does not read lips"):
        digits.stream(RATE).accept_picture(PICTURES[0])


def test_a_devices_pictures_are_timed_by_the_sound(tmp_path, monkeypatch):
    device = _Device(cv2.VideoCapture(str(film(tmp_path / "a.mp4", PICTURES[:3], TIMES[:3]))))
    with monkeypatch.context() as patch:
        patch.setattr("time.monotonic", iter([100.0, 100.04, 100.08]).__next__)
        device._film()
    times, pictures = zip(*device.read(heard=7, heard_at=100.05), strict=True)
    assert times == pytest.approx([6.95, 6.99, 7.03])
    assert np.abs(pictures[0].astype(int) - PICTURES[0]).mean() < 5


def test_listen_reads_the_lips_of_a_video(model, tmp_path):
    command = [
        *DINSIFT,
        "listen",
        "--model",
        model,
        "--camera",
        film_speech(tmp_path / "a.mp4", SPEECH, sound=None),
    ]
    with subprocess.Popen(
        command,
        env=fake_microphone(tmp_path, DROWNED),
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=heed_interrupts,
    ) as process:
        heard = process.stdout.readline().strip()
        process.send_signal(signal.SIGINT)
    assert (heard, process.returncode) == (said(ORDER), 0)


def test_listen_says_what_is_wrong_with_the_camera(model):
    for options, message in (
        (["--camera"], "this net model does not read lips"),
        (["--camera", "--json"], "this net model does not read lips"),
        (["--model", model, "--camera", "63"], "cannot open the camera 63"),
        (["--model", model, "--camera", "gone.mp4"], "gone.mp4: not found"),
        (["--model", model, "--camera", ORDER.path], "this file has no video"),
    ):
        (line,) = run("listen", *options).stderr.splitlines()
        assert message in line


def as_jpeg(picture):
    return base64.b64encode(cv2.imencode(".jpg", picture[:, :, ::-1])[1]).decode()


def test_the_server_takes_pictures_between_the_sound(model):
    with running("--model", model) as server:
        with server.socket() as socket:
            texts, sound = [], (DROWNED * 32767).astype("<i2")
            for picture, block in zip(PICTURES, np.split(sound, range(640, len(sound), 640)), strict=False):
                seen = ask(socket, {"picture": {"jpeg": as_jpeg(picture)}})
                texts.append(ask(socket, block.tobytes()).get("text"))
        assert [*filter(None, texts)] == [said(ORDER)]
        assert (len(base64.b64decode(seen["mouth"])), seen["lips_set_aside"]) == (55 * 81 * 3, None)
        huge = as_jpeg(np.zeros((2000, 2000, 3), np.uint8))
        for picture in (
            {"jpeg": "no Base64"},
            {"jpeg": "AAAA"},
            {"jpeg": ""},
            {"jpeg": huge},
            {"time": 1},
            "text",
        ):
            with server.socket() as socket:
                assert "picture" in ask(socket, {"picture": picture})["error"], json.dumps(picture)[:40]


def test_the_page_shows_the_mouth_and_the_words(chromium, model, tmp_path):
    soundfile.write(microphone := tmp_path / "microphone.wav", SPEECH, RATE)
    camera = film(tmp_path / "camera.y4m", PICTURES, TIMES, codec="wrapped_avframe", rate=25)
    with (
        running("--model", model) as server,
        chromium(*get_microphone_flags(microphone), f"--use-file-for-fake-video-capture={camera}") as browser,
    ):
        page = browser.new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(server.url)
        page.get_by_label("Read my lips").check()
        press_button(page, "Listen")
        expect(page.locator("#lips-state")).to_have_text("The lips are read.", timeout=30_000)
        red, green, blue, alpha = page.evaluate("[...mouth.getContext('2d').getImageData(2, 2, 1, 1).data]")
        assert [red, green, blue, alpha] == pytest.approx([200, 160, 130, 255], abs=15)
        expect(get_results(page).first).to_contain_text(ORDER.words[0], timeout=30_000)
        press_button(page, "Stop")
        expect(page.locator("#lips")).to_be_hidden()
    assert errors == []
