import pytest

from doxa.sql.database import connect


@pytest.fixture(scope="session")
def db():
    with connect(None) as connection:
        yield connection
