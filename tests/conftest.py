import os
import signal
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from tests.harness import Doxa

settings.register_profile("doxa", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("doxa")
# A background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Hundreds of commands are started, and each would compile Doxa anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# No test may find a developer's own key files.
os.environ["DOXA_KEYS"] = os.devnull
if "PYTEST_XDIST_WORKER" in os.environ:
    # A local model takes a thread a core, and all of them wait for the one that shares its core.
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"

EXTRAS = {"clip": "open_clip", "ray": "ray"}
"""A module that each extra installs. torch, which llama.cpp's converter needs, comes with clip."""
COSTLY_FIXTURES = ("reported", "finished", "exchange")


def pytest_configure(config):
    config.addinivalue_line("markers", "extra(name): needs one of Doxa's optional parts")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A worker gets a whole file, or all that share a costly fixture, so that each is made once."""
    for item in items:
        shared = (name for name in COSTLY_FIXTURES if name in item.fixturenames)
        own = "extra" if item.get_closest_marker("extra") else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(next(shared, own)))


def pytest_runtest_setup(item):
    for mark in item.iter_markers("extra"):
        if not find_spec(EXTRAS[mark.args[0]]):
            pytest.skip(f"needs an extra: make test EXTRAS={mark.args[0]}")


@pytest.fixture(scope="session")
def reference():
    """The folder of real survey files, which the project may not redistribute."""
    if not (folder := os.environ.get("DOXA_REFERENCE_DATA")):
        pytest.skip("set DOXA_REFERENCE_DATA to the folder of reference data")
    return Path(folder).resolve()


@pytest.fixture
def doxa(tmp_path, monkeypatch):
    """The `doxa` command, with a home of its own, whose daemon is stopped afterwards."""
    monkeypatch.setenv("DOXA_HOME", str(tmp_path / "home"))
    with Doxa(tmp_path) as made:
        yield made
