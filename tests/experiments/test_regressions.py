"""Formulas, their solver, and the coefficients of both sides."""

from contextlib import suppress

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from doxa.errors import InputError
from doxa.sql.regression import exposes, fit
from doxa.studies.design.formulas import _regression
from tests.experiments.studies import RATING, prepared, run_with, verdict_of
from tests.sql.runs import rows

SIZE = 400
VARIABLES = {
    "party": {"values": ["Red", "Blue", "Green"]},
    "age": {"range": [18, 90]},
    "own income": {"range": [0, 1e9]},
    "y": RATING,
    "vote": {"values": ["no", "yes"]},
}
IS_BLUE = pl.col("party") == "Blue"


@pytest.fixture(scope="module")
def people():
    random = np.random.default_rng(0)
    columns = {
        "party": random.choice(["Red", "Blue", "Green"], SIZE),
        "age": random.integers(18, 91, SIZE),
        "own income": random.lognormal(11, 1, SIZE).round(),
        "noise": random.logistic(size=SIZE),
        "weight": random.uniform(0.5, 2, SIZE),
    }
    frame = pl.DataFrame(columns).with_columns(y=pl.col("noise") + IS_BLUE + pl.col("age") / 50 - 1)
    return frame.with_columns(vote=(pl.col("y") > 0).replace_strict({True: "yes", False: "no"}))


def study(folder, people, *formulas, **keys):
    design = {"persona": ["party"], "ask": ["y", "vote"], "regress": list(formulas)} | keys
    return prepared(folder, people, VARIABLES, **design)


@pytest.fixture(scope="module")
def task(tmp_path_factory, people):
    return study(tmp_path_factory.mktemp("formulas"), people, ask=["y", "vote", "party"]).task


def test_both_sides_equal_statsmodels(db, tmp_path, people):
    terms = 'C(party, Treatment("Green")) * age + log(`own income`)'
    bundle = study(tmp_path, people, f"y ~ {terms}", f"vote ~ {terms}", data={"weight": "weight"})
    said = pl.col("noise") / 2 - IS_BLUE
    chance = 1 / (1 + (-said).exp())
    is_vote = pl.col("question") == "vote"
    shares = pl.when(is_vote).then(pl.concat_list(1 - chance, chance))
    run = run_with(db, bundle, people, value=pl.when(~is_vote).then(said), probabilities=shares)
    frame = people.with_columns(said=said, chance=chance, voted=(pl.col("y") > 0).cast(float))
    frame = frame.with_columns(miss=pl.col("said") - pl.col("y")).to_pandas()
    cases = [
        ("y", "people", "people_se", "y"),
        ("y", "predicted", "predicted_se", "said"),
        ("y", "difference", "se", "miss"),
        ("vote", "people", "people_se", "voted"),
        ("vote", "predicted", "predicted_se", "chance"),
    ]
    for question, column, error, outcome in cases:
        family = sm.families.Binomial() if question == "vote" else sm.families.Gaussian()
        formula = f"{outcome} ~ " + terms.replace("log(`own income`)", 'np.log(Q("own income"))')
        oracle = smf.glm(formula, frame, family=family, var_weights=frame["weight"])
        expected = oracle.fit(cov_type="HC0", tol=1e-12)
        found = rows(db, "coefficients", run, question=question)
        assert sorted(found[column]) == approx(sorted(expected.params), rel=1e-6)
        assert sorted(found[error]) == approx(sorted(expected.bse * (SIZE / (SIZE - 1)) ** 0.5))


def test_the_verdict_counts_differences_and_changes_of_sign(db, tmp_path, people):
    bundle = study(tmp_path, people, "y ~ party + age", ask=["y"])
    run = run_with(db, bundle, people, value=pl.col("y") - 3 * IS_BLUE, whole=True)
    ((_, lines),) = verdict_of(db, run).cards
    aspect, grade, said = lines[-1]
    assert (aspect, grade) == ("Regression", "differs")
    assert said.startswith(
        "1 of 3 coefficients differs at 95%, and 1 changes sign; most of all party = Blue"
    )


