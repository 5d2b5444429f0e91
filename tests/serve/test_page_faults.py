"""After a failure, the page says what happened, gives advice that it can follow, and loses nothing."""

import shutil
import signal
from contextlib import ExitStack

import numpy as np
import pytest
from playwright.sync_api import expect

from dinsift.audio.files import encode_audio
from dinsift.data.workspace.folder import Workspace
from tests.serve.browsing import (
    PHONE_VIEWPORT,
    get_results,
    get_status,
    press_button,
    record_take,
    save_words,
    send_request,
    write_audio,
)
from tests.serve.running import ask, running
from tests.support import COMMANDS, DIGITS, RATE, hiss, in_a_row, jsgf, offline

EXPOSE_MEDIA_STREAM = """
const getUserMedia = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (constraints) => (window.stream = await getUserMedia(constraints));
"""


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace.open(tmp_path / "workspace")
    for take in COMMANDS[4:15:5]:
        workspace.add_take(encode_audio(take.read(RATE), RATE, "wav"), ".wav", "стоп")
    return workspace


@pytest.fixture(autouse=True)
def _reset_microphone(microphone):
    write_audio(microphone, 0.4, COMMANDS[19])


def serve_offline(workspace, *options):
    return running("--workspace", workspace.directory, *options, env=offline(workspace.directory.parent))


def get_transcripts(workspace):
    return [" ".join(take.words) for take in workspace.takes()]


def test_lost_connection_resent_take_and_interrupted_training(open_page, workspace):
    with serve_offline(workspace) as server:
        page = open_page(server.url)
        press_button(page, "Listen")
        expect(get_status(page)).to_have_text("Listening.")
    expect(get_status(page)).to_contain_text("Not listening: the")
    press_button(page, "Listen")
    expect(get_status(page)).to_have_text("Not listening: the server cannot be reached.")
    record_take(page, "стоп", "Not kept: the server cannot be reached.")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    with serve_offline(workspace, "--port", server.port):
        press_button(page, "Send it again")
        expect(get_status(page)).to_have_text("Kept.")
        press_button(page, "Train")
        expect(page.get_by_role("progressbar")).to_be_visible()
    with serve_offline(workspace, "--port", server.port):
        expect(get_status(page)).to_contain_text("Training failed: the server stopped")
        page.reload()
        expect(page.locator("#training-error")).to_contain_text("the server stopped")
    assert (len(workspace.takes()), workspace.model.exists()) == (4, False)


def test_failed_training_names_the_take_after_a_reload(open_page, workspace):
    workspace.takes()[1].path.write_text("not audio")
    with serve_offline(workspace) as server:
        page = open_page(server.url)
        press_button(page, "Train")
        expect(get_status(page)).to_contain_text("Training failed")
        page.reload()
        error = page.locator("#training-error")
        expect(error).to_contain_text('cannot read take 2 of "стоп"')
        expect(error).to_contain_text("redo or remove")
        expect(error).not_to_contain_text("--")
        expect(error).not_to_contain_text(str(workspace.directory))


def test_hung_server_is_reported_and_the_page_recovers(open_page, workspace):
    with serve_offline(workspace) as server:
        page = open_page(server.url)
        press_button(page, "Listen")
        expect(get_status(page)).to_have_text("Listening.")
        server.process.send_signal(signal.SIGSTOP)
        try:
            expect(get_status(page)).to_contain_text("No results: the server does not answer")
            expect(page.get_by_role("alert")).to_contain_text("the server does not answer")
            expect(get_status(page)).to_have_text("Not listening: the server does not answer.")
            record_take(page, "стоп", "Not kept: the server does not answer.")
        finally:
            server.process.send_signal(signal.SIGCONT)
        expect(page.get_by_role("alert")).to_be_empty()
        press_button(page, "Listen")
        expect(get_status(page)).to_have_text("Listening.")


def test_full_server_is_reported(open_page):
    with running("--max-connections", 2, "--wake", "nine") as server, ExitStack() as other_clients:
        page = open_page(server.url)
        expect(page.locator("#model-summary")).to_contain_text("Start with nine")
        page.route("**/api/state*", lambda route: route.abort())
        expect(page.get_by_role("alert")).to_contain_text(
            "cannot be reached"
        )  # no poll holds a connection now
        for _ in range(2):
            ask(other_clients.enter_context(server.socket()), b"\0\0")
        page.unroute("**/api/state*")
        press_button(page, "Listen")
        expect(get_status(page)).to_contain_text("Not listening: the server has its limit of 2 clients")


def test_disconnected_microphone_keeps_the_partial_take(open_page, workspace):
    with serve_offline(workspace) as server:
        page = open_page(server.url, EXPOSE_MEDIA_STREAM)
        for button, status_before, status_after in (
            ("Listen", "Listening.", "Not listening"),
            ("Record стоп", "Say", "Not kept"),
        ):
            press_button(page, button)
            expect(get_status(page)).to_contain_text(status_before)
            page.wait_for_timeout(1200)
            page.evaluate("stream.getTracks()[0].dispatchEvent(new Event('ended'))")
            expect(get_status(page)).to_have_text(
                f"{status_after}: the microphone or the camera was disconnected."
            )
        press_button(page, "Keep what was recorded")
        expect(get_status(page)).to_have_text("Kept.")
    assert len(workspace.takes()) == 4


