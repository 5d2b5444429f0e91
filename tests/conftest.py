import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import settings

import dinsift
from dinsift.models.whisper.download import model_folder
from tests.support import SPEECH, train_quickly

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """Real recordings, which are not part of the project."""
    if not os.environ.get("DINSIFT_DATA"):
        pytest.skip("set DINSIFT_DATA to the folder of real recordings; see docs/benchmarks.md")
    return Path(os.environ["DINSIFT_DATA"]).resolve()


@pytest.fixture(scope="session")
def formats():
    """Other projects' public test files."""
    if not os.environ.get("DINSIFT_FORMATS"):
        pytest.skip("set DINSIFT_FORMATS to the folder of reference files; see docs/architecture.md")
    return Path(os.environ["DINSIFT_FORMATS"]).resolve()


@pytest.fixture(scope="session")
def chromium():
    """Starts a headless browser with some more flags."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("install Chromium to test the pages")
    from playwright.sync_api import sync_playwright

    @contextmanager
    def launch(*flags):
        offline = [
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--disable-quic",
        ]
        with sync_playwright() as playwright:
            yield playwright.chromium.launch(executable_path=program, args=[*offline, *flags])

    return launch


@pytest.fixture(scope="session")
def digits():
    return dinsift.load()


@pytest.fixture(scope="session")
def whisper():
    """The folder of the smallest pretrained model."""
    try:
        return model_folder("whisper-tiny")
    except dinsift.ModelError as failure:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(failure))


@pytest.fixture(scope="session")
def commands():
    """Five Russian commands, learnt from single words."""
    return train_quickly(SPEECH / "commands.tsv", jobs=1)


@pytest.fixture(scope="session")
def commands_file(commands, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "commands.dinsift"
    commands.save(path)
    return path


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DINSIFT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def pytest_collection_modifyitems(items):
    """Files with a long test start first, so that no core is idle at the end."""
    slow = (
        "test_real_",
        "test_tutorial",
        "test_quick",
        "test_training",
        "test_systems",
        "test_stream",
        "test_research_pages",
        "test_user_pages",
    )
    items.sort(key=lambda item: not item.path.name.startswith(slow))
