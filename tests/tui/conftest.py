from types import SimpleNamespace

import pytest

from tests.data.files import write_images
from tests.harness import Doxa
from tests.hosted.formats import Says
from tests.hosted.server import Server
from tests.ratings import battery
from tests.tui import studies
from tests.tui.user import finish


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A daemon with a finished run of each task, and one whose every name is awkward."""
    folder = tmp_path_factory.mktemp("monitor")
    server, doxa = Server(studies.answer, fault=studies.fault), Doxa(folder)
    # In the foreground, as one that starts on demand would leave between tests.
    with server, doxa.spawn("daemon") as daemon, doxa:
        assert "Listening" in daemon.stderr.readline()
        model = battery.hosted(server.url)
        doxa.write(studies.PEOPLE, "voters.csv")
        write_images(folder / "faces", studies.FACES)
        grids = "known = [0, 2]\nexamples = [0, 2]\ngroups = ['sex']\nrepeats = 1\n"
        scored = studies.VOTERS.replace('"voters"', '"scored"').replace("reask = 1", studies.SCORED)
        # They all vote for Trump, but for the last.
        many = "".join(battery.hosted(server.url, name).replace("test", "o") for name in "abc")
        many += battery.hosted(server.url, "best")
        texts = {
            "voters": studies.VOTERS
            + model
            + battery.hosted(server.url, "other").replace("test", "o"),
            "scored": scored + model,
            "faces": studies.IMAGES + model,
            "ratings": battery.write_study(folder, grids + model).read_text(),
            "short": studies.SHORT + many,
            "awkward": studies.AWKWARD + battery.hosted(server.url, "m"),
        }
        runs = {name: finish(doxa, doxa.write(text)) for name, text in texts.items()}
        yield SimpleNamespace(doxa=doxa, **runs)


@pytest.fixture
def server():
    with Server(lambda asked: Says("A")) as made:
        yield made
