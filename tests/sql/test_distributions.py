import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats
from scipy.spatial import distance

from tests.sql.oracles import standard_errors
from tests.sql.runs import add_run, graded, metrics, rows

LABELS = ["never", "seldom", "often", "always"]
SIZE = 3000


@pytest.fixture(scope="module")
def study(db):
    """Two questions, and a model that doubles the gaps between five groups on the first."""
    rng = np.random.default_rng(5)
    group, weight = rng.integers(5, size=SIZE), rng.uniform(0.3, 3, SIZE)
    lean = np.outer(group - 2, [-0.045, -0.015, 0.015, 0.045])
    scale = rng.multinomial(1, np.array([0.2, 0.2, 0.3, 0.3]) + lean).argmax(axis=1)
    predicted = 0.25 + 2 * lean
    age = 40 + 5 * scale + rng.normal(0, 10, SIZE)
    guess = 50 - 3 * group + rng.normal(0, 2, SIZE)
    people = {"q": np.array(LABELS)[scale], "age": age, "g": group, "weight": weight}
    people |= {"cluster": np.arange(SIZE) % 500, "pet": rng.choice(["cat", "dog", "dog"], SIZE)}
    answers = [
        graded(predicted, LABELS, question="q"),
        pl.DataFrame({"unit": range(SIZE), "question": "age", "value": guess}),
        pl.DataFrame({"unit": range(SIZE), "question": "pet", "answer": "dog"}),
    ]
    options = {"q": LABELS, "age": None, "pet": ["cat", "dog", "fish"]}
    run = add_run(
        db, people, pl.concat(answers, how="diagonal"), options=options, groups=["g"], ordered=["q"]
    )
    return run, people, scale, predicted, guess


def test_distances_equal_scipys_beside_their_yardsticks(db, study):
    run, people, scale, predicted, _ = study
    kept, weight = people["g"] == 4, people["weight"]
    truth = np.average(np.eye(4)[scale][kept], weights=weight[kept], axis=0)
    pets = [
        np.average(people["pet"][kept] == pet, weights=weight[kept]) for pet in ("cat", "dog", "")
    ]
    scale_of_simbench = (
        distance.cityblock(truth, [0.25] * 4) + distance.cityblock(pets, [1 / 3] * 3)
    ) / 4
    guesses = {
        "value": predicted[kept][0],
        "uniform": np.full(4, 0.25),
        "marginal": np.average(np.eye(4)[scale], weights=weight, axis=0),
    }
    shares = rows(db, "distributions", run, group_value="4", question="q")
    assert shares["option"].to_list() == LABELS
    assert (
        approx(np.array([guesses["value"], truth]))
        == shares.select("predicted", "truth").to_numpy().T
    )
    found = rows(db, "distances", run, group_value="4", question="q")
    for column, guess in guesses.items():
        tvd = distance.cityblock(guess, truth) / 2
        moved = stats.wasserstein_distance(range(4), range(4), guess, truth)
        assert dict(found.select("metric", column).iter_rows()) == approx(
            {
                "tvd": tvd,
                "jsd": distance.jensenshannon(guess, truth, base=2) ** 2,
                "wasserstein": moved,
                "alignment": 1 - moved / 3,
                "simbench": 100 * (1 - tvd / scale_of_simbench),
            }
        )
    in_metrics = metrics(db, run, group_value="4", question="q")
    assert [in_metrics[name] for name in found["metric"]] == approx(found["value"].to_list())
    assert set(rows(db, "distances", run, question="pet")["metric"]) == {"tvd", "jsd", "simbench"}


def test_the_error_of_tvd_holds_for_every_contrast(db, study):
    run, people, scale, predicted, _ = study

    def figures(weight):
        return {
            "tvd": abs(np.average(predicted - np.eye(4)[scale], weights=weight, axis=0)).sum() / 2
        }

    error = standard_errors(figures, people["weight"], people["cluster"])["tvd"]
    widening = (stats.chi2.ppf(0.95, 3) / stats.chi2.ppf(0.95, 1)) ** 0.5
    assert metrics(db, run, "se", question="q")["tvd"] == approx(error * widening, rel=0.01)


