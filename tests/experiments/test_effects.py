"""Effects against statsmodels, and against a truth that is planted."""

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from pytest import approx

from tests.experiments.studies import FRAME, RATING, prepared, run_with, verdict_of
from tests.sql.runs import metrics, rows

LEVELS = list(FRAME["shows"])
IS_GAIN, IS_LOSS = pl.col("frame") == "gain", pl.col("frame") == "loss"


def experiment(size, seed=0):
    random = np.random.default_rng(seed)
    people = pl.DataFrame(
        {
            "frame": random.choice(LEVELS, size),
            "sex": random.choice(["f", "m"], size),
            "trait": random.normal(size=size),
            "noise": random.normal(size=size),
            "weight": random.uniform(0.3, 3, size),
            "school": np.arange(size) // 6,
        }
    )
    return people.with_columns(y=pl.col("trait") + pl.col("noise") + IS_GAIN - 2 * IS_LOSS)


def study(folder, people, **keys):
    variables = {"frame": FRAME, "sex": {}, "y": RATING} | keys.pop("variables", {})
    design = {"persona": ["sex"], "ask": ["y"], "treatments": ["frame"]} | keys
    return prepared(folder, people, variables, **design)


def clustered(formula, frame):
    frame = frame.to_pandas()
    fit = smf.wls(formula, frame, weights=frame["weight"]).fit(
        cov_type="cluster", cov_kwds={"groups": frame["school"], "use_correction": False}
    )
    clusters = frame["school"].nunique()
    return fit.params, fit.bse * (clusters / (clusters - 1)) ** 0.5


def test_both_effects_and_their_difference_have_statsmodels_clustered_errors(db, tmp_path):
    people = experiment(300)
    bundle = study(tmp_path, people, data={"weight": "weight", "cluster": "school"})
    said = pl.col("trait") * (1 + IS_GAIN) + 2 * IS_GAIN
    run = run_with(db, bundle, people, value=said)
    found = rows(db, "effects", run, level="gain").row(0, named=True)

    estimates, errors = clustered("y ~ frame", people)
    assert found["people"] == approx(estimates["frame[T.gain]"])
    assert found["people_se"] == approx(errors["frame[T.gain]"])
    estimates, errors = clustered("d ~ 1", people.with_columns(d=pl.col("trait") + 2))
    assert (found["predicted"], found["predicted_se"]) == approx((*estimates, *errors))
    assert (found["paired"], found["reference"], found["n_predicted"]) == (True, "control", 300)
    both = [people.with_columns(side=0)]
    both += [
        people.with_columns(frame=pl.lit(level)).with_columns(y=said, side=1) for level in LEVELS
    ]
    estimates, errors = clustered("y ~ frame * side", pl.concat(both))
    term = "frame[T.gain]:side"
    assert (found["difference"], found["se"]) == approx((estimates[term], errors[term]))

    women = rows(db, "effects", run, level="loss", group_value="f").row(0, named=True)
    assert women["people"] == approx(clustered("y ~ frame", people.filter(sex="f"))[0].iloc[2])
    means = rows(db, "marginal_means", run)
    estimates, errors = clustered("y ~ 0 + frame", people)
    assert means["level"].to_list() == LEVELS
    assert [*means["people"], *means["people_se"]] == approx([*estimates, *errors])


def test_a_model_is_scored_against_a_person_only_under_what_the_person_saw(db, tmp_path):
    people = experiment(60).with_columns(saw="frame")
    arms = "\n[arms.full]\n[arms.bare]\npersona = []\n[models.m]\napi = 'openai'\nmodel = 'm'\n"
    bundle = study(tmp_path, people, rest=arms)
    said = pl.when(pl.col("frame") == pl.col("saw")).then("y").otherwise(40)
    run = run_with(db, bundle, people, value=said, whole=True)
    assert metrics(db, run, arm="full")["mae"] == approx(0, abs=1e-9)
    assert metrics(db, run, "n", arm="bare")["mae"] == 60
    assert set(rows(db, "comparisons", run).select("kind", "other").rows()) == {("arm", "full")}
    assert rows(db, "scorecard", run).select("arm", "levels").n_unique() == 2
    assert set(rows(db, "answers", run)["levels"]) == {f"frame={level}" for level in LEVELS}


def test_a_treatment_that_decides_the_answer_is_no_shortcut(db, tmp_path):
    people = experiment(90).with_columns(
        y=pl.when(IS_GAIN).then(pl.lit("a")).otherwise(pl.lit("b"))
    )
    bundle = study(tmp_path, people, variables={"y": {}})
    run = run_with(db, bundle, people, answer=pl.lit("a"), whole=True)
    (found,) = rows(db, "associations", run, a="frame", b="y").rows(named=True)
    assert (found["cramers_v"], found["shortcut"]) == (approx(1), False)


