"""Provisional figures rest on whole waves."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from doxa.sql.catalog import definitions
from doxa.sql.results import settle
from tests.sql import partial_runs
from tests.sql.runs import add_run, insert, metrics, rows

YES_NO = {"q": ["yes", "no"]}
WAVES = pl.DataFrame({"unit": np.arange(30).astype(str), "wave": np.arange(30) // 10 + 1})


def said(model, units, **columns):
    frame = pl.DataFrame({"unit": list(units)}, {"unit": pl.Int64})
    return frame.with_columns(
        trial="unit", model=pl.lit(model), answer=pl.lit("yes"), status=pl.lit("ok")
    ).with_columns(**columns)


def partial_run(db, *answers):
    people = {"q": ["yes", "no", "no"] * 10}
    waves = WAVES.with_columns(trials=1)
    return add_run(db, people, pl.concat(answers), options=YES_NO, waves=waves)


def sizes(db, run):
    return dict(rows(db, "metrics", run, metric="accuracy").select("model", "n").iter_rows())


def test_each_model_counts_its_whole_waves_and_pairs_rest_on_those_of_both(db):
    run = partial_run(
        db,
        said("quick", range(27)),
        said("held_up", [*range(14), *range(15, 30)]),
        said("slow", range(9)),
        said("baseline:majority", range(30)),
    )
    assert sizes(db, run) == {"quick": 20, "held_up": 10, "baseline:majority": 20}
    pairs = rows(db, "comparisons", run, metric="accuracy").select("model", "other", "n")
    assert sorted(pairs.rows()) == [
        ("held_up", "baseline:majority", 10),
        ("held_up", "quick", 10),
        ("quick", "baseline:majority", 20),
    ]
    assert db.sql(f"select max(n) from compare_runs({run}, {run})").fetchall() == [(20,)]


def test_failed_trials_and_a_retry_of_them_take_no_wave_away(db):
    status = pl.when(unit=3).then(pl.lit("failed")).otherwise("status")
    run = partial_run(db, said("m", range(25), status=status))
    assert sizes(db, run) == {"m": 19}
    db.execute(f"delete from store.answers where run = {run} and status = 'failed'")
    settle(db, run)
    assert sizes(db, run) == {"m": 19}
    place = {"question": "q", "repeat": 1, "condition": 0}
    insert(db, "answers", said("m", [3, *range(25, 30)]), run=run, **place)
    settle(db, run)
    assert metrics(db, run)["accuracy"] == pytest.approx(1 / 3)


@pytest.mark.parametrize("task", ["predict", "images", "ratings"])
def test_answers_in_an_unfinished_wave_move_no_figure(db, task):
    rng = np.random.default_rng(3)
    people = {"a": rng.normal(size=30), "b": rng.normal(size=30), "g": np.arange(30) % 2}
    grid = pl.DataFrame({"unit": np.arange(30)})
    for column in ({"known": [0, 1]}, {"model": ["m", "baseline:mean"]}, {"question": ["a", "b"]}):
        grid = grid.join(pl.DataFrame(column), how="cross")
    answers = grid.with_columns(
        trial=2 * pl.col("unit") + pl.col("known"), value=rng.normal(size=len(grid))
    ).with_columns(truth_variance=0.1)
    keys = {"options": {"a": None, "b": None}, "groups": ["g"], "task": task}
    # The last unit has only one of its two trials.
    begun = answers.filter((pl.col("trial") < 59) | (pl.col("model") != "m"))
    partial = add_run(db, people, begun, waves=WAVES.with_columns(trials=2), **keys)
    whole = add_run(db, people, answers.filter(pl.col("unit") < 20), **keys)
    tables = {macro.table for macro in definitions() if macro.table}
    for table in tables - {"settlements", "whole_waves"}:
        frames = (
            db.sql(f"select * exclude (run) from store.{table} where run = {run} order by all").pl()
            for run in (partial, whole)
        )
        assert_frame_equal(*frames)
    assert set(rows(db, "metrics", partial)["n"]) == {20}


def test_provisional_intervals_cover_the_truth_with_party_listed_first(db):
    rng = np.random.default_rng(1)
    truths = partial_runs.true_figures(rng, 500_000)
    # The run stops with half of its sixth wave asked, and those are one party's.
    covered, units = partial_runs.coverage(
        db, rng, truths, ["party", "region", "age"], surveys=400, size=80, done=0.56
    )
    assert units == 40
    # 0.033 is three standard errors of a share of 400.
    assert covered == pytest.approx(dict.fromkeys(truths, 0.95), abs=0.033)
