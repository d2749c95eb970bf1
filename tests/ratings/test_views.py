from contextlib import closing

import numpy as np
import polars as pl
import pytest
from scipy import stats

from doxa.sql.database import connect
from doxa.sql.queries import query
from tests.sql.runs import add_run

ITEMS = {"cats": None, "dogs": None}


@pytest.fixture(scope="module")
def db():
    with closing(connect(None)) as connection:
        yield connection


def view(db, name, cells, answers):
    run = add_run(db, cells, answers, options=ITEMS, groups=["side"], task="ratings")
    rows = pl.DataFrame(query(db, f"from {name} where run = {run}"))
    return {row["group_value"]: row for row in rows.iter_rows(named=True)}


def test_fidelity_averages_items_then_draws_then_cells(db):
    cells = {"cats": [10.0, 20.0, 30.0], "dogs": [40.0, 50.0, 60.0], "side": ["a", "a", "b"]}
    answers = pl.DataFrame(
        [
            (0, 0, 1, "cats", "ok", 12.0, 4.0),
            (0, 0, 1, "dogs", "ok", 36.0, 4.0),
            (1, 0, 2, "cats", "ok", 19.0, 16.0),
            (1, 0, 2, "dogs", "off_target", None, 900.0),
            (2, 1, 1, "cats", "ok", 20.0, 1.0),
            (2, 1, 1, "dogs", "ok", 54.0, 1.0),
            (3, 2, 1, "cats", "refused", None, 1.0),
            (3, 2, 1, "dogs", "refused", None, 1.0),
        ],
        ["trial", "unit", "repeat", "question", "status", "value", "truth_variance"],
        orient="row",
    )
    rows = view(db, "fidelity", cells, answers)
    a = rows["a"]
    assert (a["error"], a["cells"], a["answer_rate"]) == (((3 + 9) / 2 + 2) / 2, 2, 0.875)
    assert a["excess_mse"] == ((6 + 65) / 2 + 7) / 2
    assert a["noise_floor"] == pytest.approx(stats.halfnorm.mean() * ((2 + 4) / 2 + 1) / 2)
    assert [rows["b"][name] for name in ("error", "cells", "answer_rate")] == [None, 0, 0]


def test_gains_name_the_groups_that_examples_help_and_hurt(db):
    rng = np.random.default_rng(0)
    sides = np.repeat(["helped", "hurt", "same", "few"], [60, 60, 60, 10])
    before = rng.uniform(10, 40, len(sides))
    gains = np.repeat([3, -1, 0, 5], [60, 60, 60, 10]) + rng.normal(0, 1, len(sides))
    answers = {
        "unit": np.tile(np.arange(len(sides)), 2),
        "examples": np.repeat([0, 4], len(sides)),
        "value": np.concatenate([before, before - gains]),
    }
    rows = view(db, "gains", {"cats": 0.0, "dogs": 0.0, "side": sides}, answers)
    effects = {"all": "helps", "helped": "helps", "hurt": "hurts", "same": "unclear", "few": None}
    assert {group: row["effect"] for group, row in rows.items()} == effects
    everyone = rows["all"]
    assert (everyone["more"], everyone["fewest"], everyone["examples"]) == ("examples", 0, 4)
    assert (everyone["gain"], everyone["error_before"]) == pytest.approx(
        (gains.mean(), before.mean())
    )
    assert (everyone["low"], everyone["high"]) == pytest.approx(
        stats.ttest_rel(before, before - gains).confidence_interval()
    )


def test_a_gain_that_stands_out_only_among_many_subgroups_is_unclear(db):
    sides = np.repeat(np.arange(20), 40)
    gains = np.tile([1.0, -1.0], 400) + np.where(sides == 0, 0.4, 0)
    answers = {
        "unit": np.tile(np.arange(800), 2),
        "known": np.repeat([0, 1], 800),
        "value": np.concatenate([np.full(800, 20.0), 20 - gains]),
    }
    lucky = view(db, "gains", {"cats": 0.0, "dogs": 0.0, "side": sides}, answers)["0"]
    assert lucky["low"] > 0
    assert (lucky["more"], lucky["effect"]) == ("known", "unclear")
