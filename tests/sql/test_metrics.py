from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from sklearn.metrics import brier_score_loss

from tests.sql.oracles import class_metrics, number_metrics, picked, standard_errors
from tests.sql.runs import add_run, graded, metrics, rows

YES_NO = {"q": ["yes", "no"]}


@pytest.mark.parametrize("count", [2, 4])
def test_class_metrics_and_their_errors_equal_scikit_learns(db, count):
    rng, labels = np.random.default_rng(count), list("abcd"[:count])
    # Few distinct rows, so that there are ties.
    probabilities = rng.dirichlet(np.ones(count), 25)[rng.integers(25, size=300)]
    truth = rng.multinomial(1, probabilities).argmax(axis=1)
    weight, cluster, group = rng.uniform(0.2, 4, 300), np.arange(300) % 7, rng.random(300) < 0.4
    people = {"q": np.array(labels)[truth], "weight": weight, "cluster": cluster, "g": group}
    run = add_run(db, people, graded(probabilities, labels), options={"q": labels}, groups=["g"])
    for name, kept in (("all", np.ones(300, bool)), ("true", group)):

        def oracle(weight, kept=kept):
            return class_metrics(truth[kept], probabilities[kept], weight[kept])

        expected = oracle(weight)
        assert picked(metrics(db, run, group_value=name), expected) == approx(expected)
        errors = standard_errors(oracle, weight, cluster)
        assert picked(metrics(db, run, "se", group_value=name), errors) == approx(errors, rel=1e-4)
        assert set(metrics(db, run, "n", group_value=name).values()) <= {kept.sum(), 300}


def test_number_metrics_and_their_errors_equal_scikit_learns(db):
    rng = np.random.default_rng(1)
    truth = rng.uniform(18, 90, 200)
    value, weight = 0.5 * truth + rng.normal(20, 8, 200), rng.uniform(0.2, 4, 200)
    cluster = np.maximum(np.arange(200) % 25, (np.arange(200) > 195) * np.arange(200))
    people = {"age": truth, "weight": weight, "cluster": cluster}
    run = add_run(db, people, {"value": value}, options={"age": None})
    expected = number_metrics(truth, value, weight)
    expected["wasserstein"] = stats.wasserstein_distance(truth, value, weight, weight)
    assert picked(metrics(db, run), expected) == approx(expected)
    errors = standard_errors(lambda w: number_metrics(truth, value, w), weight, cluster)
    assert picked(metrics(db, run, "se"), errors) == approx(errors, rel=1e-4)


def test_gpt3s_recorded_vote_probabilities(db, reference):
    data = pl.read_csv(reference / "argyle/full_results_2016_2.csv")
    data = data.filter(pl.col("V162062x").is_in([1, 2]))
    shares = data.select("p_clinton", "p_trump").to_numpy()
    people = data.select(q=pl.col("V162062x").cast(pl.String))
    answers = graded(shares / shares.sum(axis=1, keepdims=True), ["1", "2"])
    run = add_run(db, people, answers, options={"q": ["1", "2"]})
    expected = {"accuracy": 0.8670, "kappa": 0.7320, "auc": 0.9495, "auc_hard": 0.8640}
    assert picked(metrics(db, run), expected) == approx(expected, abs=5e-5)
    assert metrics(db, run, "n")["auc"] == 2609


def test_unusable_replies_are_wrong_and_failed_or_unscored_trials_do_not_count(db):
    statuses = ["ok", "ok", "off_target", "refused", "empty", "truncated", "failed", "ok"]
    people = {"q": ["yes", "no", "yes", "yes", "yes", "yes", "yes", None]}
    answers = {"status": statuses, "answer": ["yes", "no", None, None, None, None, None, "no"]}
    run = add_run(db, people, answers, options=YES_NO)
    expected = {"accuracy": 2 / 6, "answer_rate": 2 / 6, "off_target_rate": 1 / 6}
    expected |= {"refusal_rate": 1 / 6, "kappa": 1, "tvd": 0}
    assert picked(metrics(db, run), expected) == approx(expected)
    assert picked(metrics(db, run, "n"), ["accuracy", "kappa"]) == {"accuracy": 6, "kappa": 2}
    assert rows(db, "metrics", run)["provisional"].all()
    assert not {"auc", "brier", "ece"} & set(metrics(db, run))


