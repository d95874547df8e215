import pytest

from tests.load.known_server import known_server


@pytest.fixture
def server():
    with known_server() as server:
        yield server
