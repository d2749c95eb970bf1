"""Figures while a run goes on, and what becomes of a run when some cannot be computed."""

import asyncio
import time

import psutil
import pytest

from doxa.client.status import read_statuses
from doxa.daemon.runs import settling
from doxa.daemon.runs.settling import Settler, Settling, is_due
from doxa.daemon.storage.database_file import DatabaseFile
from doxa.daemon.storage.writer import Writer
from doxa.planning.tables import MANY_VALUES
from doxa.sql.database import connect
from doxa.sql.memory import LEAN_LIMIT, limited
from doxa.sql.results import LEAN_SLICE_ROWS, Extent, settle
from tests.hosted.server import Server
from tests.sql.runs import add_run
from tests.surveys import hosted, people, table, write_study


def extent(**units):
    return Extent(units, sum(units.values()))


@pytest.mark.parametrize(
    ("shown", "whole", "waited", "due"),
    [
        (extent(m=8), extent(m=16), 24, True),
        (extent(m=8), extent(m=16), 23, False),
        (extent(m=40), extent(m=50), 290, False),
        (extent(m=40), extent(m=50), 300, True),
        (extent(m=1200), extent(m=9000), 290, False),
        (extent(m=1200, slow=0), extent(m=1200, slow=8), 24, True),
        (extent(m=1200, halted=0), extent(m=1500, halted=0), 24, False),
        (extent(m=8), extent(m=8), 9999, False),
    ],
)
def test_a_settling_of_six_seconds_holds_thin_figures_back_least(shown, whole, waited, due):
    assert is_due(Settling(shown, ended=0, seconds=6), whole, now=waited) is due


def test_the_first_figures_wait_only_for_a_whole_wave():
    assert [is_due(None, extent(m=units), now=0) for units in (0, 8)] == [False, True]


async def test_figures_that_fail_are_logged_and_on_record_until_they_succeed(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(settling, "FIRST_SECONDS", 0)
    with connect(tmp_path / "results.duckdb") as db:
        waves = people(1).select(unit=0, wave=1, trials=1)
        add_run(db, {"x": [1]}, {"value": [2]}, options={"x": None}, waves=waves, settled=False)
        db.execute("alter table store.whole_waves rename waves to out_of_the_way")
        (status,) = read_statuses(db)
    writer = Writer(DatabaseFile(tmp_path / "results.duckdb"))
    settler = Settler(writer, status, asyncio.Lock())

    def execute(statement):
        return writer.write(lambda db: db.execute(statement).fetchall())

    keeping_up = asyncio.create_task(settler.keep_up(lambda: True))
    while not (setbacks := await execute("select baseline, cause from store.setbacks")):
        assert not keeping_up.done()
        await asyncio.sleep(0.05)
    keeping_up.cancel()
    [(baseline, cause)] = setbacks
    assert baseline is None and "waves" in cause and "\n" not in cause
    assert "The provisional figures of run 1 failed" in caplog.text
    await execute("alter table store.whole_waves rename out_of_the_way to waves")
    await settler.finish()
    assert await execute("from store.setbacks") == []
    await writer.release()


def test_a_run_outlasts_a_failed_baseline_and_a_pause_from_before_waves(doxa):
    # scikit-learn refuses a number that single precision cannot hold.
    people(150).with_columns(debt=1e39).write_csv(doxa.folder / "study.csv")
    design = {"persona": ["party", "debt"], "baselines": ["random", "forest", "majority"]}
    with Server(latency=0.05) as server:
        rest = table("variables.debt", range=[0, 1e40]) + hosted(server, concurrency=1)
        doxa("run", write_study(doxa.folder, rest, rows=None, **design), "--detach")
        doxa.wait(lambda status: status.models[0].done >= 9)
        doxa.client.pause(1)
        done = doxa.wait().models[0].done
        whole = max(end for end in (8, 16, 24, 32, 40, 50, 62, 78, 98, 122) if end <= done)
        assert doxa.value("select max(n) from metrics where metric = 'accuracy'") == whole

        doxa.client.stop()
        with connect(doxa.home.database) as db:
            db.execute("delete from store.waves; delete from store.whole_waves")
        server.latency = 0
        verdict = " ".join(doxa("run", "study.toml").stdout.split())
    assert doxa.client.status(1).status == "complete"
    assert doxa.value("select count(*) from store.waves") == 150
    assert doxa.sql(
        "select model, n, provisional from metrics "
        "where metric = 'accuracy' and group_by = 'all' order by model"
    ) == [
        {"model": model, "n": 150, "provisional": False}
        for model in ("baseline:majority", "baseline:random", "m")
    ]
    assert "The baseline forest is missing" in verdict
    assert "too large for dtype('float32')" in verdict


def test_an_ordinary_study_settles_in_lean_memory(doxa, server):
    """Otherwise every run would be settled twice."""
    design = {"ask": ["vote", "trust"], "baselines": ["random", "majority"]}
    study = write_study(doxa.folder, hosted(server), rows=1000, top='vary = "standard"', **design)
    doxa("run", study)
    doxa.client.stop()
    with connect(doxa.home.database) as db, limited(db, LEAN_LIMIT):
        db.execute("delete from store.metrics")
        settle(db, 1, LEAN_SLICE_ROWS)
        assert db.sql("select max(n) from metrics").fetchall() == [(1000,)]


def test_a_large_run_is_whole_when_its_client_returns_and_again_after_a_kill(doxa, server):
    """Its units' values are stored beside its first requests."""
    server.fault = lambda asked: "hang"
    rows = MANY_VALUES // 5 + 1
    study = write_study(doxa.folder, hosted(server), rows=rows, data={"sample": 20})
    doxa("run", study, "--detach")
    assert doxa.value("select count(*) from store.truths") == 5 * rows
    psutil.Process(doxa.daemon_pid()).kill()
    while doxa.home.has_daemon():  # it shows as dead before its last thread lets go of the file
        time.sleep(0.01)
    with connect(doxa.home.database) as db:
        db.execute("delete from store.truths; delete from store.members")  # as if it came sooner
    server.fault = lambda asked: None
    doxa("run", study)
    assert doxa.value("select count(*) from store.truths") == 5 * rows
    assert doxa.value("select max(n) from metrics where metric = 'accuracy'") == 20