def test_repeats_average_scores_and_pool_draws_for_probabilities(db):
    answers = pl.DataFrame(
        {
            "unit": [0, 0, 0, 1, 1, 1] * 2,
            "repeat": [1, 2, 3] * 4,
            "question": ["q"] * 6 + ["age"] * 6,
            "status": ["ok"] * 11 + ["refused"],
            "answer": ["yes", "yes", "no", "no", "no", "no"] + [None] * 6,
            "value": [None] * 6 + [20, 30, 40, 50, 54, None],
        }
    )
    run = add_run(
        db, {"q": ["yes", "no"], "age": [30, 50]}, answers, options={**YES_NO, "age": None}
    )
    expected = {"accuracy": 5 / 6, "brier": 0, "auc": 1, "auc_hard": 5 / 6, "tvd": 1 / 6}
    assert picked(metrics(db, run, question="q"), expected) == approx(expected)
    expected = {"mae": (20 / 3 + 2) / 2, "rmse": ((200 / 3 + 8) / 2) ** 0.5, "bias": 1}
    assert picked(metrics(db, run, question="age"), expected) == approx(expected)
    assert set(rows(db, "metrics", run)["n"]) == {2}


def test_what_is_undefined_is_null(db):
    answers = pl.concat(
        [
            graded(np.array([[0.7, 0.3], [0.6, 0.4], [0.9, 0.1]]), ["yes", "no"], question="q"),
            pl.DataFrame({"unit": [0, 1, 2], "question": "x", "value": [1.0, 2.0, 3.0]}),
        ],
        how="diagonal",
    )
    people = {"q": ["yes"] * 3, "x": [0.1] * 3, "weight": [0.1, 0.7, 1.3]}
    run = add_run(db, people, answers, options={**YES_NO, "x": None})
    undefined = rows(db, "metrics", run).filter(pl.col("value").is_null())
    assert set(undefined["metric"]) == {"kappa", "auc", "auc_hard", "r2", "sd_ratio", "correlation"}
    assert undefined["low"].is_null().all()


def test_mape_leaves_out_a_true_zero(db):
    run = add_run(db, {"x": [0, 10, 20]}, {"value": [5, 11, 14]}, options={"x": None})
    assert (metrics(db, run)["mape"], metrics(db, run, "n")["mape"]) == (approx(0.2), 2)


def test_shares_get_wilsons_interval_and_small_subgroups_a_mark(db):
    people = {"q": ["yes"] * 400, "g": ["all right"] * 12 + ["mixed"] * 388}
    answers = {"answer": ["yes"] * 380 + ["no"] * 20}
    run = add_run(db, people, answers, options=YES_NO, groups=["g"])
    found = rows(db, "metrics", run, group_by="g", metric="accuracy").sort("group_value")
    for row, (right, n) in zip(found.to_dicts(), [(12, 12), (368, 388)], strict=True):
        expected = stats.binomtest(right, n).proportion_ci(method="wilson")
        assert (row["low"], row["high"]) == approx(tuple(expected), abs=1e-4)
    assert found["small"].to_list() == [True, False]


