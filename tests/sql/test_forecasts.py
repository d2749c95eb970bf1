from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

from doxa.sql.database import connect
from doxa.sql.results import settle
from tests.sql.held_out import held_out, holds
from tests.sql.runs import add_run, graded, rows

OPTIONS = ["a", "b", "c"]
PEOPLE = 120
SIDE = np.arange(PEOPLE) % 2


@pytest.fixture(scope="module")
def study():
    """A model that is too sure, on 21 answered questions; and a new question and number."""
    random = np.random.default_rng(4)
    people = {"weight": random.uniform(0.5, 2, PEOPLE), "side": SIDE}
    people["labelled"] = np.arange(PEOPLE) < PEOPLE / 2  # so that there are corrected estimates
    answers, options = [], {}
    for name in [*(f"q{number}" for number in range(21)), "new"]:
        logits = random.normal(0, 0.5, 3) + random.normal(0, 0.5, 3) * (SIDE[:, None] - 0.5)
        true, sure = (np.exp(k * logits) / np.exp(k * logits).sum(1)[:, None] for k in (1, 3))
        people[name] = np.array(OPTIONS)[(random.random((PEOPLE, 1)) > true.cumsum(1)).sum(1)]
        answers.append(graded(sure, OPTIONS, question=name))
        options[name] = OPTIONS
    unanswered = {"new": pl.lit(None, pl.String), "mean": pl.lit(None, pl.Float64)}
    numbers = pl.DataFrame({"unit": np.arange(PEOPLE), "question": "mean", "value": 10.0 + SIDE})
    answers = pl.concat([*answers, numbers], how="diagonal")
    keys = {"options": options | {"mean": None}, "groups": ["side"], "ranges": {"mean": (0, 20)}}
    with connect(None) as db:
        answered = add_run(
            db, pl.DataFrame(people).with_columns(mean=pl.lit(None, pl.Float64)), answers, **keys
        )
        run = add_run(
            db, pl.DataFrame(people).with_columns(**unanswered), answers, **keys, settled=False
        )
        db.execute(f"update store.runs set has_new = true where run = {run}")
        db.execute(
            f"update store.variables set is_new = variable in ('new', 'mean') where run = {run}"
        )
        settle(db, run)
        yield SimpleNamespace(db=db, run=run, answered=answered, people=people, last=sure)


def forecast(db, misses):
    """Of one subgroup, from answered questions with these misses."""
    cases = pl.DataFrame(
        {
            "question": [f"q{at}" for at in range(len(misses) + 1)],
            "predicted": [0.5, *(0.5 + miss for miss in misses)],
            "truth": pl.Series([None, *[0.5] * len(misses)], dtype=pl.Float64),
        }
    )
    db.register("given", cases)
    constants = """'m' as model, 0 as condition, 'all' as group_by, 'all' as group_value,
        'a' as option, false as small, 9 as personas, 1 as answer_rate, 1 as span, 0 as lowest,
        1 as highest"""
    query = f"with cases as (select *, 1 as position, {constants} from given)"
    return db.sql(f"{query} from conformal_forecasts('cases')").pl().row(0, named=True)


@pytest.mark.parametrize(
    ("questions", "place", "level"),
    [
        (0, None, None),
        (3, None, None),
        (4, 4, 0.8),
        (18, 18, 18 / 19),
        (19, 19, 0.95),
        (39, 38, 0.95),
        (40, 39, 0.95),
        (100, 96, 0.95),
    ],
)
def test_the_half_width_is_the_conformal_quantile(study, questions, place, level):
    misses = [(-1) ** at * at / 1000 for at in range(1, questions + 1)]
    row = forecast(study.db, misses)
    assert (row["validated_on"], row["level"]) == (questions, pytest.approx(level))
    if place is None:
        assert row["low"] is row["high"] is row["calibrated"] is None
    else:
        assert (row["low"], row["high"]) == pytest.approx((0.5 - place / 1000, 0.5 + place / 1000))


def test_a_forecast_is_the_weighted_share_with_its_own_subgroups_misses(study):
    found = rows(study.db, "forecasts", study.run, question="new", group_value="1")
    weights = study.people["weight"] * SIDE
    assert found["predicted"].to_numpy() == pytest.approx(np.average(study.last, 0, weights))
    misses = rows(study.db, "distributions", study.run, group_value="1")
    largest = misses.group_by("question").agg(pl.col("difference").abs().max())["difference"]
    assert found["half_width"].to_numpy() == pytest.approx(largest.sort()[20])
    assert found["low"].min() >= 0
    assert set(found["validation"]) == {"validated on 21 questions"}


