"""Draws are set against draws, top answers against top answers, and probabilities likewise."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from sklearn import metrics as sk

from doxa.sql.results import settle
from tests.sql.oracles import class_metrics, number_metrics, picked
from tests.sql.runs import add_run, graded, metrics, rows, verdict_of

LABELS, SIZE = list("abc"), 3000
RNG = np.random.default_rng(1)
CHANCES = np.array([[0.7, 0.2, 0.1], [0.35, 0.45, 0.2]])[RNG.integers(2, size=SIZE)]
TRUTH, DRAWN, AGAIN = (RNG.multinomial(1, CHANCES).argmax(axis=1) for _ in range(3))
WEIGHT = RNG.uniform(0.5, 2, SIZE)
PEOPLE = {"q": np.array(LABELS)[TRUTH], "weight": WEIGHT}
BASELINES = [
    graded(CHANCES, LABELS, model="baseline:forest", repeat=1),
    graded(np.tile(CHANCES.mean(axis=0), (SIZE, 1)), LABELS, model="baseline:majority", repeat=1),
]


def written(model, places, repeat=1):
    answer = np.array(LABELS)[places]
    return pl.DataFrame({"unit": range(SIZE), "answer": answer, "model": model, "repeat": repeat})


def study(db, *answers, **further):
    answers = pl.concat([*answers, *BASELINES], how="diagonal")
    return add_run(db, PEOPLE, answers, options={"q": LABELS}, ordered=["q"], **further)


def against(db, run, other, column="other_value", **where):
    found = rows(db, "comparisons", run, other=other, **where)
    return dict(found.select("metric", column).iter_rows())


@pytest.fixture(scope="module")
def mixed(db):
    answers = written("sampler", DRAWN), written("greedy", CHANCES.argmax(axis=1))
    run = study(db, *answers, graded(CHANCES, LABELS, model="stating", repeat=1), settled=False)
    db.execute(f"update store.models set sampled = false where run = {run} and model = 'greedy'")
    settle(db, run)
    return run


def test_a_faithful_sampler_is_set_against_every_draw_that_a_baseline_could_make(db, mixed):
    truth, said = np.repeat(TRUTH, 3), np.tile(range(3), SIZE)
    weight = (WEIGHT[:, None] * CHANCES).ravel()
    expected = picked(class_metrics(truth, np.eye(3)[said], weight), ["accuracy", "auc_hard"])
    expected["kappa"] = sk.cohen_kappa_score(truth, said, sample_weight=weight)
    found = against(db, mixed, "baseline:forest", model="sampler")
    assert picked(found, expected) == approx(expected)
    outcomes = rows(db, "comparisons", mixed, model="sampler", metric="accuracy")
    assert dict(outcomes.select("other", "outcome").iter_rows()) == {
        "baseline:forest": "unclear",
        "baseline:majority": "better",
    }
    # The papers' own figure stays, by which the sampler would lose.
    accuracy = dict(rows(db, "metrics", mixed, metric="accuracy").select("model", "value").rows())
    assert accuracy["sampler"] < accuracy["baseline:majority"]


@pytest.mark.parametrize("model", ["greedy", "stating"])
def test_a_model_that_answers_as_the_forest_would_ties_on_everything(db, mixed, model):
    found = against(db, mixed, "baseline:forest", "difference", model=model)
    assert found == approx(dict.fromkeys(found, 0))
    assert {"accuracy", "kappa", "tvd", "sd_ratio"} <= set(found)
    assert ("auc" in found) == (model == "stating")


def test_probabilities_take_the_other_models_manner_and_unlike_answers_get_no_outcome(db, mixed):
    found = rows(db, "comparisons", mixed, kind="model", metric="accuracy").sort("model", "other")
    assert found.select("model", "other", "manner", "outcome").rows() == [
        ("greedy", "sampler", "mixed", None),
        ("stating", "greedy", "top", "unclear"),
        ("stating", "sampler", "draws", "unclear"),
    ]
    assert against(db, mixed, "sampler", "outcome", model="greedy")["tvd"] == "worse"


def test_repeats_meet_probabilities_on_the_fair_brier_score_and_not_on_auc(db):
    run = study(db, written("m", DRAWN), written("m", AGAIN, repeat=2))
    found = against(db, run, "baseline:forest", "outcome")
    assert (found["brier"], "auc" in found) == ("unclear", False)


def test_images_are_set_against_the_plain_majority_class(db):
    run = study(db, written("m", DRAWN), task="images")
    plain = metrics(db, run, model="baseline:majority")["accuracy"]
    assert against(db, run, "baseline:majority")["accuracy"] == approx(plain)
    assert set(rows(db, "comparisons", run)["manner"]) == {None}


@pytest.mark.parametrize("sampled", [True, False])
def test_a_baselines_draw_of_a_number_adds_any_of_its_residuals(db, sampled):
    rng = np.random.default_rng(6)
    guess = rng.uniform(30, 60, 50).round()
    truth, said = guess + rng.poisson(9, (2, 50))
    weight = rng.uniform(0.5, 2, 50)
    answers = pl.concat(
        pl.DataFrame({"unit": range(50), "model": model, "value": value})
        for model, value in (("m", said), ("baseline:forest", guess))
    )
    people = {"age": truth, "weight": weight}
    run = add_run(db, people, answers, options={"age": None}, sampled=sampled)
    expected = number_metrics(truth, guess, weight)
    if sampled:
        draws = np.add.outer(guess, truth - guess).ravel()
        expected = number_metrics(np.repeat(truth, 50), draws, np.outer(weight, weight).ravel())
    assert picked(against(db, run, "baseline:forest"), expected) == approx(expected, abs=1e-9)


def test_the_tables_show_each_baseline_in_each_manner_and_say_so(db, mixed):
    verdict = verdict_of(db, mixed)
    [table] = verdict.tables
    shown = {name: cells for name, *cells in table.rows}
    for model, note in (("sampler", "draws"), ("greedy", "top answers")):
        like = against(db, mixed, "baseline:forest", model=model)["accuracy"]
        accuracy, _, auc, _ = shown[f"baseline:forest ({note})"]
        assert (accuracy[:5], auc) == (f"{like:.3f}", "-")
        assert f"{model} ({note})" in shown
    assert shown["baseline:forest (probabilities)"] == shown["stating (probabilities)"]
    assert "expected of its draws" in verdict.legend
