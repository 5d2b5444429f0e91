import pytest

from tests.serve.browsing import get_microphone_flags, write_audio
from tests.serve.running import running


@pytest.fixture(scope="session")
def server():
    with running("--model", "bundled", "--wyoming-port", 0) as own:
        yield own


@pytest.fixture(scope="module")
def microphone(tmp_path_factory):
    return write_audio(tmp_path_factory.mktemp("microphone") / "microphone.wav")


@pytest.fixture(scope="module")
def browser(chromium, microphone):
    with chromium(*get_microphone_flags(microphone)) as browser:
        yield browser


@pytest.fixture
def open_page(browser):
    """Opens a URL in a new browser context. A script error or a request to another origin fails the test."""
    pages = []
    errors = []

    def open_url(url, init_script="", **options):
        origin = url.split("/?")[0]
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(60_000)
        page.add_init_script(init_script)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: origin in request.url or errors.append(request.url))
        page.goto(url)
        return page

    yield open_url
    for page in pages:
        page.close()
    assert errors == []
