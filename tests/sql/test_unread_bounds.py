import numpy as np
import polars as pl
import pytest

from tests.sql.runs import add_run, rows

PARTIES = ["red", "green", "black"]


def bounds(db, truths, answers, **people):
    """None stands for a reply that was not read."""
    status = ["off_target" if answer is None else "ok" for answer in answers]
    given = {"answer": pl.Series(answers, dtype=pl.String), "status": status}
    run = add_run(db, {"q": truths, **people}, given, options={"q": PARTIES})
    return rows(db, "unread_bounds", run).sort("position")


def test_the_bounds_are_weighted_and_hold_whatever_the_unread_replies_meant(db):
    random = np.random.default_rng(0)
    truths, meant = random.choice(PARTIES, (2, 300))
    weights = random.uniform(0.2, 3, 300)
    unread = random.random(300) < np.where(meant == "green", 0.66, 0.04)
    answers = [None if lost else str(party) for party, lost in zip(meant, unread, strict=True)]
    found = bounds(db, truths, answers, weight=weights)
    assert found["option"].to_list() == PARTIES
    for row in found.iter_rows(named=True):
        chosen = meant == row["option"]
        expected = [chosen & ~unread, chosen | unread, unread, truths == row["option"]]
        figures = [row[name] for name in ("lowest", "highest", "unread", "truth")]
        assert figures == pytest.approx([np.average(x, weights=weights) for x in expected])
        assert row["lowest"] <= np.average(chosen, weights=weights) <= row["highest"]


def test_they_are_decisive_only_where_the_conclusion_could_change(db):
    people = ["red", "green"] * 100

    def decisive(answers):
        return bounds(db, people, answers).filter(option="green")["decisive"].to_list()

    assert decisive(people) == []
    assert decisive([None, None, *people[2:]]) == [False]  # less than sampling error
    assert decisive(["red"] * 170 + [None] * 30) == [False]  # far off, whatever they meant
    assert decisive(["red"] * 100 + ["green"] * 40 + [None] * 60) == [True]
    assert decisive([None] * 200) == [True]


def test_repeats_share_a_weight_and_gaps_and_dismissed_replies_count_nowhere(db):
    answers = {
        "unit": [0, 0, 1, 1, 2, 3, 4],
        "repeat": [1, 2, 1, 2, 1, 1, 1],
        "answer": ["red", None, "green", "green", None, None, None],
        "status": ["ok", "refused", "ok", "ok", "missing", "failed", "off_target"],
        "read_by": [None] * 6 + ["correction"],
    }
    people = {"q": ["red"] * 5, "weight": [3.0, 1, 1, 1, 1]}
    found = rows(db, "unread_bounds", add_run(db, people, answers, options={"q": PARTIES}))
    assert found.sort("position").select("lowest", "highest", "n").rows() == [
        (0.375, 0.75, 2),
        (0.25, 0.625, 2),
        (0, 0.375, 2),
    ]