def test_shares_do_not_validate_a_mean(study):
    (row,) = rows(study.db, "forecasts", study.run, question="mean", group_value="1").to_dicts()
    assert (row["option"], row["predicted"], row["low"]) == ("mean", pytest.approx(11), None)
    assert (row["validated_on"], row["validation"]) == (0, "not validated")


@pytest.mark.parametrize(
    "view", ["metrics", "distributions", "distances", "estimates", "scorecard", "failures", "gaps"]
)
def test_no_other_view_has_a_figure_on_a_new_question(study, view):
    found = study.db.sql(f"select distinct question from {view} where run = {study.run}").pl()
    assert "q0" in found["question"] and not {"new", "mean"} & set(found["question"])


def test_the_calibration_is_least_squares_and_narrows_the_interval(study):
    cells = study.db.sql(f"from distributions where run = {study.run}").pl()
    overall = cells.filter(group_by="all")
    gaps = cells.filter(group_by="side").join(overall, on=["question", "option"], suffix="_all")

    def slope(x, y):
        fit = LinearRegression(fit_intercept=False).fit(x.to_numpy()[:, None], y.to_numpy())
        return fit.coef_[0]

    shares = slope(overall["predicted"] - 1 / 3, overall["truth"] - 1 / 3)
    gap = slope(gaps["predicted"] - gaps["predicted_all"], gaps["truth"] - gaps["truth_all"])
    everyone = rows(study.db, "forecasts", study.run, question="new")
    side = rows(study.db, "forecasts", study.run, question="new", group_value="0")
    assert side.select("share_slope", "gap_slope").row(0) == pytest.approx((shares, gap))
    expected = 1 / 3 + shares * (everyone["predicted"] - 1 / 3)
    expected += gap * (side["predicted"] - everyone["predicted"])
    assert side["calibrated"].to_list() == pytest.approx(expected.to_list())
    assert everyone["calibrated_half_width"][0] < 0.6 * everyone["half_width"][0]


def test_a_held_out_question_gets_the_very_forecast_that_it_would_get_as_a_new_one(study):
    """So its answers take no part in its interval or its calibration."""
    columns = ["predicted", "low", "high", "calibrated", "calibrated_low", "calibrated_high"]
    order = ["group_value", "position"]
    as_new = study.db.sql(f"from forecasts where run = {study.run} and question = 'new'").pl()
    withheld = held_out(study.db, study.answered).filter(question="new")
    assert withheld.sort(order)[columns].to_numpy() == pytest.approx(
        as_new.sort(order)[columns].to_numpy()
    )


@pytest.mark.parametrize(("questions", "level"), [(5, 5 / 6), (24, 0.96)])
@pytest.mark.parametrize("sureness", [1, 2])
def test_intervals_cover_in_simulation_and_only_a_real_distortion_is_corrected(
    study, questions, level, sureness
):
    """Each of 1,000 studies is a model. With 24 questions, 95% rounds up to all 24."""
    random = np.random.default_rng(questions + sureness)
    shape = (1000, questions + 1)
    signal = random.uniform(-0.2, 0.2, shape)
    model, question = np.indices(shape)
    yes = pl.DataFrame(
        {
            "model": model.ravel(),
            "question": question.ravel(),
            "predicted": 0.5 + sureness * signal.ravel(),
            "real": 0.5 + (signal + random.normal(0, 0.03, shape)).ravel(),
            "position": 1,
        }
    )
    no = yes.with_columns(
        predicted=1 - pl.col("predicted"), real=1 - pl.col("real"), position=pl.col("position") + 1
    )
    study.db.register("given", pl.concat([yes, no]))
    found = study.db.sql(
        """with cases as (
            select *, if(question = 0, null, real) as truth, 0 as condition, 'all' as group_by,
                'all' as group_value, '' as option, false as small, 9 as personas, 1 as answer_rate,
                1 as span, 0 as lowest, 1 as highest
            from given
        )
        select f.*, real as truth from conformal_forecasts('cases') as f
        join given using (model, question, position)"""
    ).pl()
    assert found.group_by("model").agg(holds())["truth"].mean() == pytest.approx(level, abs=0.03)
    corrected = found.drop_nulls("calibrated")
    if sureness == 1:
        assert len(corrected) < 0.05 * len(found)
    else:
        covered = corrected.group_by("model").agg(holds("calibrated_low", "calibrated_high"))
        assert len(corrected) > 0.4 * len(found)
        assert covered["truth"].mean() == pytest.approx(level, abs=0.05)
