"""Scores over many effects, corrected estimates, and the coverage of intervals."""

import duckdb
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from tests.experiments import simulation
from tests.experiments.studies import RATING, prepared, run_with, verdict_of
from tests.sql.runs import rows


def scores(db, **columns):
    frame = pl.DataFrame({"model": "m", "study": 1, "question": "q", "people_se": 0.0} | columns)
    db.register("many", frame)
    return db.sql("from score_effects('many')").pl()


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.integers(5, 9))
def test_scores_and_their_jackknife_equal_numpys(db, seed, studies):
    random, study = np.random.default_rng(seed), np.arange(4 * studies) % studies
    e = random.normal(0, 0.1, len(study))
    p = 2 * e + random.normal(0, 0.1, len(study))
    found = scores(db, study=study, people=e, predicted=p, people_se=0.02)
    line = stats.linregress(p, e)
    assert dict(found.select("metric", "value").rows()) == approx(
        {
            "r": line.rvalue,
            "adjusted_r": min(line.rvalue * e.std(ddof=1) / (e.var(ddof=1) - 0.02**2) ** 0.5, 1),
            "slope": line.slope,
            "rmse": np.mean((p - e) ** 2) ** 0.5,
            "adjusted_rmse": (np.mean((p - e) ** 2) - 0.02**2) ** 0.5,
            "no_effect_rmse": np.mean(e**2) ** 0.5,
            "gain": 1 - np.sum((p - e) ** 2) / np.sum(e**2),
            "sign_agreement": np.mean(p * e > 0),
        }
    )
    slopes = [stats.linregress(p[study != s], e[study != s]).slope for s in range(studies)]
    reach = stats.t.ppf(0.975, studies - 1) * (np.var(slopes) * (studies - 1)) ** 0.5
    assert found.filter(metric="slope")["high"][0] == approx(line.slope + reach, rel=1e-3)


def test_what_is_undefined_is_null(db):
    found = scores(db, people=[0.1, -0.2, 0.3], predicted=0.0)
    values = dict(found.select("metric", "value").rows())
    assert [values[name] for name in ("r", "slope", "gain", "sign_agreement")] == [
        None,
        None,
        0,
        0.5,
    ]
    assert found["low"].null_count() == len(found)


def messages(folder, seed, size=1400, **keys):
    """Six messages, whose effects are 1 to 6."""
    random, level = np.random.default_rng(seed), np.arange(size) % 7
    trait = random.normal(0, 2, size)
    people = {"message": level, "trait": trait, "y": level + trait + random.normal(0, 2, size)}
    people["known"] = (np.arange(size) < 350) * 1
    variables = {"message": {"says": "Message {}."}, "y": RATING}
    return prepared(folder, people, variables, ask=["y"], treatments=["message"], **keys), people


def test_a_card_and_several_runs_are_set_against_no_effect(db, tmp_path):
    said = 1.5 * pl.col("message").cast(float) + pl.col("trait")
    runs = [
        run_with(db, *messages(tmp_path, seed), value=said, whole=not seed) for seed in range(2)
    ]
    ((headline, lines),) = verdict_of(db, runs[0]).cards
    assert headline.startswith("m gets the sign right on the whole, but its effects are 1.")
    assert [line[:2] for line in lines[:2]] == [("Effects", "differ"), ("v. no effect", "better")]
    pooled = db.sql(f"from compare_effects({runs}) where metric = 'rmse'").pl()
    squares = [rows(db, "effect_scores", run, metric="rmse")["value"][0] ** 2 for run in runs]
    assert pooled.select("n", "value").row(0) == (12, approx(np.mean(squares) ** 0.5))


@pytest.mark.parametrize(("knows", "grade"), [(1, "helps"), (0, "little")])
def test_the_verdict_says_what_predictions_were_worth(db, tmp_path, knows, grade):
    bundle, people = messages(tmp_path, 0, data={"labelled": "known = 1"})
    said = 9 + knows * pl.col("trait") + pl.Series(np.random.default_rng(1).normal(0, 0.3, 9800))
    run = run_with(db, bundle, people, value=said, whole=True)
    lines = {line.aspect: line for line in verdict_of(db, run).cards[0].lines}
    assert lines["Worth"].grade == grade
    assert lines["Cheapest mix"].text.startswith("people alone") == (not knows)
    mixes = db.sql(f"from cheapest_mix({run}, 0.25, 2, 0.01)").pl()
    assert len(mixes) == 6 and (mixes["cost"] <= mixes["cost_alone"]).all()
    with pytest.raises(duckdb.Error, match="must be above 0"):
        db.sql(f"from cheapest_mix({run}, 0.25, 2, 0)").fetchall()


@settings(max_examples=20)
@given(st.floats(-0.5, 0.99), st.floats(1.5, 1000))
def test_no_mix_is_cheaper_than_the_best(db, rho, ratio):
    alone, share = 10_000, max(rho, 0) ** 2
    db.register("need", pl.DataFrame({"alone": alone, "rho": rho, "cost_ratio": ratio}))
    [(people, predictions)] = db.sql("select people, predictions from best_mix('need')").fetchall()
    assert (1 - share) / people + share / max(predictions, people) <= 1.0001 / alone
    tried = np.arange(int(alone * (1 - share)) + 1, alone)
    costs = tried + np.maximum(share / (1 / alone - (1 - share) / tried), tried) / ratio
    assert people + predictions / ratio <= costs.min(initial=alone) + 2


@pytest.mark.parametrize(
    ("simulate", "size", "keys"),
    [
        (simulation.effects, 150, {"clustered": True}),
        (simulation.effects, 100, {"labelled": True}),
        (simulation.coefficients, 5, {"labelled": True, "logistic": True}),
    ],
)
def test_intervals_cover_under_a_biased_model(db, tmp_path, simulate, size, keys):
    """Within three standard errors of 95%. `benchmarks/experiments.py` takes 2,000 of each."""
    found = simulate(db, tmp_path, size, **keys)
    leeway = 3 * (0.95 * 0.05 / found["intervals"]) ** 0.5
    for name in found.keys() & {"people", "predicted", "difference", "corrected"}:
        assert found[name] == approx(0.95, abs=leeway), name
    if "labelled" in keys:
        assert found["worth claimed"] == approx(found["worth found"], rel=0.3)
