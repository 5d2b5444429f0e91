"""Drives the page in a real browser, whose microphone is a file."""

import http.client
import subprocess
import sys

import soundfile
from playwright.sync_api import expect

from tests.support import RATE, in_a_row

PHONE_VIEWPORT = {"width": 360, "height": 640}
expect.set_options(timeout=60_000)


def get_microphone_flags(microphone):
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    return [*flags, f"--use-file-for-fake-audio-capture={microphone}"]


def write_audio(path, *pieces, pause_seconds=5):
    """Chromium rereads its microphone file whenever the page opens the microphone, and plays it in a loop."""
    soundfile.write(path, in_a_row(*pieces, pause_seconds), RATE)
    return path


def get_status(page):
    return page.get_by_role("status")


def get_results(page):
    return page.locator("#results li")


def press_button(page, name):
    button = page.get_by_role("button", name=name, exact=True)
    expect(button).to_be_enabled()
    button.press("Enter")


def save_words(page, *lines, expected_status="Saved."):
    page.get_by_label("A word or phrase on each line").fill("\n".join(lines))
    press_button(page, "Save words")
    expect(get_status(page)).to_contain_text(expected_status)


def start_training(page):
    page.get_by_label("Effort").select_option("low")
    press_button(page, "Train")


def record_take(page, phrase, expected_status, button=None, while_recording=lambda: None):
    press_button(page, button or f"Record {phrase}")
    expect(get_status(page)).to_contain_text("Say")
    page.wait_for_timeout(1200)
    while_recording()
    page.locator("button.active").press("Enter")
    expect(get_status(page)).to_contain_text(expected_status)
    expect(page.get_by_role("button", name="Listen")).to_have_attribute("aria-disabled", "false")


def drop_paths(page, *paths):
    """Drop files or directories as the desktop does."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [*map(str, paths)], "dragOperationsMask": 1}
    for event_type in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": event_type, "x": 50, "y": 50, "data": data})


def recognize_files(page, *paths):
    """Return the accepted words of each file, as the page shows them."""
    groups = page.locator("#results [role=group]")
    previous_count = groups.count()
    page.locator("#file").set_input_files(paths)
    expect(groups).to_have_count(previous_count + len(paths))
    return [" ".join(groups.nth(index).locator(".word bdi").all_inner_texts()) for index in range(len(paths))]


def download_model(page, directory):
    with page.expect_download() as download:
        press_button(page, "Download the model")
    download.value.save_as(path := directory / download.value.suggested_filename)
    return path


def run_pasted_code(page, directory, audio_path):
    """Return the output of the page's code, run unchanged in `directory`."""
    expect(page.locator("#code")).to_contain_text("dinsift.load")
    (directory / "order.wav").write_bytes(audio_path.read_bytes())
    code = page.locator("#code").text_content()
    return subprocess.check_output([sys.executable, "-c", code], cwd=directory, encoding="utf-8").strip()


def send_request(server, method, path, body=b"", media_type="audio/wav"):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
    connection.request(method, path, body, {"Content-Type": media_type})
    response = connection.getresponse()
    return response.status, response.read()
