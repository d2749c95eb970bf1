"""The scorecard, against plain NumPy, scikit-learn and a known truth."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import matthews_corrcoef

from doxa.sql.database import connect
from tests.sql import planted
from tests.sql.planted import FAULTS, OPTIONS, TRAITS, WAYS
from tests.sql.runs import add_run, graded, verdict_of

YES_NO = ["yes", "no"]


def card(db, run, model="m", question="all", **where):
    found = db.sql(f"from scorecard where run = {run}").pl()
    found = found.filter(model=model, question=question, **where)
    assert found["aspect"].is_unique().all()
    return {row["aspect"]: row for row in found.to_dicts()}


def variance(people, influence):
    """Of a total, for clusters drawn with replacement within strata."""
    totals = people.with_columns(z=influence).group_by("stratum", "cluster").agg(pl.sum("z"))
    return totals.group_by("stratum").agg(pl.var("z") * pl.len())["z"].sum()


def mean_and_influence(people, values, members=1):
    weights = people["weight"].to_numpy() * members
    mean = np.average(values, weights=weights)
    return mean, weights * (values - mean) / weights.sum()


def one_hot(labels):
    return np.equal.outer(labels.to_numpy().astype(str), OPTIONS).astype(float)


@pytest.fixture(scope="module")
def survey():
    people = planted.draw_survey(np.random.default_rng(1), 6000)
    return people, {name: planted.forest(people, name) for name in ("vote", "warmth")}


@pytest.mark.parametrize("way", WAYS)
def test_each_planted_fault_is_named_and_the_faithful_one_wins(db, survey, way):
    people, forests = survey
    run = planted.add_planted(
        db, np.random.default_rng(2), people, way, forests[planted.question_for(way)]
    )
    faithful = card(db, run, "faithful")
    assert {row["grade"] for row in faithful.values()} == {"matches"}
    assert faithful["overall"]["rank"] == 1 and not any(r["flagged"] for r in faithful.values())
    cards = planted.cards_of(verdict_of(db, run))
    assert cards.pop("faithful").headline == "faithful answers like these people."
    assert [fault for fault in cards if planted.is_named(fault, cards[fault])] == list(cards)
    assert len(cards) == len(FAULTS) - 1
    gaps = card(db, run, "one subgroup")["gaps"]
    assert (gaps["direction"], gaps["group_by"]) == ("misplaced", "region")
    assert card(db, run, "gaps doubled")["gaps"]["ratio"] == pytest.approx(2, abs=0.3)
    assert card(db, run, "shifted")["overall"]["rank"] > 1


@pytest.mark.parametrize("clustered", [False, True])
def test_values_equal_the_formulas_worked_out_in_full(db, clustered):
    rng = np.random.default_rng(3)
    people = planted.draw_survey(rng, 1200)
    if not clustered:
        people = people.with_columns(cluster=pl.int_range(pl.len()))
    answers = planted.simulate(rng, people, "gaps doubled", "text")
    run = add_run(db, people, answers, options={"vote": OPTIONS}, groups=list(TRAITS))
    said, truth = one_hot(answers["answer"]), one_hot(people["vote"])
    subgroups = [(people[name] == value).to_numpy() for name in TRAITS for value in TRAITS[name]]
    gaps, overall, shares = 0, 0, []
    for misses in (said - truth).T:
        everyone, on_everyone = mean_and_influence(people, misses)
        shares.append(abs(everyone))
        for members in subgroups:
            miss, influence = mean_and_influence(people, misses, members)
            overall += miss**2 - variance(people, influence)
            gaps += ((miss - everyone) ** 2 - variance(people, influence - on_everyone)) / 2

    def variety(answers):
        total = 0
        for members in ((people["party"] == value).to_numpy() for value in TRAITS["party"]):
            for option in answers.T:
                share, influence = mean_and_influence(people, option, members)
                within = share * (1 - share) + variance(people, influence)
                total += within * people["weight"].to_numpy()[members].sum()
        return total

    found = {aspect: row["value"] for aspect, row in card(db, run).items()}
    assert found == pytest.approx(
        {
            "shares": max(shares),
            "gaps": np.sqrt(gaps / len(subgroups)),
            "spread": variety(said) / variety(truth),
            "overall": np.sqrt(overall / len(subgroups)),
        }
    )
    [(excess,)] = db.sql(f"select avg(excess_mse) from failures where run = {run}").fetchall()
    assert found["overall"] == pytest.approx(np.sqrt(excess))


def test_the_forest_answers_in_the_models_own_manner(db):
    rng = np.random.default_rng(4)
    people = planted.draw_survey(rng, 2000)
    weight, truth = people["weight"].to_numpy(), one_hot(people["vote"])
    fitted = planted.forest(people, "vote")
    chances = np.array(fitted["probabilities"].to_list())

    def skills(way, **further):
        run = planted.add_planted(db, rng, people, way, fitted, ["faithful"], **further)
        said = db.sql(f"from answers where run = {run} and model = 'faithful' order by trial").pl()
        own = card(db, run, "faithful")["individuals"]
        return own["predicted"], own["reference"], said["answer"]

    def correlation(said):
        def covariance(a, b):
            return sum(np.cov(x, y, aweights=weight)[0, 1] for x, y in zip(a.T, b.T, strict=True))

        return covariance(said, truth) / np.sqrt(covariance(said, said) * covariance(truth, truth))

    own, forest, said = skills("text", sampled=False)
    assert own == pytest.approx(matthews_corrcoef(people["vote"], said, sample_weight=weight))
    top = matthews_corrcoef(people["vote"], fitted["answer"], sample_weight=weight)
    assert forest == pytest.approx(top)
    assert skills("probabilities")[1] == pytest.approx(correlation(chances))
    draws = [correlation(rng.multinomial(1, chances)) for _ in range(2000)]
    assert skills("text")[1] == pytest.approx(np.mean(draws), abs=0.0015)


def test_intervals_cover_the_true_misses(db):
    """Each survey is a question that only its own people answered, so one run holds them all."""
    rng, surveys, size = np.random.default_rng(5), 150, 600
    people = planted.draw_survey(rng, surveys * size)
    own = (pl.int_range(pl.len()) // size).cast(pl.String)
    answers = planted.simulate(rng, people, "gaps doubled", "text").with_columns(question=own)
    options = {str(survey): OPTIONS for survey in range(surveys)}
    asked = people.with_columns(pl.when(own == name).then("vote").alias(name) for name in options)
    run = add_run(db, asked, answers, options=options, groups=["party"])
    found = db.sql(f"from scorecard where run = {run} and question <> 'all'").pl()
    pooled = card(db, run)  # on 150 times the people, and so as good as the truth
    for aspect in ("gaps", "spread", "overall"):
        truth, rows_ = pooled[aspect]["value"], found.filter(aspect=aspect)
        assert ((rows_["low"] <= truth) & (rows_["high"] >= truth)).mean() >= 0.9, aspect
    assert pooled["gaps"]["value"] == pytest.approx(0.108, abs=0.01)


def small_run(db, truths, answers, **further):
    people = pl.DataFrame({"y": truths, "party": np.arange(len(truths)) % 2})
    return add_run(db, people, {"answer": answers}, options={"y": YES_NO}, **further)


def test_a_few_people_prove_neither_a_match_nor_a_small_miss(db):
    same = card(db, small_run(db, ["yes", "no"] * 4, ["yes", "no"] * 4, groups=["party"]))
    assert {row["grade"] for row in same.values()} == {"unclear"} and "gaps" not in same
    assert same["shares"]["needed"] > 100
    assert card(db, small_run(db, ["yes", "no"] * 4, ["yes"] * 8))["shares"]["grade"] == "unclear"
    opposite = card(db, small_run(db, ["no"] * 20, ["yes"] * 20))["shares"]
    assert (opposite["grade"], opposite["direction"]) == ("differs", "yes too high")


def test_the_number_said_to_settle_it_does(db):
    def shares(size):
        rng = np.random.default_rng(size)
        return card(db, small_run(db, rng.choice(YES_NO, size), rng.choice(YES_NO, size)))["shares"]

    first = shares(150)
    assert first["grade"] == "unclear" and shares(first["needed"])["grade"] == "matches"


def test_the_tolerance_decides_what_matches(db):
    truths, answers = ["yes"] * 1000 + ["no"] * 1000, ["yes"] * 1160 + ["no"] * 840
    assert card(db, small_run(db, truths, answers))["shares"]["grade"] == "differs"
    assert card(db, small_run(db, truths, answers, tolerance=0.1))["shares"]["grade"] == "matches"


def test_many_questions_pool_their_noise_away_and_one_bad_one_stands_out(db):
    rng, size, names = np.random.default_rng(6), 400, [f"q{number}" for number in range(60)]
    people = pl.DataFrame({name: rng.choice(YES_NO, size) for name in ("party", *names)})
    answers = pl.concat(
        pl.DataFrame({"answer": rng.choice(YES_NO, size, p=[yes, 1 - yes])}).with_columns(
            unit=pl.int_range(size), question=pl.lit(name), model=pl.lit(model)
        )
        for model in "abcde"
        for name in names
        for yes in [0.75 if (model, name) == ("e", "q7") else 0.5]
    )
    run = add_run(db, people, answers, options=dict.fromkeys(names, YES_NO), groups=["party"])
    found = db.sql(f"from scorecard where run = {run} and aspect = 'shares'").pl()
    assert found.filter(question="all")["grade"].to_list() == ["matches"] * 5
    assert found.filter("flagged").select("model", "question").rows() == [("e", "q7")]
    assert [card(db, run, model)["overall"]["rank"] for model in "abcd"] == [1] * 4


def test_images_and_ratings_are_ranked_on_their_own_errors(db):
    truths = np.array(YES_NO * 200)
    wrong = {"good": 20, "also good": 24, "poor": 120}
    answers = pl.concat(
        pl.DataFrame({"answer": [*truths[::-1][:count], *truths[count:]]}).with_columns(
            unit=pl.int_range(400), model=pl.lit(model)
        )
        for model, count in wrong.items()
    )
    run = add_run(db, {"y": truths}, answers, options={"y": YES_NO}, task="images")
    found = {model: card(db, run, model)["overall"] for model in wrong}
    assert [(row["value"], row["rank"]) for row in found.values()] == [
        (pytest.approx(0.05), 1), (pytest.approx(0.06), 1), (pytest.approx(0.3), 3),
    ]  # fmt: skip
    assert set(card(db, run, "poor")) == {"shares", "overall"}


@settings(max_examples=4)
@given(st.integers(0, 2**32), st.floats(0.01, 1e4), st.floats(-1e4, 1e4), st.floats(0.01, 100))
def test_no_figure_depends_on_a_numbers_units_or_on_the_weights(seed, factor, shift, heavier):
    rng = np.random.default_rng(seed)
    people = planted.draw_survey(rng, 400)
    answers = planted.simulate(rng, people, "one subgroup", "number")
    moved = people.with_columns(pl.col("warmth") * factor + shift, pl.col("weight") * heavier)
    with connect(None) as db:
        first, second = (
            card(db, add_run(db, *pair, options={"warmth": None}, groups=list(TRAITS)))
            for pair in ((people, answers), (moved, answers * factor + shift))
        )
    for aspect, row in first.items():
        for column in ("value", "low", "high"):
            assert second[aspect][column] == pytest.approx(row[column], abs=1e-4)
        assert row["low"] <= row["value"] <= row["high"]


def test_a_question_named_all_is_told_from_the_pool(db):
    people = {"all": YES_NO * 20}
    run = add_run(db, people, graded(np.full((40, 2), 0.5), YES_NO), options={"all": YES_NO})
    assert card(db, run, question='"all"').keys() == card(db, run).keys()
