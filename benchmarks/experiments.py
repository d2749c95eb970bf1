"""Effects and coefficients beside published figures, and their intervals' coverage."""

import argparse
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.local_runs import reference_data
from doxa.sql.database import connect
from tests.experiments import published, simulation
from tests.harness import Doxa
from tests.sql.runs import rows
from tests.surveys import table

STUDIES, QUESTIONS = 2000, 100


def coverage(db, folder):
    cases = [
        (simulation.effects, STUDIES, {}),
        (simulation.effects, STUDIES, {"clustered": True}),
        (simulation.effects, STUDIES, {"labelled": True}),
        (simulation.coefficients, QUESTIONS, {}),
        (simulation.coefficients, QUESTIONS, {"logistic": True}),
        (simulation.coefficients, QUESTIONS, {"labelled": True}),
        (simulation.coefficients, QUESTIONS, {"labelled": True, "logistic": True}),
    ]
    for simulate, size, keys in cases:
        # In quarters, which keeps the memory small.
        parts = [simulate(db, folder, size // 4, seed=seed, **keys) for seed in range(4)]
        found = pl.DataFrame(parts)
        means = found.drop("intervals").mean().row(0, named=True)
        figures = ", ".join(f"{name} {value:.3f}" for name, value in means.items())
        print(simulate.__name__, *keys, f"({found['intervals'].sum()}): {figures}", flush=True)


def beside_published(db, folder):
    reference = reference_data()

    def gap(frame, own, other):
        return f"{own} within {(frame[own] - frame[other]).abs().max():.1e}"

    found = published.hewitt_effects(db, folder, reference)
    ratio = found["people_se"] / found["se"]
    print(f"Hewitt, {len(found)} effects:", gap(found, "people", "estimate"), end="; ")
    print(gap(found, "ols_se", "se"), f"; people_se {ratio.min():.2f} to {ratio.max():.2f} times")
    db.register("draw", published.hewitt_draw(reference))
    print(db.sql("from score_effects('draw')"))
    run = published.moral_machine_run(db, folder, published.moral_machine(reference), weighted=True)
    print(rows(db, "effects", run).select("treatment", "people", "people_se", "predicted"))
    found = published.gss_beside_r(db, folder, reference)
    gaps = (("people", "r_value"), ("people_se", "r_se"))
    print(f"GSS, {len(found)} terms:", "; ".join(gap(found, *pair) for pair in gaps))


def on_a_local_model(db, folder):
    """The experiment on the death penalty, with its own stimuli, through `doxa run`."""
    hewitt = reference_data() / "experiments/hewitt"
    conditions, outcomes = (
        pl.read_csv(hewitt / name, infer_schema=False).filter(study="death_penalty")
        for name in ("conditions.csv", "outcomes.csv")
    )
    shows = dict(conditions.select("condition.name", "condition.text").rows())
    scale = ["strongly oppose", "somewhat oppose", "somewhat favor", "strongly favor"]
    question = {"question": outcomes["outcome.text"][0], "ordered": True}
    persona = ["GENDER", "race_4", "pid_3"]
    study = [
        table("data", path=str(hewitt / "responses.csv.gz"), where="study = 'death_penalty'"),
        table("variables.argument", column="condition.name", shows=shows),
        table("variables.y", values=dict(enumerate(scale, 1)), **question),
        *(table(f"variables.{name}", says="I am {}.") for name in persona),
        table("design", persona=persona, ask="y", treatments="argument", answer="probabilities"),
        table("models.tiny", gguf="demo"),
    ]
    with Doxa(folder) as doxa:
        print(doxa("run", doxa.write("".join(study))).stdout)


def main():
    parts = {"coverage": coverage, "published": beside_published, "local": on_a_local_model}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    with connect(None) as db, tempfile.TemporaryDirectory() as folder:
        for name in [only] if only else parts:
            parts[name](db, Path(folder))


if __name__ == "__main__":
    main()
