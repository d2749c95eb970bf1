import pytest

from doxa.sql.database import connect


@pytest.fixture(scope="session")
def db():
    """One database for all tests, so that each also shows that other runs do not disturb it."""
    with connect(None) as connection:
        yield connection