def test_a_fallback_counts_only_in_its_own_metrics(db):
    answers = pl.DataFrame(
        {
            "unit": [0, 1, 2] * 2,
            "question": ["q"] * 3 + ["age"] * 3,
            "status": ["ok", "off_target", "refused"] * 2,
            "answer": ["yes"] + [None] * 5,
            "value": [None] * 3 + [32, None, None],
            "fallback_answer": [None, "no", None, None, None, None],
            "fallback_value": [None] * 4 + [45, None],
        }
    )
    people = {"q": ["yes", "no", "no"], "age": [30, 39, 50]}
    run = add_run(db, people, answers, options={**YES_NO, "age": None}, task="images")
    expected = {"accuracy": 1 / 3, "accuracy_with_fallback": 2 / 3, "off_target_rate": 1 / 3}
    expected |= {"kappa": None, "kappa_with_fallback": 1}
    assert picked(metrics(db, run, question="q"), expected) == approx(expected)
    expected = {"mae": 2, "mae_with_fallback": 4, "rmse_with_fallback": 20**0.5}
    assert picked(metrics(db, run, question="age"), expected) == approx(expected)
    strict = rows(db, "confusion", run, with_fallback=False)
    assert strict.select("truth", "answer", "status", "share").rows() == [
        ("yes", "yes", "ok", 1),
        ("no", None, "off_target", 0.5),
        ("no", None, "refused", 0.5),
    ]
    assert rows(db, "confusion", run, with_fallback=True, answer="no")["share"].item() == 0.5


def test_calibration_sets_confidence_beside_accuracy(db):
    probabilities = np.array([[0.9, 0.1]] * 4 + [[0.35, 0.65]] * 4 + [[0.5, 0.5]] * 2)
    people = {"q": ["yes"] * 2 + ["no"] * 5 + ["yes"] * 3}
    answers = graded(probabilities, ["yes", "no"], option_mass=0.8, order_effect=0.25)
    run = add_run(db, people, answers, options=YES_NO)
    found = rows(db, "calibration", run).select("bin", "confidence", "accuracy", "n")
    assert found.to_numpy() == approx(
        np.array([[5, 0.5, 0.5, 2], [7, 0.65, 0.75, 4], [9, 0.9, 0.5, 4]])
    )
    expected = {"ece": 0.4 * 0.4 + 0.4 * 0.1, "option_mass": 0.8, "order_effect": 0.25}
    assert picked(metrics(db, run), expected) == approx(expected)


def test_the_order_effect_of_written_replies(db):
    answer = ["yes"] * 160 + ["no"] * 40 + ["yes"] * 100 + ["no"] * 100
    answers = {"answer": answer, "reversed": [False] * 200 + [True] * 200}
    run = add_run(db, {"q": ["yes"] * 400}, answers, options=YES_NO)
    assert metrics(db, run)["order_effect"] == approx(0.3)
    assert metrics(db, run, "se")["order_effect"] == approx((0.41 / 200) ** 0.5, rel=0.01)


PERSON = st.fixed_dictionaries(
    {
        "q": st.sampled_from("abc"),
        "x": st.integers(0, 2),
        "g": st.booleans(),
        "weight": st.sampled_from([0.0, 0.1, 1.0, 7.0]),
        "cluster": st.integers(0, 3),
        "labelled": st.booleans(),
        "status": st.sampled_from(["ok", "ok", "ok", "refused", "failed"]),
        "said": st.integers(0, 2),
    }
)


@settings(max_examples=12)
@given(st.lists(PERSON, min_size=1, max_size=8))
def test_any_tiny_survey_gives_finite_figures_inside_their_intervals(db, persons):
    people = pl.DataFrame(persons)
    said = people.select("status", unit=pl.int_range(pl.len()), value="said")
    classes = graded(np.eye(3)[people["said"]], list("abc"), status=people["status"], question="q")
    one = pl.concat([classes, said.with_columns(question=pl.lit("x"))], how="diagonal")
    answers = one.join(pl.DataFrame({"model": ["m", "baseline:majority"]}), how="cross")
    options = {"q": list("abc"), "x": None}
    run = add_run(db, people, answers, options=options, groups=["g"], ordered=["q"])
    centres = {"metrics": "value", "comparisons": "difference", "estimates": "estimate"}
    centres |= {"distributions": "difference", "correlations": "difference"}
    for view in (*centres, "distances", "failures", "calibration", "confusion", "associations"):
        frame = db.sql(f"from {view} where run = {run}").pl()
        assert frame.select(pl.all_horizontal(pl.col(pl.Float64).is_finite()).all()).item(), view
        if view in centres:
            inside = pl.col(centres[view]).is_between(pl.col("low") - 1e-9, pl.col("high") + 1e-9)
            assert frame.select(inside.all()).item(), view


