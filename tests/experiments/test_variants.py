import numpy as np
import polars as pl
import pytest

from doxa.studies.design.task import ROW
from doxa.studies.design.variants import VARIANT
from tests.experiments.studies import MODEL, RATING, prepared, run_with, verdict_of
from tests.surveys import table


def test_an_effect_that_turns_round_with_the_wording_is_said_first(db, tmp_path):
    rng = np.random.default_rng(0)
    frame = rng.choice(["control", "gain"], 400)
    people = {"frame": frame, "y": 10 * (frame == "gain") + rng.normal(0, 5, 400)}
    variables = {"frame": {"shows": {"control": "", "gain": "You would gain."}}, "y": RATING}
    rest = MODEL + table("vary", system=["Be brief.", "Be frank.", "Be kind."])
    bundle = prepared(tmp_path, people, variables, rest=rest, treatments=["frame"], ask=["y"])

    def variant(trials):
        return bundle.task.units[VARIANT][trials[ROW]]

    def value(trials):
        effect = np.array([12, 10, -10])[variant(trials) - 1]
        return effect * (trials["frame"] == "gain").to_numpy() + rng.normal(0, 5, len(trials))

    run = run_with(db, bundle, people, whole=True, variant=variant, value=value)
    found = db.sql(f"from variant_effects where run = {run} order by variant").pl()
    assert found["predicted"].to_list() == pytest.approx([12, 10, -10], abs=1.5)
    graded = db.sql(f"from scorecard where run = {run} and aspect = 'effects'").pl()
    assert graded.select(pl.col("across_variants") == "flips").to_series().all()
    (card,) = verdict_of(db, run).cards
    assert card.headline.startswith("What m answers depends on the wording.")
    assert card.lines[0].text.startswith("the effect of frame = gain runs from -")
