import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from doxa.sql.catalog import definitions, views
from doxa.sql.database import connect
from doxa.sql.results import settle
from tests.sql.runs import add_run, graded, insert, metrics, rows

VIEWS = list(views().values())
YES_NO = {"q": ["yes", "no"]}


@pytest.mark.parametrize("view", VIEWS, ids=lambda view: view.name)
def test_every_view_says_what_its_rows_and_columns_are(db, view):
    columns = db.sql(f"from {view.name}").columns
    assert view.description.startswith("One row per")
    assert columns[:2] == ["run", "study"]
    assert all(view.meaning(column) for column in columns)
    assert set(view.fields) <= set(columns)


def test_answers_stand_beside_the_truth(db):
    answers = pl.concat(
        [
            graded(np.array([[0.25, 0.75]]), ["yes", "no"], question="q"),
            pl.DataFrame({"unit": [0, 1], "question": "age", "value": 33.0}),
        ],
        how="diagonal",
    )
    people = {"q": ["yes", "no"], "age": [40, None], "weight": [2.5, 1]}
    run = add_run(db, people, answers, options={**YES_NO, "age": None}, settled=False)
    found = db.execute(
        "select answer, probabilities, truth, true_value, weight from answers "
        f"where run = {run} order by trial"
    )
    assert found.fetchall() == [
        ("no", {"yes": 0.25, "no": 0.75}, "yes", None, 2.5),
        (None, None, "40", 40, 2.5),
        (None, None, None, None, 1),
    ]


def test_progress_counts_trials_and_what_they_cost(db):
    answers = {"trial": [0, 0, 1, 2], "status": ["ok", "ok", "refused", "failed"]}
    run = add_run(db, {"q": ["yes"] * 4}, answers, options=YES_NO, settled=False)
    texts = dict.fromkeys(["key", "arm", "unit", "step", "prompt"], "x")
    calls = pl.DataFrame({**texts, "cost": [0.5, 0.25], "try": 1, "trial": 0})
    insert(db, "calls", calls, run=run, model="m", sent_at="2027-01-01")
    found = rows(db, "progress", run).select("planned", "done", "failed", "cost")
    assert found.rows() == [(3, 2, 1, 0.75)]
    assert rows(db, "calls", run)["study"].to_list() == [f"study {run}"] * 2


def test_settling_again_replaces_provisional_results(db):
    answers = {"answer": ["yes", None], "status": ["ok", "failed"]}
    people = {"q": ["yes", "no"], "x": [1, 2]}
    run = add_run(db, people, answers, options={**YES_NO, "x": None})
    assert metrics(db, run)["accuracy"] == 1
    assert rows(db, "metrics", run)["provisional"].all()
    db.execute(f"update store.answers set status = 'ok', answer = 'yes' where run = {run}")
    settle(db, run)
    assert metrics(db, run)["accuracy"] == 0.5
    assert not rows(db, "metrics", run)["provisional"].any()
    assert len(rows(db, "associations", run)) == 2


def test_settling_that_fails_keeps_the_earlier_results(db):
    run = add_run(db, {"x": [1, 2]}, {"value": [1, 3]}, options={"x": None})
    db.execute("alter table store.failures rename rank to out_of_the_way")
    try:
        with pytest.raises(Exception, match="rank"):
            settle(db, run)
    finally:
        db.execute("alter table store.failures rename out_of_the_way to rank")
    assert metrics(db, run)["mae"] == 0.5
    assert db.execute("from duckdb_tables() where temporary").fetchall() == []


def test_a_run_with_no_answers_yet_settles(db):
    run = add_run(db, {"x": [1, 2]}, {"value": [1, 3]}, options={"x": None}, settled=False)
    db.execute(f"delete from store.answers where run = {run}")
    settle(db, run)
    assert rows(db, "metrics", run).is_empty()


READER = """
import duckdb, json, sys
db = duckdb.connect(sys.argv[1], read_only=True, config={"autoload_known_extensions": False})
db.execute("set enable_progress_bar = false")
counts = {source: len(db.execute(f"from {source}").fetchall()) for source in sys.argv[2:]}
print(json.dumps([duckdb.__version__, counts]))
"""


def test_plain_duckdb_1_4_reads_every_view_and_runs_the_macros(tmp_path):
    if not (old := os.environ.get("DOXA_OLD_DUCKDB")):
        pytest.skip("set DOXA_OLD_DUCKDB to a folder into which pip has installed duckdb 1.4")
    rng, path = np.random.default_rng(8), tmp_path / "results.duckdb"
    people = {"q": rng.choice(["yes", "no"], 100), "g": np.arange(100) % 2}
    people |= {"labelled": np.arange(100) < 80}
    answers = [graded(rng.dirichlet([1, 1], 100), ["yes", "no"], model=name) for name in "ab"]
    sources = [view.name for view in VIEWS] + ["compare_runs(1, 1)"]
    sources += [f"{macro.name}(1)" for macro in definitions() if macro.table and macro.lasting]
    with connect(path) as db:
        add_run(
            db,
            people,
            pl.concat(answers),
            options={**YES_NO, "g": None},
            groups=["g"],
            persona=["g"],
        )
        expected = {source: len(db.execute(f"from {source}").fetchall()) for source in sources}
    command = [sys.executable, "-c", READER, path, *sources]
    output = subprocess.check_output(command, env={**os.environ, "PYTHONPATH": old})
    version, counts = json.loads(output)
    assert version.startswith("1.4.")
    assert counts == expected


def test_an_absurd_number_does_not_stop_the_settling(db):
    answers = {"unit": [0, 0, 1], "repeat": [1, 2, 1], "value": [1e300, 1, 2]}
    run = add_run(db, {"x": [1, 2]}, answers, options={"x": None})
    assert metrics(db, run)["mae"] == pytest.approx(2.5e299)


def test_the_writer_goes_on_while_a_run_settles(tmp_path):
    with connect(tmp_path / "results.duckdb") as db, ThreadPoolExecutor(1) as pool:
        run = add_run(db, {"x": range(1, 5000)}, {"value": [1]}, options={"x": None}, settled=False)
        first = pl.DataFrame({"model": "m", "question": "x", "status": "ok"})
        settling, unit = pool.submit(settle, db.cursor(), run), 0
        while not settling.done():
            unit += 1
            place = {"trial": unit, "unit": unit, "repeat": 1, "condition": 0}
            insert(db, "answers", first, run=run, value=1, **place)
        settling.result()
        [seen] = set(metrics(db, run, "n").values())
        assert seen <= unit + 1 == len(rows(db, "answers", run))


def test_a_run_settled_in_slices_has_the_same_results(db):
    rng = np.random.default_rng(9)
    people = {"q": rng.choice(["yes", "no"], 100), "g": np.arange(100) % 3}
    answers = [graded(rng.dirichlet([1, 1], 100), ["yes", "no"], model=name) for name in "abc"]
    whole = add_run(db, people, pl.concat(answers), options=YES_NO, groups=["g"])
    sliced = add_run(db, people, pl.concat(answers), options=YES_NO, groups=["g"], settled=False)
    settle(db, sliced, slice_rows=600)
    for view in ("metrics", "comparisons"):
        frames = (
            db.sql(f"select * exclude (run, study) from {view} where run = {run} order by all").pl()
            for run in (whole, sliced)
        )
        assert_frame_equal(*frames)
