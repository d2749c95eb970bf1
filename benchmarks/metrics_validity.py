"""Whether intervals cover, whether groups are flagged by chance, and whether R and ppi_py agree."""

import argparse
import os
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

from doxa.sql.database import connect
from tests.sql import gss, simulation
from tests.sql.runs import add_run, rows


def show_coverage(rng, surveys):
    truths = simulation.true_figures(rng, 4_000_000)
    print(f"Coverage of 95% intervals in {surveys:,} weighted surveys of 60 clusters of 10:")
    with connect(None) as db:
        for name, share in simulation.coverage(db, rng, truths, surveys).items():
            print(f"  {name}: {share:.1%}")


def show_coverage_against_draws(rng, surveys):
    print(f"Of differences from the mean baseline's draws, in {surveys:,} surveys of 200:")
    with connect(None) as db:
        for name, share in simulation.coverage_against_draws(db, rng, surveys).items():
            print(f"  {name}: {share:.1%}")


def show_false_flags(rng, studies):
    with connect(None) as db:
        flagging = sum(bool(simulation.flagged_groups(db, rng)) for _ in range(studies))
    print(
        f"Studies that flag one of 7 groups of 20 to 1,200 that do not differ: {flagging}/{studies}"
    )


def show_r():
    if not (os.environ.get("DOXA_REFERENCE_DATA") and gss.has_survey_package()):
        print("R: skipped; it needs DOXA_REFERENCE_DATA and R's survey package")
        return
    with connect(None) as db:
        found = gss.beside_r(db, Path(os.environ["DOXA_REFERENCE_DATA"])).drop_nulls("r_se")
    print(
        f"R's survey: {len(found)} standard errors on the GSS, {found['small'].sum()} of them in "
        f"small subgroups, differ by at most {(found['se'] - found['r_se']).abs().max():.1e}"
    )


def show_ppi_py(rng, labelled=300, size=3000):
    if not find_spec("ppi_py"):
        print("ppi_py: skipped; pip install ppi-python")
        return
    from ppi_py import ppi_mean_ci

    truth = rng.normal(10, 2, size)
    guess = truth + rng.normal(3, 1.5, size)
    people = pl.DataFrame({"y": truth, "labelled": np.arange(size) < labelled})
    people = people.with_columns(y=pl.when("labelled").then("y"))
    with connect(None) as db:
        run = add_run(db, people, {"value": guess}, options={"y": None})
        estimate, se = rows(db, "estimates", run).select("estimate", "se").row(0)
    [low], [high] = ppi_mean_ci(truth[:labelled], guess[:labelled], guess[labelled:], alpha=0.05)
    print(
        f"PPI++ mean and standard error: {estimate:.6f} ({se:.6f}); "
        f"ppi_py: {(low + high) / 2:.6f} ({(high - low) / 2 / 1.959964:.6f})"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--surveys", type=int, default=1000)
    parser.add_argument("--studies", type=int, default=300)
    arguments = parser.parse_args()
    rng = np.random.default_rng(1)
    show_coverage(rng, arguments.surveys)
    show_false_flags(rng, arguments.studies)
    show_r()
    show_ppi_py(rng)
    show_coverage_against_draws(np.random.default_rng(1), arguments.surveys)


if __name__ == "__main__":
    main()
