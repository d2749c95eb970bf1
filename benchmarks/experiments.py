"""Effects and coefficients beside published figures, and their intervals' coverage.

python -m benchmarks.experiments [coverage | published]
"""

import os
import sys
import tempfile
from pathlib import Path

import polars as pl

from doxa.sql.database import connect
from tests.experiments import published, simulation
from tests.sql.runs import rows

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
    reference = Path(os.environ["DOXA_REFERENCE_DATA"])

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
    gaps = (("people", "r_value"), ("people_se", "r_se"), ("people_low", "r_low"))
    print(f"GSS, {len(found)} terms:", "; ".join(gap(found, *pair) for pair in gaps))


def main():
    parts = {"coverage": coverage, "published": beside_published}
    with connect(None) as db, tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](db, Path(folder))


if __name__ == "__main__":
    main()
