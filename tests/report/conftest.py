from types import SimpleNamespace

import pytest

from doxa.report import write_report
from doxa.sql.database import connect
from doxa.sql.results import settle
from tests.harness import Doxa
from tests.hosted.server import Server
from tests.ratings.battery import people, write_study
from tests.report.studies import DOLLARS, SCRIPT, SECRET, guess, hosted, write_images, write_predict

GRID = 'known = [0, 1, 2]\nexamples = [0, 2]\ngroups = ["region", "sex", ["region", "sex"]]'
ARMS = '[arms.full]\n[arms.home_only]\npersona = ["home"]'


def _fall_back(doxa, run):
    """Store choices for the off-target replies, as CLIP would if it were installed."""
    doxa.client.stop()
    with connect(doxa.home.database) as db:
        db.execute("update store.answers set fallback_answer = 'fair' where status = 'off_target'")
        settle(db, run)


@pytest.fixture(scope="session")
def reported(tmp_path_factory):
    """A home with a run of each task, numbered in `runs`, and their reports in `pages`."""
    folder = tmp_path_factory.mktemp("reported")
    cells = people()
    cells = cells.with_columns(cells["region"].replace({"east": SCRIPT, "north": DOLLARS}))
    with Server(guess) as server, Doxa(folder) as doxa:
        model = hosted(server.url, more=f'extra = {{ auth = "{SECRET}", top_k = 7 }}')
        doxa("run", write_predict(folder, model, data='labelled = "w < 1.7"', design=ARMS))
        doxa("run", write_study(folder, GRID + model, rows=cells))
        doxa("run", write_images(folder, model))
        _fall_back(doxa, 3)
        runs = {"predict": 1, "ratings": 2, "images": 3}
        pages = {
            task: write_report(doxa.client, doxa.client.status(run), folder, folder / task)
            for task, run in runs.items()
        }
        yield SimpleNamespace(doxa=doxa, runs=runs, pages=pages, folder=folder)
