"""The verdict as `doxa run` prints it."""

import numpy as np
import polars as pl

STUDY = """
[data]
path = "people.csv"
id = "id"
[variables.side]
short = { left = "The left" }
[variables.tax]
question = "Raise the tax?"
[design]
persona = ["side"]
ask = ["tax"]
[models.faithful]
recorded = "faithful.csv"
[models.caricature]
recorded = "caricature.csv"
"""


def test_a_faithful_simulator_wins_though_a_caricature_is_more_accurate(doxa):
    rng, size = np.random.default_rng(1), 5000
    side = rng.choice(["left", "right"], size, p=[0.8, 0.2])
    chance = np.where(side == "left", 0.7, 0.1)
    draws = (np.where(rng.random(size) < chance, "yes", "no") for _ in range(2))
    tables = {
        "people": {"side": side, "tax": next(draws)},
        "faithful": {"tax": next(draws)},
        "caricature": {"tax": np.where(chance > 0.5, "yes", "no")},
    }
    for name, columns in tables.items():
        pl.DataFrame({"id": range(size), **columns}).write_csv(doxa.folder / f"{name}.csv")
    printed = doxa("run", doxa.write(STUDY)).stdout
    lines = [" ".join(line.split()) for line in printed.partition("\nVerdict\n")[2].splitlines()]
    assert lines[1] == "faithful answers like these people." and len(lines) <= 30
    assert "caricature does not answer like these people." in lines
    assert any(line.startswith("Worst for The left (") for line in lines)
    assert [line.split()[:2] for line in lines if line[:1].isdigit()] == [
        ["1", "faithful"],
        ["2", "caricature"],
    ]
    accuracy = "select value from metrics where (metric, group_by) = ('accuracy', 'all') and model="
    assert doxa.value(accuracy + "'caricature'") > doxa.value(accuracy + "'faithful'")


def test_a_short_name_must_be_of_a_value(doxa):
    (doxa.folder / "people.csv").write_text("id,side,tax\n1,Left,yes\n2,Right,no\n")
    error = doxa("plan", doxa.write(STUDY.partition("[models")[0]), code=2).stderr
    assert 'variables.side.short: "left" is not a value. Did you mean "Left"?' in error
