import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from doxa.sql.database import connect
from tests.sql import planted
from tests.sql.runs import add_run, metrics, rows, verdict_of
from tests.sql.wordings import add_worded, variants_for, worded

SIZE, COUNT = 1200, 6
LEVELS = {"labels": list("aabbcc"), "system": list("121212")}
SHIFTS = [-0.15, -0.15, 0, 0, 0.15, 0.15]


@pytest.fixture(scope="module", params=[False, True], ids=["drawn", "crossed"])
def study(request):
    """One model's shares move with the labels, and another's gaps turn round with the system."""
    rng, db = np.random.default_rng(1), connect(None)
    people = planted.draw_survey(rng, SIZE)
    asked = variants_for(rng, SIZE, COUNT, crossed=request.param)
    keys = {"steady": {}, "shifty": {"shifts": SHIFTS}, "turning": {"slopes": [1.5, -1.5] * 3}}
    models = {
        name: worded(rng, people, asked, "probabilities", **own) for name, own in keys.items()
    }
    forest = planted.forest(people, "vote")
    run = add_worded(db, people, asked, "probabilities", models, forest, variant_levels=LEVELS)
    return db, run, people, models


def by_variant(people, answers):
    """Each variant's figures, by scikit-learn and NumPy."""
    found = []
    for _, own in sorted(answers.partition_by("variant", as_dict=True).items()):
        asked = people[own["unit"]]
        shares, weight = own["probabilities"].list.to_array(3).to_numpy(), asked["weight"]
        truth = np.equal.outer(asked["vote"].to_numpy(), planted.OPTIONS)
        levels = shares.astype(np.float32)  # Rounding errors must not break ties.
        found.append(
            {
                "auc": roc_auc_score(truth, levels, sample_weight=weight),
                "brier": np.average(((shares - truth) ** 2).sum(axis=1), weights=weight),
                "share of Lee": np.average(shares[:, 0], weights=weight),
            }
        )
    return pl.DataFrame(found)


@pytest.mark.parametrize("model", ["shifty", "turning"])
def test_a_metric_is_computed_within_each_variant_and_averaged(study, model):
    db, run, people, models = study
    for expected in by_variant(people, models[model]):
        own = rows(db, "variants", run, model=model, metric=expected.name).sort("variant")
        (whole,) = rows(db, "robustness", run, model=model, metric=expected.name).to_dicts()
        assert own["value"].to_list() == pytest.approx(expected.to_list(), abs=1e-6)
        assert own["levels"][3] == "labels=b, system=2"
        assert (whole["value"], whole["lowest"], whole["highest"]) == pytest.approx(
            (expected.mean(), expected.min(), expected.max()), abs=1e-6
        )
        if expected.name != "share of Lee":
            assert metrics(db, run, model=model)[expected.name] == pytest.approx(whole["value"])


def test_comparisons_agree_with_the_metrics(study):
    db, run, *_ = study
    (row,) = rows(db, "comparisons", run, model="shifty", other="steady", metric="auc").to_dicts()
    own, other = (metrics(db, run, model=name)["auc"] for name in ("shifty", "steady"))
    assert (row["value"], row["difference"]) == pytest.approx((own, own - other))
    assert row["low"] < row["difference"] < row["high"]


def test_where_the_wording_is_all_that_varies_the_interval_is_students(study):
    db, run, people, models = study
    shares = by_variant(people, models["shifty"])["share of Lee"].to_numpy()
    (row,) = rows(db, "robustness", run, model="shifty", metric="share of Lee").to_dicts()
    assert row["wording_sd"] == pytest.approx(np.std(SHIFTS, ddof=1), abs=0.01)
    expected = stats.ttest_1samp(shares, 0).confidence_interval()
    assert (row["low"], row["high"]) == pytest.approx(expected, abs=0.002)


def test_the_variance_is_laid_to_the_factor_that_made_it(study):
    db, run, *_ = study
    found = rows(db, "wording_factors", run, model="shifty", metric="share of Lee")
    assert dict(found.select("factor", "share").rows()) == pytest.approx(
        {"labels": 1, "system": 0}, abs=0.02
    )


def test_the_best_variant_is_scored_on_about_half_of_its_units(study):
    db, run, *_ = study
    (row,) = rows(db, "robustness", run, model="turning", metric="brier").to_dicts()
    (size,) = rows(db, "variants", run, model="turning", metric="brier", variant=row["best"])["n"]
    assert row["best"] % 2 == 1 and 0.3 < row["best_n"] / size < 0.7
    assert row["best_low"] < row["best_value"] < row["best_high"]


def test_the_verdict_says_first_what_flips(study):
    db, run, *_ = study
    verdict = verdict_of(db, run)
    cards = {name: c for c in verdict.cards for name in study[3] if f"{name} " in c.headline}
    assert cards["shifty"].headline.startswith("What shifty answers depends on the wording.")
    assert cards["shifty"].lines[0].text.startswith("Lee leads under 4 of 6 wordings, from 2")
    assert "chiefly by labels" in cards["shifty"].lines[0].text
    assert cards["turning"].lines[0].text.startswith("r with people's own answers runs from -0.")
    assert "wording" not in cards["steady"].headline and cards["steady"].lines[-1].grade == "holds"
    assert "wording" in verdict.ranking.columns
    graded = rows(db, "scorecard", run, question="all", aspect="wording")
    assert set(graded.select("model", "grade", "across_variants").rows()) == {
        ("steady", "matches", "holds"),
        ("shifty", "differs", "flips"),
        ("turning", "matches", "flips"),
    }


def test_a_model_that_is_narrow_under_every_wording_is_not_saved_by_their_variety(db):
    rng = np.random.default_rng(2)
    people, asked = planted.draw_survey(rng, SIZE), variants_for(rng, SIZE, COUNT)
    answers = worded(rng, people, asked, "number", shifts=SHIFTS, fault="too narrow")
    run = add_worded(db, people, asked, "number", {"m": answers})
    (row,) = rows(db, "scorecard", run, question="all", aspect="spread").to_dicts()
    assert answers["value"].std() / people["warmth"].std() > 0.9
    assert row["direction"] == "narrow" and row["value"] == pytest.approx(0.52, abs=0.05)


def test_a_wording_that_moves_two_questions_alike_makes_no_correlation_between_them(db):
    rng = np.random.default_rng(3)
    people = {"a": rng.normal(size=600), "b": rng.normal(size=600)}
    asked = variants_for(rng, 600, COUNT)
    answers = pl.concat(
        asked.with_columns(question=pl.lit(name), value=pl.col("variant") + rng.normal(size=600))
        for name in people
    )
    run = add_run(db, people, answers, options=dict.fromkeys(people))
    assert abs(rows(db, "correlations", run)["predicted"].item()) < 0.1


def test_too_few_people_leave_the_wording_unclear(db):
    rng = np.random.default_rng(4)
    people, asked = planted.draw_survey(rng, 60), variants_for(rng, 60, 12)
    run = add_worded(db, people, asked, "text", {"m": worded(rng, people, asked, "text")})
    (card,) = verdict_of(db, run).cards
    assert card.lines[-1][:2] == ("Wording", "unclear")
    assert "does not change" not in card.lines[-1].text
