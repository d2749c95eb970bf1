import pytest

from tests.hosted.server import Server


@pytest.fixture
def server():
    with Server() as made:
        yield made
