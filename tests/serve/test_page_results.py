"""The page shows every result, by file and in view."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.serve.browsing import (
    PHONE_VIEWPORT,
    drop_paths,
    get_results,
    get_status,
    press_button,
    write_audio,
)
from tests.support import DIGITS, said


def test_every_utterance_of_a_recording_is_listed_in_order(open_page, server, tmp_path):
    takes = [DIGITS[1], DIGITS[4]] * 5
    audio_path = write_audio(tmp_path / "ten.wav", *(piece for take in takes for piece in (2.5, take)))
    page = open_page(server.url)
    expect(page.locator("#model-summary")).to_contain_text("In use")
    drop_paths(page, audio_path)
    expect(page.get_by_role("group", name="ten.wav").locator(".word bdi")).to_have_text([*map(said, takes)])


def test_dropped_files_and_directories_are_listed_by_file(open_page, server, tmp_path):
    (tmp_path / "calls/monday").mkdir(parents=True)
    shutil.copy(DIGITS[1].path, tmp_path / "calls/<b>10.opus")
    shutil.copy(DIGITS[4].path, tmp_path / "calls/monday/2.opus")
    (tmp_path / "calls/.DS_Store").write_text("hidden")
    (tmp_path / "notes.txt").write_text("not audio")
    (tmp_path / "large.wav").write_bytes(bytes(25_000_001))
    page = open_page(server.url)
    expect(page.locator("#model-summary")).to_contain_text("In use")
    drop_paths(page, tmp_path / "notes.txt", tmp_path / "calls", tmp_path / "large.wav", DIGITS[0].path)
    expect(get_status(page)).to_have_text("2 of 5 files failed.")
    expect(page.locator("#results h3")).to_have_text(
        ["notes.txt", "calls/<b>10.opus", "calls/monday/2.opus", "large.wav", "00.opus"]
    )
    expect(get_results(page)).to_contain_text(["export it as WAV", "five", "six", "limit of 25 MB", "seven"])


@pytest.mark.parametrize("viewport", [{"width": 1280, "height": 600}, PHONE_VIEWPORT])
@pytest.mark.parametrize("source", ["file", "microphone"])
def test_new_result_is_above_the_footer(open_page, server, microphone, viewport, source):
    write_audio(microphone, 0.4, DIGITS[1], pause_seconds=60)
    page = open_page(server.url, viewport=viewport)
    page.get_by_text("Or try a grammar").click()
    if source == "file":
        drop_paths(page, DIGITS[1].path)
    else:
        page.get_by_role("button", name="Listen").dispatch_event("click")
    expect(get_results(page).first).to_contain_text("five")
    result = get_results(page).first.bounding_box()
    assert 0 <= result["y"] <= page.locator("footer").bounding_box()["y"] - result["height"]
    assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
    press_button(page, "Clear the results")
    expect(get_results(page)).to_have_count(0)
