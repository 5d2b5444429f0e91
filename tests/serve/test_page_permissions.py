"""This needs a browser that denies permissions, so it cannot share that of the other page tests."""

from playwright.sync_api import expect

from tests.serve.browsing import get_status, press_button


def test_denied_microphone_is_explained(chromium, server):
    with chromium("--use-fake-device-for-media-stream", "--deny-permission-prompts") as browser:
        page = browser.new_page()
        page.goto(server.url)
        press_button(page, "Listen")
        expect(get_status(page)).to_contain_text("may not use the microphone; allow it")
