"""A home that a release wrote opens whole, and its studies keep their replies."""

import tarfile
from pathlib import Path

import duckdb
import pytest

from doxa.daemon.runs import served
from doxa.planning.launch import launch
from tests.hosted.server import Server
from tests.releases.make_home import BUDGET, PORT, TASKS
from tests.report.studies import guess


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def released(request, doxa):
    with tarfile.open(request.param) as archive:
        archive.extractall(doxa.folder, filter="data")
    return doxa


def rows(table):
    return sorted(map(repr, table.to_pylist()))


def test_every_view_keeps_its_columns_and_rows(released):
    # The file holds its own views, so plain DuckDB shows them as the release did.
    with duckdb.connect(released.home.database, read_only=True) as db:
        names = db.sql("select view_name from duckdb_views() where not internal").fetchall()
        before = {name: db.sql(f"from {name}").to_arrow_table() for (name,) in names}
    assert len(before["runs"]) == 6
    for name, table in before.items():
        now = released.client.sql(f"from {name}")
        assert rows(now.select(table.column_names)) == rows(table), name
    for task in TASKS:
        assert "Verdict" in released("status", f"{task}-complete").stdout
    released("report", "predict-complete")


def test_its_studies_ask_only_what_was_missing(released):
    def run(folder, old="", new=""):
        study = released.folder / folder / "study.toml"
        study.write_text(study.read_text().replace(old, new))
        return released.wait(run=launch(released.client, study, fresh=False, confirm=None))

    with Server(answer=guess, port=PORT) as server:
        for number, task in enumerate(TASKS, 1):
            assert run(f"{task}-complete").run == number
        assert not server.log
        assert run("predict-complete", '/v1"', '/v1/"').status == "complete"
        assert [asked.prompt for asked in server.log] == [served.PROMPT]
        # What the release spent still counts against the budget.
        assert "budget of $2 is used up" in run("predict-paused", "[design]", "[design] ").reason
        assert run("predict-paused", BUDGET, "budget = 999\n").run == 4
        for task in TASKS:
            assert run(f"{task}-paused", BUDGET, "budget = 999\n").status == "complete"
    assert len(released.client.statuses()) == 7
    assert released.sql(
        """select count(*) = count(distinct request) as once, bool_and(used) as needed
        from (select *, key in (select key from store.links) as used from store.calls)
        where error is null"""
    ) == [{"once": True, "needed": True}]
