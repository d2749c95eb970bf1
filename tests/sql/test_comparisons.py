import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

from tests.sql.oracles import class_metrics, picked, standard_errors
from tests.sql.runs import add_run, graded, rows


def by_metric(frame, column):
    return dict(frame.select("metric", column).iter_rows())


def test_a_baseline_on_some_units_is_compared_on_those_units(db):
    rng, labels = np.random.default_rng(3), list("abc")
    good, poor = rng.dirichlet([0.5] * 3, 400), rng.dirichlet([3] * 3, 240)
    truth = rng.multinomial(1, good).argmax(axis=1)
    weight, cluster = rng.uniform(0.3, 3, 400), np.arange(400) % 8
    people = {"q": np.array(labels)[truth], "weight": weight, "cluster": cluster}
    answers = [graded(good, labels, model="m"), graded(poor, labels, model="baseline:forest")]
    run = add_run(db, people, pl.concat(answers), options={"q": labels})

    def differences(weight):
        own, other = (class_metrics(truth[:240], p[:240], weight[:240]) for p in (good, poor))
        return {name: own[name] - other[name] for name in own}

    found, expected = rows(db, "comparisons", run), differences(weight)
    assert found.select("model", "kind", "other", "n").unique().rows() == [
        ("m", "baseline", "baseline:forest", 240)
    ]
    assert picked(by_metric(found, "difference"), expected) == approx(expected)
    other = class_metrics(truth[:240], poor, weight[:240])
    assert picked(by_metric(found, "other_value"), other) == approx(other)
    errors = standard_errors(differences, weight, cluster)
    assert picked(by_metric(found, "se"), errors) == approx(errors, rel=1e-4)
    assert set(picked(by_metric(found, "outcome"), expected).values()) == {"better"}


@pytest.fixture(scope="module")
def ages():
    rng = np.random.default_rng(4)
    truth = rng.uniform(20, 80, 60)
    return truth, truth + rng.normal(0, 3, 60), truth + rng.normal(0, 12, 60)


def test_arms_models_and_examples_each_differ_in_one_respect(db, ages):
    truth, near, far = ages
    series = [
        ("m", "plain", 0, far),
        ("m", "chain", 0, near),
        ("m", "chain", 2, far),
        ("second", "plain", 0, far),
    ]
    answers = pl.concat(
        pl.DataFrame({"unit": range(60), "model": m, "arm": arm, "examples": count, "value": value})
        for m, arm, count, value in series
    )
    run = add_run(db, {"age": truth}, answers, options={"age": None})
    found = rows(db, "comparisons", run, metric="mae").sort("kind")
    assert found.select("model", "arm", "examples", "kind", "other", "outcome").rows() == [
        ("m", "chain", 0, "arm", "plain", "better"),
        ("m", "chain", 2, "examples", "0", "worse"),
        ("second", "plain", 0, "model", "m", "unclear"),
    ]
    expected = stats.ttest_rel(abs(near - truth), abs(far - truth)).confidence_interval()
    assert found.select("low", "high").row(0) == approx(tuple(expected))
    assert set(rows(db, "comparisons", run, metric="bias")["outcome"]) == {None}


def test_two_runs_are_paired_on_unit_ids(db, ages):
    truth, near, far = ages
    first = add_run(db, {"age": truth}, {"value": near}, options={"age": None}, settled=False)
    later = {"unit": range(59, 9, -1), "value": far[:9:-1]}
    second = add_run(db, {"age": truth}, later, options={"age": None}, settled=False)
    found = db.sql(f"from compare_runs({second}, {first})").pl()
    near_errors, far_errors = abs(near - truth)[10:], abs(far - truth)[10:]
    expected = stats.ttest_rel(far_errors, near_errors).confidence_interval()
    mae = found.filter(metric="mae")
    assert mae.select("low", "high", "n").row(0) == approx((*expected, 50), rel=2e-3)
    assert mae["outcome"].item() == "worse"
    rmse = [np.sqrt(np.mean(errors**2)) for errors in (far_errors, near_errors)]
    assert found.filter(metric="rmse").select("value", "other_value").row(0) == approx(rmse)


def test_ratings_are_compared_on_whole_tables(db):
    """Cell 0 has tables with errors (2, 4) and (9); cell 1 has one with the error 1."""
    model = pl.DataFrame(
        {
            "trial": [0, 0, 1, 2],
            "unit": [0, 0, 0, 1],
            "question": ["a", "b", "a", "b"],
            "value": [52, 54, 59, 51],
            "truth_variance": 1.0,
            "model": "m",
        }
    )
    answers = pl.concat(
        [
            model,
            model.with_columns(value=pl.col("value") * 0 + 50, model=pl.lit("baseline:midpoint")),
        ]
    )
    people = {"a": [50, 50], "b": [50, 50]}
    run = add_run(db, people, answers, options={"a": None, "b": None}, task="ratings")
    found = rows(db, "comparisons", run, metric="mae")
    assert found.select("question", "difference", "n").rows() == [("all", (6 + 1) / 2, 2)]


def test_three_units_that_agree_prove_nothing(db):
    answers = {
        "unit": [0, 1, 2] * 2,
        "model": ["m"] * 3 + ["baseline:random"] * 3,
        "answer": list("aaabbb"),
    }
    run = add_run(db, {"q": list("aaa")}, answers, options={"q": ["a", "b"]})
    found = rows(db, "comparisons", run, metric="accuracy")
    assert found.select("difference", "outcome").rows() == [(1, "unclear")]


def test_past_a_limit_models_are_set_against_the_first_alone(db):
    """Sixty models make 1,770 pairs, and with 3,000 answers each pass the limit."""
    people = {"q": np.arange(3000.0)}
    answers = pl.DataFrame({"unit": range(3000), "value": 1.0})
    for count, expected in ((4, 6), (60, 59)):
        models = (answers.with_columns(model=pl.lit(f"m{n}")) for n in range(count))
        run = add_run(db, people, pl.concat(models), options={"q": None}, settled=False)
        assert db.sql(f"select count(*) from pairs({run})").fetchall() == [(expected,)]
