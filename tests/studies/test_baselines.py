import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier

from doxa.studies.tasks.predict import baselines
from tests.surveys import people


@pytest.mark.parametrize(("forest", "scored"), [("cross_fit", 80), ("split", 8)])
def test_the_forest_is_never_scored_on_a_row_that_it_was_fitted_on(
    make, tmp_path, monkeypatch, forest, scored
):
    fit, predict, seen = RandomForestClassifier.fit, RandomForestClassifier.predict_proba, []

    def fitting(self, ages, *rest, **keys):
        self.ages = set(ages[:, 0])
        return fit(self, ages, *rest, **keys)

    def predicting(self, ages):
        assert self.ages.isdisjoint(ages[:, 0])
        seen.extend(ages[:, 0])
        return predict(self, ages)

    monkeypatch.setattr(RandomForestClassifier, "fit", fitting)
    monkeypatch.setattr(RandomForestClassifier, "predict_proba", predicting)
    people(80).with_columns(age=18 + pl.int_range(80) / 2).write_csv(tmp_path / "study.csv")
    answers = make(rows=None, persona=["age"], forest=forest).task.baseline("forest")
    assert len(set(seen)) == len(seen) == len(answers) == scored


def test_the_forest_sees_only_its_arms_persona(make):
    task = make('[arms.full]\n[arms.blind]\npersona = "region"', rows=300).task
    answers = task.baseline("forest").sort("trial")["answer"].to_numpy().reshape(-1, 2)
    full, blind = (answers == task.units.select("vote").to_numpy()).mean(axis=0)
    assert full > 0.85
    assert blind < 0.6


def test_simple_baselines_are_the_weighted_populations(make):
    task = make(rows=200, ask=["vote", "age"], data={"weight": "weight", "sample": 10}).task
    everyone = people(200)
    share = np.average(everyone["vote"] == 1, weights=everyone["weight"])
    majority, mean = task.baseline("majority"), task.baseline("mean")
    assert majority["probabilities"].to_list() == [pytest.approx([share, 1 - share])] * 10
    assert set(majority["answer"]) == {"Lee" if share > 0.5 else "Moss"}
    assert mean["value"][0] == pytest.approx(
        np.average(everyone["age"], weights=everyone["weight"])
    )
    assert set(task.baseline("median")["question"]) == {"age"}
    assert task.baseline("random")["value"].drop_nulls().is_between(18, 90).all()


def test_a_forest_grown_in_groves_is_the_same_forest(make, monkeypatch):
    task = make(rows=100, ask=["trust"]).task
    monkeypatch.setattr(baselines, "TREES", 7)
    whole = task.baseline("forest").sort("trial")["probabilities"].to_list()
    monkeypatch.setattr(baselines, "GROVE_BYTES", 2500)  # three trees
    parts = task.baseline("forest").sort("trial")["probabilities"].to_list()
    assert np.allclose(parts, whole, rtol=0, atol=1e-12)
