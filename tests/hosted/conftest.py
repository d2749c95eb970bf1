import pytest

from tests.hosted.server import Server


@pytest.fixture
def server():
    with Server(validate=True) as running:
        yield running
