"""A factor that no SQL names gets its own figures and comparisons."""

from itertools import product

import numpy as np
import polars as pl
import pytest

from doxa.studies.config.task_type import EXAMPLES, Factor
from tests.sql.runs import add_run, metrics, rows

TONE = Factor("tone", None)
HINTS = Factor("hints", None, counts="hint")
TONES = {"warm": 1, "cold": 2, "flat": 4}
UNITS = np.arange(80)


def errs_by(error, units=UNITS, **levels):
    """Answers whose mean absolute error is this."""
    return pl.DataFrame({"unit": units, "value": units + error * (0.5 + units % 2), **levels})


def add(db, answers, factors, **further):
    people = {"x": UNITS, "g": UNITS // 40}
    options = {"options": {"x": None}, "groups": ["g"], "factors": factors}
    return add_run(db, people, pl.concat(answers), **options, **further)


def grid(tones=TONES, counts=(10, 2, 9)):
    return [errs_by(TONES[t] * 20 - n, tone=t, hints=n) for t, n in product(tones, counts)]


def differences(frame):
    found = frame.filter(metric="mae", group_by="all").select(
        "levels", "kind", "other", "difference"
    )
    return {(levels, kind, other): round(by, 9) for levels, kind, other, by in found.rows()}


def test_names_are_set_against_earlier_ones_and_counts_against_the_smallest(db):
    run = add(db, grid(), [TONE, HINTS])
    assert metrics(db, run, levels="tone=cold, hints=9")["mae"] == pytest.approx(31)
    assert len(rows(db, "metrics", run, metric="mae")) == 9
    tones = [("cold", "warm", 20), ("flat", "warm", 60), ("flat", "cold", 40)]
    assert differences(rows(db, "comparisons", run)) == {
        **{(f"tone={t}, hints={n}", "hints", "2"): 2 - n for t in TONES for n in (9, 10)},
        **{(f"tone={t}, hints={n}", "tone", o): by for t, o, by in tones for n in (2, 9, 10)},
    }
    assert rows(db, "factors", run, condition=3).select("factor", "level", "rank").sort(
        "factor"
    ).rows() == [("arm", "main", 1), ("hints", "10", 3), ("tone", "cold", 2)]
    query = f"select all_levels from conditions where run = {run} and condition = 3"
    assert db.sql(query).fetchall() == [({"arm": "main", "tone": "cold", "hints": "10"},)]


def test_a_factor_that_is_not_compared_gets_gains_and_is_ranked_at_its_smallest(db):
    answers = [a.with_columns(truth_variance=0.0) for a in grid(["warm", "cold"], (9, 2))]
    run = add(db, answers, [TONE, HINTS._replace(compared=False)], task="ratings")
    assert set(rows(db, "comparisons", run)["kind"]) == {"tone"}
    assert sorted(rows(db, "gains", run).select("levels", "more", "fewest", "gain").rows()) == [
        (f"tone={tone}, hints=9", "hints", 2, pytest.approx(7)) for tone in ("cold", "warm")
    ]
    ranked = rows(db, "failures", run, group_by="g").drop_nulls("rank")
    assert set(ranked["levels"]) == {"tone=warm, hints=2", "tone=cold, hints=2"}


def test_levels_that_share_no_unit_have_figures_and_no_paired_comparison(db):
    answers = [errs_by(1, UNITS[:40], tone="warm"), errs_by(3, UNITS[40:], tone="cold")]
    run = add(db, answers, [TONE])
    found = rows(db, "metrics", run, metric="mae").select("levels", "value", "n")
    assert sorted(found.rows()) == [("tone=cold", 3, 40), ("tone=warm", 1, 40)]
    assert rows(db, "comparisons", run).is_empty()


def test_two_runs_are_matched_on_levels_however_they_number_them(db):
    first = add(db, [errs_by(1, tone="warm"), errs_by(3, tone="cold")], [TONE])
    answers = [errs_by(9, tone="flat"), errs_by(2, tone="warm"), errs_by(7, tone="cold")]
    second = add(db, answers, [EXAMPLES, TONE])
    assert differences(db.sql(f"from compare_runs({second}, {first})").pl()) == {
        ("tone=warm", "run", str(first)): 1,
        ("tone=cold", "run", str(first)): 4,
    }