def test_double_click_disabled_button_and_new_spelling_lose_no_take(open_page, workspace):
    with serve_offline(workspace) as server:
        page = open_page(server.url)
        remove_button = page.get_by_role("button", name="Remove take 1 of стоп")
        remove_button.dblclick(delay=150)
        press_button(page, "Bring back the last removed take of стоп")
        expect(page.get_by_role("button", name="Bring back")).to_have_count(0)
        assert (get_transcripts(workspace), workspace.read_unused_takes()) == (["стоп"] * 3, [])
        record_take(page, "стоп", "Kept.", "Redo take 1 of стоп", lambda: remove_button.click(force=True))
        assert (len(workspace.takes()), len(workspace.read_unused_takes())) == (3, 1)
        save_words(page, "halt")
        expect(page.locator("#problem")).to_have_text(
            "Typed words are not in use: cannot download whisper-base: offline mode is on;"
            " try again later, or record takes of every word and press Train."
        )
        page.get_by_label("Give the takes of стоп to").select_option("halt")
        press_button(page, "Give")
        expect(page.locator(".take")).to_have_count(4)
    assert get_transcripts(workspace) == ["halt"] * 4


def test_take_needs_speech_and_noise_needs_none(workspace):
    gains = np.interp(np.arange(2 * RATE), np.array([0.6, 1, 1.4]) * RATE, [1, 4, 1]).astype(np.float32)
    noise = encode_audio(hiss(2) * gains, RATE, "wav")
    speech = encode_audio(in_a_row(1, DIGITS[0], 1), RATE, "wav")
    uploads = [("?text=go", noise), ("", speech), ("?text=go", speech), ("", noise), ("?anyway=1", speech)]
    with serve_offline(workspace) as server:
        statuses = [
            send_request(server, "POST", f"/api/recordings{query}", body)[0] for query, body in uploads
        ]
    assert statuses == [422, 422, 201, 201, 201]


def test_message_hides_no_control_on_a_phone(open_page, workspace, microphone):
    write_audio(microphone)
    with serve_offline(workspace) as server:
        page = open_page(server.url, viewport=PHONE_VIEWPORT)
        record_take(page, "стоп", "Not kept: it is silent")
        page.evaluate("scrollTo(0, 1e5)")
        last_control = page.locator("#train").bounding_box()
        assert last_control["y"] + last_control["height"] <= page.locator("footer").bounding_box()["y"]
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_VIEWPORT["width"]
        press_button(page, "Dismiss the message")
        expect(get_status(page)).to_be_empty()


def test_invalid_tokens_are_explained_and_can_be_corrected(open_page):
    token = "open+sesame/="
    with running("--token", token) as server:
        paths = ("/api/state", "/page/../api/state", f"/health?token={token}")
        assert [send_request(server, "GET", path)[0] for path in paths] == [401, 401, 200]
        page = open_page(f"{server.url}/?token=%E9")
        expect(page.get_by_role("alert")).to_contain_text("only ASCII characters")
        for typed_token, selector, expected_text in (
            (f"“{token}”", "#connection", "That token contains “"),
            ("incorrect", "#connection", "That token is wrong."),
            (token, "#model-summary", "seven"),
        ):
            page.get_by_label("token").fill(typed_token)
            press_button(page, "Open")
            expect(page.locator(selector)).to_contain_text(expected_text)
        page = open_page(f"{server.url}/?token={token}")
        press_button(page, "Listen")
        expect(get_status(page)).to_have_text("Listening.")
        assert "token" not in page.url


def test_damaged_model_can_be_replaced_by_the_previous_one(open_page, workspace, commands_file):
    shutil.copy(commands_file, workspace.previous_model)
    damaged_content = commands_file.read_bytes()[:-9]
    workspace.model.write_bytes(damaged_content)
    with serve_offline(workspace) as server:
        page = open_page(server.url)
        expect(page.locator("#problem")).to_contain_text(
            "model.dinsift: not a dinsift model, or a damaged one"
        )
        press_button(page, "Use the previous model")
        expect(page.locator("#model-summary")).to_contain_text("стоп")
    assert (workspace.directory / "damaged models/0001.dinsift").read_bytes() == damaged_content


def test_advice_for_unknown_words_names_no_option(open_page, tmp_path):
    with running(env=offline(tmp_path)) as server:
        page = open_page(server.url)
        page.locator("#words").fill("lights on")
        press_button(page, "Try these words")
        expect(get_status(page)).to_contain_text("no model for typed words, so use only: eight, five")
        expect(get_status(page)).not_to_contain_text("--")


def test_advice_for_a_model_without_words_names_no_option(open_page, whisper):
    with running("--model", whisper) as server:
        page = open_page(server.url)
        press_button(page, "Listen")
        expect(get_status(page)).to_contain_text("needs a grammar or words; type some words first.")
        page.locator("#file").set_input_files(DIGITS[0].path)
        expect(get_results(page)).to_contain_text("needs a grammar or words; type some words first.")
        page.get_by_text("Or try a grammar").click()
        page.get_by_label("JSGF grammar").fill(jsgf('public <key> = "#";'))
        press_button(page, "Try this grammar")
        expect(get_status(page)).to_contain_text("no letters: #; write them as spoken")
