import pytest

from doxa.planning.preparation import prepare
from doxa.studies.config.study_file import load_study
from tests.surveys import write_study


@pytest.fixture
def make(tmp_path):
    """A prepared study on generated data."""

    def make(*rest, **keys):
        path = write_study(tmp_path, *rest, **keys)
        return prepare(load_study(path), path)

    return make
