"""No name in a study takes the place of another in its results."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.planning.preparation import prepare
from doxa.planning.tables import create_run
from doxa.sql.database import connect
from doxa.sql.results import settle
from doxa.studies.config.study_file import load_study
from doxa.studies.design.groups import _joined
from tests.sql.runs import add_run, insert, metrics, rows
from tests.surveys import table

NAMES = ["all", "a", "b", "a x b", "n"]


def test_variables_and_values_may_have_any_name(tmp_path):
    rng = np.random.default_rng(2)
    people = pl.DataFrame(
        {
            "all": rng.choice(["all", "some"], 200),
            "a": rng.choice(["p", "p x q"], 200),
            "b": rng.choice(["q x r", "r"], 200),
            "a x b": rng.choice(["u", "v"], 200),
            "n": rng.choice([1.001, 1.002], 200),
        }
    )
    people.write_csv(tmp_path / "s.csv")
    groups = ["all", "a x b", ["a", "b"], "n"]
    (path := tmp_path / "s.toml").write_text(
        table("data", path="s.csv")
        + "".join(table(f'variables."{name}"') for name in NAMES)
        + table("design", persona=["b"], ask=["all", "a", "a x b"], groups=groups)
        + table("models.m", gguf="demo")
    )
    bundle = prepare(load_study(path), path)
    said = {"all": "all", "a": "p", "a x b": "u"}
    answers = pl.DataFrame(
        {"trial": t.number, "unit": t.unit["_unit"], "question": t.question}
        for chunk in bundle.task.chunks()
        for t in chunk
    ).with_columns(answer=pl.col("question").replace(said), repeat=1, condition=0)
    with connect(None) as db:
        create_run(db, 1, 0, bundle)
        insert(db, "answers", answers, run=1, model="m", status="ok")
        settle(db, 1)
        everyone = metrics(db, 1, question="all")["accuracy"]
        sizes = db.sql(
            """select group_by, group_value, n from metrics
            where question = 'all' and metric = 'accuracy'"""
        ).fetchall()
        judged = db.sql("select distinct question, group_by from failures").fetchall()
    assert everyone == pytest.approx((people["all"] == "all").mean())

    def count(**values):
        return len(people.filter(**values))

    assert sorted(sizes) == sorted(
        [
            ("all", "all", 200),
            ('"all"', "all", count(all="all")),
            ('"all"', "some", count(all="some")),
            *(('"a x b"', value, count(**{"a x b": value})) for value in "uv"),
            ('"a" x "b"', '"p" x "q x r"', count(a="p", b="q x r")),
            ('"a" x "b"', '"p x q" x "r"', count(a="p x q", b="r")),
            ('"a" x "b"', "p x r", count(a="p", b="r")),
            ('"a" x "b"', "p x q x q x r", count(a="p x q", b="q x r")),
            *(("n", str(value), count(n=value)) for value in (1.001, 1.002)),
        ]
    )
    # A question is judged in every grouping but the one that goes by its own answer.
    own = {"all": '"all"', "a": '"a" x "b"', "a x b": '"a x b"'}
    assert set(judged) == {(q, g) for q in own for g in [*own.values(), "n"] if g != own[q]}


def test_a_rating_may_be_named_all(db):
    answers = {"unit": [0, 0, 1, 1], "trial": [0, 0, 1, 1], "question": ["all", "cats"] * 2}
    answers |= {"value": [11, 23, 11, 23]}
    people, items = {"all": [10, 10], "cats": [20, 20]}, {"all": None, "cats": None}
    run = add_run(db, people, answers, options=items, task="ratings")
    errors = rows(db, "metrics", run, metric="mae").select("question", "value")
    assert dict(errors.rows()) == {'"all"': 1, "cats": 3, "all": 2}


parts = st.lists(st.sampled_from(["a", "x", "all", " x ", " ", '"']), min_size=1, max_size=3)


@given(st.sets(st.lists(parts.map("".join), min_size=1, max_size=3).map(tuple)).map(sorted))
def test_distinct_combinations_get_distinct_names(combinations):
    names = _joined(combinations, taken=["all"])
    assert len({*names, "all"}) == len(combinations) + 1
