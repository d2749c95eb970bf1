import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge

from tests.ratings.battery import ITEMS, answers, load, people, trials, write_study


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    design = "known = [0, 2]\nexamples = [0, 2]\nrepeats = 2"
    return load(write_study(tmp_path_factory.mktemp("study"), design, "sample = 6"))


def refit(task, trial, name):
    """The baseline for one trial, from a table that lacks the target."""
    hidden = task.questions(trial)
    others = task.units["_unit"] != trial.unit["_unit"]
    ratings = task.units.filter(others).select(hidden).to_numpy()
    if name != "regression":
        return ratings.mean(axis=0) if name == "mean" else [50] * len(hidden)
    features = task.units.select(
        "region", "sex", pl.col("age") / 8, *(pl.col(i) / 20 for i in ITEMS if i not in hidden)
    ).to_dummies(["region", "sex"])
    model = Ridge(alpha=1).fit(features.filter(others).to_numpy(), ratings)
    return model.predict(features.filter(~others).to_numpy())[0].clip(0, 100)


@pytest.mark.parametrize("name", ["midpoint", "mean", "regression"])
def test_a_baseline_answers_each_trial_as_a_fit_without_the_target_does(task, name):
    frame = task.baseline(name)
    assert len(frame) == sum(len(task.questions(trial)) for trial in trials(task))
    for trial in trials(task):
        own = frame.filter(trial=trial.number)
        assert own["question"].to_list() == task.questions(trial)
        assert own["value"].to_list() == pytest.approx(refit(task, trial, name))
        models = [answer.truth_variance for answer in answers(task, trial, lambda ask: "")]
        assert np.allclose(own["truth_variance"], models)


def test_a_lone_cell_has_only_the_midpoint_and_no_noise_estimate(tmp_path):
    task = load(write_study(tmp_path, rows=people().head(1)))
    assert task.baseline("midpoint")["truth_variance"].to_list() == [None] * 4
    assert task.baseline("mean").is_empty()
    assert task.baseline("regression").is_empty()