def test_a_term_that_decides_the_models_answer_has_no_coefficient(db, tmp_path, people):
    bundle = study(tmp_path, people, "vote ~ party + age", "linear(vote) ~ party", ask=["vote"])
    said = pl.when(IS_BLUE).then(pl.lit("yes")).otherwise("vote")
    run = run_with(db, bundle, people, answer=said, whole=True)
    found = rows(db, "coefficients", run, family="logistic")
    assert found.filter(pl.col("predicted").is_null())["term"].to_list() == ["party[T.Blue]"]
    others = people.filter(~IS_BLUE).with_columns(voted=(pl.col("y") > 0).cast(int)).to_pandas()
    expected = smf.logit("voted ~ party + age", others).fit(disp=False)
    age = found.filter(term="age").row(0, named=True)
    assert age["predicted"] == approx(expected.params["age"])
    assert age["predicted_se"] == approx(expected.bse["age"], rel=0.1)
    assert rows(db, "coefficients", run, family="linear")["predicted"].null_count() == 0
    assert "no coefficient for party = Blue" in verdict_of(db, run).cards[0].lines[-1].text


def test_a_reference_with_no_usable_reply_leaves_its_contrasts_empty():
    x = np.column_stack([np.ones(9), np.eye(3)[np.arange(9) % 3][:, 1:], np.arange(9.0) ** 2])
    outcome = np.where(np.arange(9) % 3 == 0, np.nan, 2 * x[:, 3] + x[:, 1])
    found = fit(x, outcome, np.ones(9), logistic=False).coefficients
    assert np.isnan(found[:3]).all() and found[3] == approx(2)


@given(st.integers(0, 10**6), st.floats(1e-6, 1e9), st.booleans())
def test_a_terms_unit_changes_only_its_own_coefficient(seed, unit, logistic):
    random = np.random.default_rng(seed)
    x = np.column_stack([np.ones(60), random.normal(size=(60, 2))])
    outcome, weight = random.uniform(0.05, 0.95, 60), random.uniform(0.1, 5, 60)
    plain, scaled = (fit(x * [1, 1, u], outcome, weight, logistic=logistic) for u in (1, unit))
    assert scaled.coefficients * [1, 1, unit] == approx(plain.coefficients, abs=1e-7)
    assert plain.influences.sum(axis=0) == approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("rows_each", "few", "expected"), [(1, 4, True), (1, 5, False), (9, 4, True)]
)
def test_a_term_of_a_few_people_is_known_to_expose_them(rows_each, few, expected):
    person = np.repeat(np.arange(500), rows_each)
    assert exposes(np.column_stack([np.ones(len(person)), person >= few]), person) == expected


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("y ~ 0 + party", ["party[Red]", "party[Blue]", "party[Green]"]),
        ("y ~ score(party) + I(age**2 / 100)", ["Intercept", "score(party)", "I(age ** 2 / 100)"]),
        (
            'vote ~ I(party == "Red") + `own income`',
            ["Intercept", "I(party == 'Red')", "own income"],
        ),
        ("y ~ 1", ["Intercept"]),
    ],
)
def test_formulas_are_read_as_in_r(task, formula, terms):
    assert _regression(formula, task)[0]["terms"] == terms


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y = age", "this is not a formula"),
        ("age ~ y", '"age" is not asked'),
        ("y ~ aeg", 'there is no [variables.aeg]. Did you mean "age"'),
        ("y ~ age +", "cannot be read"),
        ("y ~ age | party", "with no |"),
        ("y ~ age + log(y)", "stands on both sides"),
        ("party ~ age", "3 options with no order"),
        ("y ~ age + I(2 * age)", "cannot be told apart in the data: age, I(2 * age)"),
        ("y ~ log(age - 18)", "no finite value"),
        ("y ~ log(party)", "cannot be computed"),
        ("y ~ C(`own income`)", "The limits are 200 terms"),
        ("y ~ I(age^2)", "with ** for a power"),
        ("y ~ np.log(age)", "is not allowed"),
        ("y ~ print(age)", "is not allowed"),
        ("y ~ {[n for n in age]}", "is not allowed"),
        ("y ~ I(age + 5 ** 5)", "is not allowed"),
    ],
)
def test_a_bad_formula_is_explained(task, formula, message):
    with pytest.raises(InputError) as refusal:
        _regression(formula, task)
    assert message in str(refusal.value)


PIECES = ["age", "party", "vote", "I(", "C(", "log(", "score(", "poly(", "2", "0", "'Red'", "**"]


@given(st.lists(st.sampled_from([*PIECES, *"+-*:/(){}`~,.=>[ "]), max_size=7))
def test_any_formula_gives_finite_terms_or_a_message(task, pieces):
    with suppress(InputError):
        described, found = _regression("y ~ " + "".join(pieces), task)
        numbers = np.array(found["x"].to_list())
        assert numbers.shape == (SIZE, len(described["terms"])) and np.isfinite(numbers).all()