def test_the_fallback_counts_for_truncated_replies_as_for_off_target_ones(db):
    answers = {"status": ["truncated", "off_target", "truncated", "refused"]}
    answers |= {"fallback_answer": ["a", "a", None, None]}
    run = add_run(db, {"q": ["a"] * 4}, answers, options={"q": ["a", "b"]}, task="images")
    found = metrics(db, run)
    assert (found["accuracy"], found["accuracy_with_fallback"]) == (0, 0.5)


@pytest.mark.parametrize("labels", ["ab", "abc"])
def test_brier_of_draws_averages_to_that_of_the_probabilities_behind_them(db, labels):
    """Each way of drawing three times is a unit, weighted by its chance."""
    chances = np.array([0.5, 0.3, 0.2] if len(labels) == 3 else [0.7, 0.3])
    draws = np.array(list(product(range(len(labels)), repeat=3)))
    people = {"q": ["a"] * len(draws), "weight": chances[draws].prod(axis=1)}
    answers = {
        "unit": np.repeat(np.arange(len(draws)), 3),
        "repeat": [1, 2, 3] * len(draws),
        "answer": np.array(list(labels))[draws.ravel()],
    }

    def brier(shares, weight=None):
        return brier_score_loss(
            [0] * len(shares), shares, sample_weight=weight, labels=range(len(labels))
        )

    run = add_run(db, people, answers, options={"q": list(labels)})
    assert metrics(db, run)["brier"] == approx(brier([chances]))
    greedy = add_run(db, people, answers, options={"q": list(labels)}, sampled=False)
    pooled = np.eye(len(labels))[draws].mean(axis=1)
    assert metrics(db, greedy)["brier"] == approx(brier(pooled, people["weight"]))


def test_seven_people_who_agree_with_the_model_give_no_interval_of_no_width(db):
    people = {"q": list("aaaabbb"), "x": range(1, 8), "labelled": [True] * 6 + [False], "y": 5}
    said = [
        pl.DataFrame({"unit": range(7), "question": "q", "answer": people["q"]}),
        pl.DataFrame({"unit": range(7), "question": "x", "value": people["x"]}),
        pl.DataFrame({"unit": range(7), "question": "y", "value": people["x"]}),
    ]
    answers = pl.concat(said, how="diagonal").join(pl.DataFrame({"model": ["m", "n"]}), how="cross")
    run = add_run(db, people, answers, options={"q": ["a", "b"], "x": None, "y": None})
    for view in ("metrics", "comparisons", "distributions", "correlations", "estimates"):
        found = rows(db, view, run)
        assert len(found), view
        assert found.filter(pl.col("high") - pl.col("low") < 1e-6).is_empty(), view
    kappa = rows(db, "metrics", run, model="m", metric="kappa")
    assert kappa.select("value", "low", "high").rows() == [(1, None, None)]


@pytest.mark.parametrize(
    ("size", "expected"), [(9, (None, None, None)), (58, (None, None, None)), (60, (1, 0.9, 1))]
)
def test_an_order_effect_needs_enough_people_under_each_order(db, size, expected):
    backward = np.arange(size) % 2 == 1
    answers = {"answer": np.where(backward, "no", "yes"), "reversed": backward}
    run = add_run(db, {"q": ["yes"] * size}, answers, options=YES_NO)
    found = rows(db, "metrics", run, metric="order_effect")
    assert found.select("value", "low", "high").row(0) == approx(expected)
