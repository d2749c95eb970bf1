import pytest

from tests.harness import Doxa
from tests.packages.exchange import Exchange


@pytest.fixture(scope="package")
def exchange(tmp_path_factory):
    author, reviewer = map(tmp_path_factory.mktemp, ("alice", "reviewer"))
    with Doxa(author) as author, Doxa(reviewer) as reviewer:
        yield Exchange(author, reviewer)
