import pytest

from doxa.adapters.gguf.engine import Engine
from doxa.adapters.models import GgufModel
from tests.gguf.toys import toy


@pytest.fixture(scope="session")
def toy_path(tmp_path_factory):
    return toy(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="session")
def load():
    """Loads a model in this process, and gives a function that answers requests with it."""

    def load(path, **keys):
        settings = GgufModel(gguf=str(path), threads=1, **keys)
        engine = Engine(settings)
        return lambda requests, caller=0, **sampling: engine.answer(
            requests, settings.model_copy(update=sampling), caller
        )

    return load
