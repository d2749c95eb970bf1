"""Studies with `precision`, through the commands."""

import os
import signal
import zlib

import numpy as np
import polars as pl
import pytest

from doxa.planning.run_estimate import preview
from tests.harness import Doxa
from tests.hosted.server import Server
from tests.surveys import hosted, people, write_study
from tests.tui.user import monitor

ROWS = 3000
DESIGN = {"groups": ["region"], "counterbalance": False, "baselines": ["majority"]}
ASKED = "select model, unit, weight from answers where run = {} and not is_baseline order by all"


def answer(asked):
    """Mostly by party, and the same each time."""
    is_off = zlib.crc32((asked.body["model"] + asked.prompt).encode()) % 4 == 0
    return "AB"[("a Red" in asked.prompt) != is_off]


@pytest.fixture
def server():
    with Server(answer=answer) as running:
        yield running


@pytest.fixture
def doxa(tmp_path):
    """Most of its people live in the north, and few in the west."""
    region = np.random.default_rng(1).choice([1, 2, 3], ROWS, p=[0.89, 0.1, 0.01])
    people(ROWS).with_columns(region=region).write_csv(tmp_path / "study.csv")
    with Doxa(tmp_path) as user:
        yield user


def study(doxa, models, precision, top=""):
    keys = {"rows": None, "top": top, "data": {"weight": "weight"}, "precision": precision}
    return write_study(doxa.folder, models, **keys, **DESIGN)


def test_a_run_stops_by_subgroup_and_is_tightened_later(doxa, server):
    models = hosted(server, "m") + hosted(server, "n")
    path = study(doxa, models, 0.12)
    plan = " ".join(doxa("plan", path).stdout.split())
    assert "too small for 1 subgroup" in plan
    assert "region: the west" in plan

    verdict = " ".join(doxa("run", path).stdout.split())
    status = doxa.client.status(1)
    asked = pl.DataFrame(doxa.sql(ASKED.format(1)))
    units = asked["unit"].n_unique()
    assert status.status == "complete"
    assert [(model.planned, model.done) for model in status.asked] == [(units, units)] * 2
    assert units < ROWS / 5
    assert f"stopped at {units} respondents" in verdict
    assert "provisional" not in verdict
    states = {row["group_value"]: row for row in doxa.sql("from stopping")}
    assert [row["state"] for row in states.values()] == [*["precise"] * 3, "exhausted"]
    assert states["the west"]["asked"] == states["the west"]["available"]

    shares = doxa.sql("from distributions where option = 'Lee' and group_value <> 'the west'")
    assert not any(row["provisional"] for row in shares)
    assert all(row["n"] == states[row["group_value"]]["asked"] for row in shares)
    assert max(row["high"] - row["low"] for row in shares if not row["is_baseline"]) <= 2 * 0.12
    # Half of those asked are from the two small regions, and yet they weigh what they should.
    file = pl.read_csv(doxa.folder / "study.csv").with_columns(unit=pl.col("id").cast(str))
    own = asked.filter(model="m").join(file, on="unit")
    small = own.filter(pl.col("region") > 1)
    assert len(small) / units > 0.4
    assert small["weight"].sum() / own["weight"].sum() == pytest.approx(0.11, abs=0.03)
    (everyone,) = (r for r in shares if (r["model"], r["group_by"]) == ("m", "all"))
    assert everyone["truth"] == pytest.approx(np.average(own["vote"] == 1, weights=own["weight"]))

    assert "No figure changed" in doxa("rescore").stdout
    assert doxa.sql(ASKED.format(1)) == asked.to_dicts()
    doxa("report", "--output", "report.html")
    assert "divided by its chance" in (doxa.folder / "report.html").read_text()

    doxa("run", study(doxa, models, 0.08))
    more = pl.DataFrame(doxa.sql(ASKED.format(2)))
    assert set(asked["unit"]) < set(more["unit"])
    assert doxa.value("select count(*) - count(distinct request) from store.calls") == 0


def test_a_halt_and_a_kill_change_nothing_of_who_is_asked(doxa, server):
    path = study(doxa, hosted(server, "m", concurrency=4) + hosted(server, "n"), 0.1)
    doxa("run", path)
    expected = doxa.sql(ASKED.format(1))

    server.fault = lambda asked: "bad_key" if asked.body["model"] == "n" else None
    doxa("run", path, "--fresh", code=None)
    status = doxa.client.status(2)
    assert status.status == "paused"
    assert status.reason.startswith("n: ")
    assert status.asked[0].done == doxa.value("select max(asked) from stopping where run = 2")

    server.fault, server.latency = lambda asked: None, 0.03
    doxa.client.resume(2)
    doxa.wait(lambda now: now.asked[0].done > status.asked[0].done)
    os.kill(doxa.daemon_pid(), signal.SIGKILL)
    server.latency = 0
    doxa("run", path)
    assert doxa.sql(ASKED.format(2)) == expected


async def test_batches_take_few_rounds_and_the_worst_model_does_not_trip_the_cost_watch(
    doxa, server
):
    server.answer = lambda asked: "BA"["a Red" in asked.prompt]
    model = hosted(server, batch=True, price={"input": 1000, "output": 1000})
    path = study(doxa, model, 0.15, top="budget = 1000\n")
    shown = preview(doxa.client, path).dollars
    doxa("run", path)
    status = doxa.client.status(1)
    assert status.status == "complete"
    assert status.cost > shown.low > 1
    assert 2 <= len(server.batches.jobs) <= 4
    assert preview(doxa.client, path).estimates[0].new == 0
    async with monitor(doxa) as user:
        await user.sees("Precision ±15 points", "4 of 4 groups closed")
        await user.finds(r"region = the west [━╸]+ ±[\d.]+ (\d+)/\1 too few in the data")
