"""The stopping rule, its SQL and its plan, without a daemon."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

from doxa.errors import InputError
from doxa.planning.expected_sample import expected_sample
from doxa.planning.preparation import prepare
from doxa.sql import rounds
from doxa.sql.database import connect
from doxa.studies.config.study_file import load_study
from doxa.studies.design.stopping import ENOUGH_UNITS, StoppingRule
from doxa.studies.design.task import _waves
from tests.precision import simulation
from tests.ratings import battery
from tests.sql.runs import add_run, graded, insert, metrics, rows
from tests.surveys import write_study


@pytest.fixture(scope="module")
def db():
    with connect(None) as connection:
        yield connection


def widest_of(db, run):
    found = rounds.widths(db, run, ENOUGH_UNITS).to_pylist()
    return max(row["half_width"] for row in found)


def half_width(misses, weights):
    fit = sm.WLS(misses, np.ones(len(misses)), weights=weights).fit(cov_type="HC1", use_t=True)
    return np.hypot(np.ptp(fit.conf_int()) / 2, 3 / len(misses))


def rule_for(size, target=0.1, seed=0):
    rng = np.random.default_rng(seed)
    people = pl.DataFrame(
        {
            "unit": range(size),
            "all": "all",
            "a": rng.choice(["x", "y"], size, p=[0.9, 0.1]),
            "b": rng.choice(["u", "v", "w"], size),
        }
    )
    members = people.unpivot(index="unit", variable_name="group_by", value_name="group_value")
    units = people.select("unit", wave=_waves(size), trials=1)
    return StoppingRule(units, members.with_columns(position=0), target)


def test_a_width_is_the_widest_of_all_models_options_and_numbers(db):
    rng, size, labels = np.random.default_rng(1), 300, ["a", "b", "c"]
    said, shares = rng.integers(3, size=size), rng.dirichlet([1, 1, 1], (2, size))
    weight, chance = rng.uniform(0.5, 2, size), rng.choice([0.2, 1], size)
    age = rng.uniform(0, 100, size)
    people = {"vote": np.array(labels)[said], "age": age, "weight": weight}
    votes = [graded(p, labels, model=m, question="vote") for m, p in zip("mn", shares, strict=True)]
    wild = graded(np.eye(3)[(said + 1) % 3], labels, model="baseline:random", question="vote")
    keys = {"options": {"vote": labels, "age": None}, "ranges": {"age": (0, 100)}, "settled": False}
    chances = pl.DataFrame({"unit": np.arange(size).astype(str), "chance": chance})

    insert(
        db, "chances", chances, run=(run := add_run(db, people, pl.concat([*votes, wild]), **keys))
    )
    misses = (shares - np.eye(3)[said]).transpose(0, 2, 1).reshape(6, size)
    widest = max(half_width(miss, weight / chance) for miss in misses)
    assert widest_of(db, run) == pytest.approx(widest, rel=1e-4)

    guess = age + rng.normal(0, 20, size)
    run = add_run(db, people, {"value": guess, "question": "age"}, **keys)
    expected = half_width((guess - age) / 100, weight)
    assert widest_of(db, run) == pytest.approx(expected, rel=1e-4)


def test_images_stop_by_accuracy_too(db):
    rng, labels = np.random.default_rng(2), list("abcdefg")
    truth = rng.choice(labels, 400)
    said = np.where(rng.random(400) < 0.5, truth, rng.choice(labels, 400))
    run = add_run(db, {"race": truth}, {"answer": said}, options={"race": labels}, task="images")
    low, high = (metrics(db, run, end)["accuracy"] for end in ("low", "high"))
    assert widest_of(db, run) == pytest.approx(np.hypot((high - low) / 2, 3 / 400))
    shares = rows(db, "distributions", run)
    assert (shares["high"] - shares["low"]).max() < high - low


def test_a_model_that_refuses_a_subgroup_does_not_buy_all_of_it(db):
    rule = rule_for(5000, target=0.2)
    before = rule.start(rule.first_reaches())
    group = ["x"] * 200 + ["y"] * 60
    people = {"vote": ["yes", "no"] * 130, "a": group}
    answers = {"answer": ["yes"] * 260, "status": ["ok"] * 205 + ["refused"] * 55}
    keys = {"options": {"vote": ["yes", "no"]}, "groups": ["a"], "settled": False}
    found = pl.DataFrame(rounds.widths(db, add_run(db, people, answers, **keys), ENOUGH_UNITS))
    after = rule.advance(before, found, 1, batched=False)
    states = dict(after.select("group_value", "state").iter_rows())
    # Nothing at all was heard of the subgroups of b.
    assert states == {"all": "precise", "x": "precise", "y": "unread"} | dict.fromkeys(
        "uvw", "open"
    )


@settings(max_examples=40, deadline=None)
@given(st.integers(1, 3000), st.integers(0, 99), st.booleans(), st.data())
def test_whatever_the_widths_a_run_ends_and_drops_nobody(size, seed, batched, data):
    rule = rule_for(size, seed=seed)
    subgroups, number = rule.start(rule.first_reaches()), 0
    width = st.sampled_from([0, 0.09, 0.11, 0.5, float("inf"), None])
    while "open" in subgroups["state"]:
        number += 1
        drawn = pl.Series([data.draw(width) for _ in subgroups["state"]], dtype=pl.Float64)
        found = subgroups.select(
            "group_by", "group_value", half_width=drawn, fewest="asked", unread=False
        )
        before = rule.asked(subgroups["reach"].to_numpy())
        subgroups = rule.advance(subgroups, found, number, batched=batched)
        after = rule.asked(subgroups["reach"].to_numpy())
        assert set(before["unit"]) <= set(after["unit"])
        assert after["chance"].is_between(0, 1, closed="right").all()
        assert number <= rule.last_wave * len(subgroups)
    assert (subgroups.filter(state="precise")["half_width"] <= rule.target).all()
    assert (
        subgroups.filter(state="exhausted").filter(pl.col("asked") < pl.col("available")).is_empty()
    )


@pytest.mark.parametrize(("batched", "most_rounds"), [(False, 10), (True, 4)])
def test_studies_save_requests_and_their_intervals_hold(db, batched, most_rounds):
    rng, size, groups = np.random.default_rng(3), 5000, ["race", "sex"]
    race = rng.choice(3, size, p=[0.8, 0.14, 0.06])
    people = pl.DataFrame(
        {
            "race": race.astype(str),
            "sex": rng.choice(["f", "m"], size),
            "weight": rng.uniform(0.5, 2, size),
            "yes": rng.random(size) < 0.25 + 0.25 * race,
        }
    )
    population = simulation.with_model(people, groups, rng)
    studies = [
        simulation.Study.draw(population, groups, 0.09, rng, drawn=False) for _ in range(150)
    ]
    shares = simulation.run_studies(db, studies, groups, batched=batched)
    found = simulation.judged(shares, simulation.true_figures(population, groups))
    everyone = found.filter(group_by=simulation.EVERYONE)
    assert 0.92 < found["covered"].mean() < 0.975
    assert abs(everyone["error"].mean()) < 0.01
    # Without the chances, the small subgroups would put this share off by 0.15.
    assert abs((everyone["truth"] - everyone["true_share"]).mean()) < 0.01
    assert ((found["high"] - found["low"]) / 2).max() <= 0.09
    assert max(study.rounds for study in studies) <= most_rounds
    plain = sum(simulation.plain_sample(study, groups) for study in studies)
    assert plain > 2.5 * sum(len(study.asked()) for study in studies)


def prepared(path):
    return prepare(load_study(path), path)


def test_the_plan_expects_what_the_formula_gives(tmp_path):
    def asked(**design):
        path = write_study(
            tmp_path, rows=6000, precision=0.05, groups=["party"], ask="trust", **design
        )
        sample = expected_sample(prepared(path).task)
        assert sample.too_small.is_empty()
        return [len(sample.rule.asked(reaches)) for reaches in (sample.likely, sample.at_most)]

    # Two halves, each with shares of a third. A wave overshoots by a quarter at most.
    needed = 2 * 1.96**2 * (2 / 9) / 0.05**2
    likely, most = asked(answer="probabilities")
    assert needed < likely < 1.35 * needed
    assert most > 2.5 * needed
    assert 2 * needed < asked(answer="text")[0] < 2.7 * needed


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"precision": 5}, r"design\.precision.*less than 0\.5"),
        ({"precision": 0.1, "data": {"labelled": "id % 2 = 0"}}, "no miss to stop by"),
        ({"rest": "[arms.short]\nprecision = 0.1"}, r"arms\.short\.precision"),
    ],
)
def test_a_precision_that_makes_no_sense_is_refused(tmp_path, keys, said):
    with pytest.raises(InputError, match=said):
        prepared(write_study(tmp_path, **keys))


def test_ratings_have_no_precision(tmp_path):
    with pytest.raises(
        InputError, match=r"design\.precision: .* a subgroup already.* data\.sample"
    ):
        prepared(battery.write_study(tmp_path, "precision = 0.1\n"))


@pytest.mark.parametrize("order", [1, -1])
def test_two_runs_are_compared_as_the_population_would_be(db, order):
    """One asked everyone, and the other all of a tenth but only a fifth of the rest."""
    rng, size = np.random.default_rng(4), 5000
    is_rare = np.arange(size) < size / 10
    chance = np.where(is_rare, 1, 0.2)
    is_asked = rng.random(size) < chance
    keys = {"options": {"age": None}, "settled": False}
    people = {"age": np.full(size, 40.0)}
    plain = add_run(db, people, {"value": 40.0 + 10 * is_rare}, **keys)
    stopped = add_run(db, people, {"unit": np.flatnonzero(is_asked), "value": 40.0}, **keys)
    chances = {"unit": range(size), "chance": np.where(is_asked, chance, np.nan)}
    insert(db, "chances", pl.DataFrame(chances).fill_nan(None), run=stopped)
    first, second = (plain, stopped)[::order]
    found = db.sql(f"from compare_runs({first}, {second}) where metric in ('mae', 'rmse')").pl()
    differences = dict(found.select("metric", "difference").iter_rows())
    assert differences == pytest.approx({"mae": order, "rmse": order * 10**0.5}, rel=0.2)