def test_probabilities_move_shares_and_a_scales_mean(db, tmp_path):
    options = ["low", "mid", "high"]
    people = experiment(200).with_columns(at=pl.col("y").round().clip(-1, 1).cast(int) + 1)
    people = people.with_columns(y=pl.Series(options)[people["at"]])
    bundle = study(tmp_path, people, variables={"y": {"values": options, "ordered": True}})
    shares = pl.when(IS_GAIN).then([0.0, 0.5, 0.5]).otherwise([0.5, 0.5, 0.0])
    run = run_with(db, bundle, people, probabilities=shares, answer=pl.lit("mid"))
    found = rows(db, "effects", run, level="gain")
    assert found.select("option", "headline").rows() == [
        ("mean", True),
        *((option, False) for option in options),
    ]
    assert found["predicted"].to_list() == approx([1, -0.5, 0, 0.5])
    # The model's own answers have a standard deviation of a half under each level.
    assert found["predicted_d"][0] == approx(2, rel=0.01)
    fit = smf.ols("at ~ frame", people.filter(~IS_LOSS).to_pandas()).fit()
    assert found["people"][0] == approx(fit.params.iloc[1])
    assert found["people_d"][0] == approx(fit.params.iloc[1] / fit.scale**0.5)
    means = rows(db, "marginal_means", run).filter(pl.col("option") != "mean")
    assert means["people_low"].min() >= -1e-12


def test_refusals_under_one_level_leave_the_models_effect_paired(db, tmp_path):
    people = experiment(120)
    refuses = IS_GAIN & (pl.col("trait") > 0)
    status = pl.when(refuses).then(pl.lit("refused")).otherwise(pl.lit("ok"))
    said = pl.when(~refuses).then(5 * pl.col("trait") + IS_GAIN)
    run = run_with(db, study(tmp_path, people), people, value=said, status=status)
    (found,) = rows(db, "effects", run, level="gain").rows(named=True)
    assert found["predicted"] == approx(1)
    assert found["n_predicted"] == (people["trait"] <= 0).sum()
    assert found["n"] == len(people.filter(~IS_LOSS))


def test_a_factorial_effect_averages_over_the_other_treatment_as_people_saw_it(db, tmp_path):
    people = experiment(200).with_columns(source=pl.Series(["peer"] * 150 + ["expert"] * 50))
    source = {"shows": {"peer": "A friend says so.", "expert": "A doctor says so."}}
    bundle = study(tmp_path, people, variables={"source": source}, treatments=["frame", "source"])
    run = run_with(db, bundle, people, value=4.0 * (IS_GAIN & (pl.col("source") == "expert")))
    found = dict(rows(db, "effects", run).select("level", "predicted").rows())
    gained = (people["frame"] == "gain").mean()
    assert found == approx({"gain": 4 * 0.25, "loss": 0, "expert": 4 * gained})


def test_a_condition_that_nobody_saw_has_only_the_models_effect(db, tmp_path):
    people = experiment(60).filter(~IS_LOSS)
    bundle = study(tmp_path, people, variables={"frame": FRAME | {"values": LEVELS}})
    run = run_with(db, bundle, people, value=3.0 * IS_LOSS)
    (found,) = rows(db, "effects", run, level="loss").rows(named=True)
    assert (found["people"], found["difference"], found["predicted"]) == (None, None, 3)


@pytest.mark.parametrize(
    ("times", "size", "grade", "direction"),
    [
        (1, 1500, "matches", "right sign"),
        (2, 1500, "differs", "right sign, too large"),
        (0.4, 1500, "differs", "right sign, too small"),
        (0, 1500, "differs", "missed"),
        (-1, 1500, "differs", "wrong sign"),
        (1, 25, "unclear", None),
    ],
)
def test_the_scorecard_names_a_planted_fault(db, tmp_path, times, size, grade, direction):
    """The effects are 1 and 2 points of the range, which is well within the tolerance."""
    people = experiment(size)
    said = pl.col("trait") + times * (IS_GAIN - 2 * IS_LOSS)
    run = run_with(db, study(tmp_path, people), people, value=said)
    (found,) = rows(db, "scorecard", run, aspect="effects", question="all").rows(named=True)
    assert found["grade"] == grade
    assert direction in (None, found["direction"])
    if times > 0 and size > 100:
        assert found["ratio"] == approx(times, rel=0.1)


def test_the_scorecard_names_an_effect_that_people_do_not_show(db, tmp_path):
    people = experiment(600).with_columns(y="noise")
    run = run_with(db, study(tmp_path, people), people, value=pl.col("trait") + 2 * IS_GAIN)
    assert set(rows(db, "scorecard", run, aspect="effects")["direction"]) == {"invented"}


def test_a_card_names_the_subgroup_that_an_average_effect_hides(db, tmp_path):
    backfires = pl.when(pl.col("sex") == "f").then(30).otherwise(-10)
    people = experiment(900).filter(~IS_LOSS).with_columns(y=pl.col("noise") + IS_GAIN * backfires)
    frame = {"shows": {"control": "", "gain": "You would gain."}}
    bundle = study(tmp_path, people, variables={"frame": frame})
    run = run_with(db, bundle, people, value=pl.col("trait") + 10 * IS_GAIN, whole=True)
    ((headline, lines),) = verdict_of(db, run).cards
    assert headline == "m reproduces people's effect, but not in every subgroup."
    assert lines[1].aspect == "By subgroup" and lines[1].text.startswith("for sex = ")
