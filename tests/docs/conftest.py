import pytest

from tests.docs.pages import Sandbox


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox(tmp_path)