def test_the_sampling_yardstick_is_what_exact_shares_would_score(db):
    truth = np.array([0.1, 0.2, 0.3, 0.4])
    people = {"q": np.repeat(LABELS, (200 * truth).astype(int))}
    answers = graded(np.tile(truth, (200, 1)), LABELS)
    run = add_run(db, people, answers, options={"q": LABELS}, ordered=["q"])
    samples = np.random.default_rng(6).multinomial(200, truth, 20_000) / 200
    found = dict(rows(db, "distances", run).select("metric", "sampling").iter_rows())
    assert [found["tvd"], found["wasserstein"], found["jsd"]] == approx(
        [
            abs(samples - truth).sum(axis=1).mean() / 2,
            abs((samples - truth).cumsum(axis=1)).sum(axis=1).mean(),
            (distance.jensenshannon(samples, truth[None], base=2, axis=1) ** 2).mean(),
        ],
        rel=0.03,
    )


def test_gaps_and_structure(db, study):
    run, people, _, _, guess = study
    gaps = {row["question"]: row for row in rows(db, "gaps", run).to_dicts()}
    assert gaps["q"]["exaggeration"] == approx(2, abs=0.3)
    means = [
        [np.average(x, weights=people["weight"] * (people["g"] == g)) for g in range(5)]
        for x in (people["age"], guess)
    ]
    assert gaps["age"]["structure"] == approx(stats.spearmanr(*means).statistic)
    assert metrics(db, run, question="age")["structure"] < 0 < gaps["q"]["structure"]
    assert (gaps["pet"]["predicted_spread"], gaps["pet"]["structure"]) == (0, None)


def test_the_spread_on_a_scale_counts_the_spread_within_a_unit(db, study):
    run, people, scale, predicted, _ = study
    shares = np.average(predicted, weights=people["weight"], axis=0)
    variances = (
        np.cov(range(4), aweights=shares, ddof=0),
        np.cov(scale, aweights=people["weight"], ddof=0),
    )
    assert metrics(db, run, question="q")["sd_ratio"] == approx(np.sqrt(np.divide(*variances)))


def test_correlations_between_questions_equal_numpys(db, study):
    run, people, scale, predicted, guess = study

    def pearson(x, y, weight):
        covariances = np.cov(x, y, aweights=weight)
        return covariances[0, 1] / np.sqrt(covariances[0, 0] * covariances[1, 1])

    def figures(weight):
        # Each unit stands for four draws, weighted by their probabilities.
        draws = np.repeat(guess, 4), np.tile(range(4), SIZE), (predicted * weight[:, None]).ravel()
        own, truth = pearson(*draws), pearson(people["age"], scale, weight)
        return {"predicted": own, "truth": truth, "difference": own - truth}

    [found] = rows(db, "correlations", run).to_dicts()
    expected = figures(people["weight"])
    assert {name: found[name] for name in ("a", "b", *expected)} == approx(
        {"a": "age", "b": "q", **expected}
    )
    error = standard_errors(figures, people["weight"], people["cluster"])["difference"]
    assert found["high"] - found["difference"] == approx(stats.t.ppf(0.975, 499) * error, rel=1e-4)


def test_a_constant_predictor_is_flagged(db, study):
    found = rows(db, "diagnostics", study[0])
    assert found.filter("constant").select("question", "top_answer").rows() == [("pet", "dog")]
    assert metrics(db, study[0], question="pet")["auc_hard"] == approx(0.5)


def test_equal_shares_score_0_on_simbench_whoever_was_answered_for(db):
    answers = pl.DataFrame({"unit": range(10), "answer": "yes"})
    answers = pl.concat(
        [answers.with_columns(arm=pl.lit("all")), answers[:7].with_columns(arm=pl.lit("some"))]
    )
    run = add_run(db, {"q": ["yes"] * 6 + ["no"] * 4}, answers, options={"q": ["yes", "no"]})
    assert rows(db, "distances", run, metric="simbench")["uniform"].to_list() == approx(
        [0, 0], abs=1e-6
    )
