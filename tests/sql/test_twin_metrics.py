"""The per-person correlation and the range-scaled accuracy."""

import numpy as np
import polars as pl
from pytest import approx
from scipy import stats

from tests.sql.mega import beside_published
from tests.sql.oracles import picked, standard_errors
from tests.sql.runs import add_run, graded, metrics, rows

BOTH = ["correlation", "range_accuracy"]
SCALE = list("abcde")


def expected_of(truth, said, weight, span):
    covariance = np.cov(truth, said, aweights=weight)
    return {
        "correlation": covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]),
        "range_accuracy": 1 - np.average(abs(said - truth), weights=weight) / span,
    }


def test_a_numbers_figures_and_their_errors_equal_numpys(db):
    rng = np.random.default_rng(1)
    truth = rng.uniform(18, 90, 300)
    said, weight = 0.5 * truth + rng.normal(25, 8, 300), rng.uniform(0.2, 4, 300)
    cluster, group = np.arange(300) % 11, rng.random(300) < 0.4
    people = {"x": truth, "weight": weight, "cluster": cluster, "g": group}
    answers, ranges = {"value": said}, {"x": (0, 100)}
    run = add_run(db, people, answers, options={"x": None}, groups=["g"], ranges=ranges)
    for name, kept in (("all", np.ones(300, bool)), ("true", group)):

        def oracle(weight, kept=kept):
            return expected_of(truth[kept], said[kept], weight[kept], 100)

        assert picked(metrics(db, run, group_value=name), BOTH) == approx(oracle(weight))
        errors = standard_errors(oracle, weight, cluster)
        assert picked(metrics(db, run, "se", group_value=name), BOTH) == approx(errors, rel=1e-4)


def test_scales_and_two_options_have_them_and_other_classes_do_not(db):
    rng = np.random.default_rng(2)
    truth = rng.integers(5, size=200)
    said = np.clip(truth + rng.integers(-2, 3, 200), 0, 4)
    options = {"scale": SCALE, "classes": SCALE, "two": SCALE[:2]}

    def labelled(places):
        labels = np.array(SCALE)
        return {"scale": labels[places], "classes": labels[places], "two": labels[places // 3]}

    answers = pl.DataFrame(labelled(said)).with_row_index("unit")
    answers = answers.unpivot(index="unit", variable_name="question", value_name="answer")
    run = add_run(db, labelled(truth), answers, options=options, ordered=["scale"])
    scale, two = (metrics(db, run, question=name) for name in ("scale", "two"))
    assert picked(scale, BOTH) == approx(expected_of(truth, said, None, 4))
    assert two["correlation"] == approx(stats.pearsonr(truth // 3, said // 3).statistic)
    assert two["range_accuracy"] == approx(two["accuracy"])
    assert not set(BOTH) & set(metrics(db, run, question="classes"))


def test_repeats_are_scored_one_by_one_and_unusable_replies_are_left_out(db):
    rng = np.random.default_rng(3)
    truth = rng.uniform(0, 10, 50)
    truths = np.repeat(truth[1:], 4)
    said = truths + rng.uniform(-3, 3, len(truths))
    answers = {
        "unit": np.repeat(np.arange(50), 4),
        "repeat": [1, 2, 3, 4] * 50,
        "status": ["refused"] * 4 + ["ok"] * 196,
        "value": [None] * 4 + list(said),
    }
    run = add_run(db, {"x": truth}, answers, options={"x": None})
    assert picked(metrics(db, run), BOTH) == approx(expected_of(truths, said, None, np.ptp(truth)))
    assert picked(metrics(db, run, "n"), BOTH) == dict.fromkeys(BOTH, 49)


def test_probabilities_correlate_as_a_draw_from_them_would(db):
    rng = np.random.default_rng(4)
    probabilities = rng.dirichlet(np.ones(5), 100)
    truth = rng.multinomial(1, probabilities).argmax(axis=1)
    people, answers = {"q": np.array(SCALE)[truth]}, graded(probabilities, SCALE)
    found = metrics(db, add_run(db, people, answers, options={"q": SCALE}, ordered=["q"]))
    draws = expected_of(np.repeat(truth, 5), np.tile(np.arange(5), 100), probabilities.ravel(), 4)
    top = expected_of(truth, probabilities.argmax(axis=1), None, 4)
    assert found["correlation"] == approx(draws["correlation"])
    assert found["range_accuracy"] == approx(top["range_accuracy"])


def test_one_answer_for_all_has_no_correlation_and_a_wild_miss_scores_nothing(db):
    people = {"x": [0, 1, 2], "weight": [0.1, 0.7, 1.3]}
    answers = {"unit": [0, 0, 0, 1, 2, 2], "repeat": [1, 2, 3, 1, 1, 2], "value": [70.1] * 6}
    run = add_run(db, people, answers, options={"x": None})
    assert picked(metrics(db, run), BOTH) == {"correlation": None, "range_accuracy": 0}
    assert metrics(db, run, "low")["correlation"] is None


def test_two_models_are_compared_on_both(db):
    rng = np.random.default_rng(5)
    truth = rng.uniform(0, 10, 200)
    said = {"near": truth + rng.normal(0, 0.5, 200), "far": rng.uniform(0, 10, 200)}
    answers = pl.DataFrame(said).with_row_index("unit").unpivot(index="unit", variable_name="model")
    run = add_run(db, {"x": truth}, answers, options={"x": None})
    near, far = (expected_of(truth, values, None, np.ptp(truth)) for values in said.values())
    for metric in BOTH:
        row = rows(db, "comparisons", run, metric=metric).row(0, named=True)
        sign, outcome = (1, "better") if row["model"] == "near" else (-1, "worse")
        assert row["difference"] == approx(sign * (near[metric] - far[metric]))
        assert row["outcome"] == outcome


def test_sampled_replies_are_set_against_a_baselines_draws(db):
    rng = np.random.default_rng(6)
    probabilities = rng.dirichlet(np.ones(5), 100)
    truth, said = (rng.multinomial(1, probabilities).argmax(axis=1) for _ in range(2))
    labels, units = np.array(SCALE), np.arange(100)
    answers = [
        pl.DataFrame({"unit": units, "question": "q", "model": "m", "answer": labels[said]}),
        pl.DataFrame({"unit": units, "question": "x", "model": "m", "value": 1.0 * said}),
        pl.DataFrame({"unit": units, "question": "x", "model": "baseline:mean", "value": 2.0}),
        graded(probabilities, SCALE, question="q", model="baseline:forest"),
    ]
    people, options = {"q": labels[truth], "x": truth}, {"q": SCALE, "x": None}
    run = add_run(db, people, pl.concat(answers, how="diagonal"), options=options, ordered=["q"])
    draws = {
        "q": expected_of(np.repeat(truth, 5), np.tile(range(5), 100), probabilities.ravel(), 4),
        # A draw from the mean is a random person's answer.
        "x": expected_of(np.repeat(truth, 100), np.tile(truth, 100), None, 4),
    }
    for question, expected in draws.items():
        found = rows(db, "comparisons", run, question=question).select("metric", "other_value")
        assert picked(dict(found.rows()), BOTH) == approx(expected, abs=1e-9)


def test_the_mega_studys_published_correlations(db, reference):
    found = beside_published(db, reference)
    assert len(found) == 124
    assert found["correlation"].to_list() == approx(found["published_correlation"].to_list())
    # The file lacks the authors' ranges. For these outcomes people's answers span the same.
    same = (found["range_accuracy"] - found["published_accuracy"]).abs() < 1e-9
    assert same.sum() == 84
