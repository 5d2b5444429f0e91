import pytest

from tests.home.mock_server import run_mock_server


@pytest.fixture
def home_assistant():
    with run_mock_server() as mock:
        yield mock
