import numpy as np
import polars as pl
from pytest import approx

from tests.sql.runs import add_run, metrics, rows

SIZE, LABELLED = 3000, 300


def estimate(db, truth, guess, status="ok", **people):
    labelled = np.arange(SIZE) < LABELLED
    known = pl.Series(np.where(labelled, truth, np.nan)).fill_nan(None)
    people = {"y": known, "labelled": labelled, **people}
    run = add_run(db, people, {"value": guess, "status": status}, options={"y": None})
    return run, rows(db, "estimates", run).row(0, named=True)


def sample(seed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(10, 2, SIZE)
    return rng, truth, truth + rng.normal(3, 1.5, SIZE)


def test_the_unweighted_estimate_follows_the_formula_of_ppi_plus_plus(db):
    _, truth, guess = sample(1)
    run, found = estimate(db, truth, guess)
    y, f, g = truth[:LABELLED], guess[:LABELLED], guess[LABELLED:]
    reliance = np.cov(y, f, ddof=0)[0, 1] / ((1 + len(y) / len(g)) * guess.var(ddof=1))
    variance = np.var(reliance * g) / len(g) + np.var(y - reliance * f) / len(y)
    assert found["estimate"] == approx(reliance * g.mean() + np.mean(y - reliance * f))
    assert found["se"] == approx(variance**0.5, rel=1e-3)
    assert found["n_gained"] == approx(y.var() / variance - LABELLED, rel=1e-3)
    assert (found["n"], found["unlabelled"]) == (LABELLED, SIZE - LABELLED)
    assert set(metrics(db, run, "n").values()) == {LABELLED}


def test_a_shift_moves_the_weighted_estimate_and_not_its_error(db):
    rng, truth, guess = sample(2)
    design = {"weight": rng.lognormal(0, 0.7, SIZE), "cluster": np.arange(SIZE) % 100}
    _, before = estimate(db, truth, guess, **design)
    _, after = estimate(db, truth + 50, guess + 50, **design)
    assert (after["estimate"], after["se"]) == approx((before["estimate"] + 50, before["se"]))


def test_a_useless_model_gains_nothing(db):
    _, truth, guess = sample(3)
    _, found = estimate(db, truth, -guess)
    assert (found["reliance"], found["n_gained"]) == (0, approx(0, abs=1e-6))
    assert found["estimate"] == approx(truth[:LABELLED].mean())


def test_people_who_give_no_answer_do_not_bias_the_estimate(db):
    """The model predicts a value for non-voters too, and a low one."""
    rng, truth, guess = sample(4)
    votes = rng.random(SIZE) < 0.6
    _, found = estimate(db, np.where(votes, truth, np.nan), np.where(votes, guess, guess - 6))
    assert found["reliance"] > 0.1
    assert found["low"] < 10 < found["high"]


def test_people_about_whom_the_model_refuses_still_count(db):
    _, truth, guess = sample(5)
    _, found = estimate(db, truth, guess, status=np.where(truth > 11, "refused", "ok"))
    assert found["n"] == LABELLED
    assert found["low"] < 10 < found["high"]


def test_a_study_with_no_declared_subsample_has_no_estimates(db):
    run = add_run(db, {"y": [1, 2, None]}, {"value": [1, 2, 3]}, options={"y": None})
    assert rows(db, "estimates", run).is_empty()


def test_a_subgroup_with_nobody_labelled_has_no_estimate(db):
    people = {"y": [1, 2, 4, None, None], "labelled": [True] * 3 + [False] * 2, "g": list("aaaab")}
    run = add_run(db, people, {"value": [1, 2, 3, 4, 5]}, options={"y": None}, groups=["g"])
    assert rows(db, "estimates", run, group_by="g")["group_value"].to_list() == ["a"]
