"""How long a run's metrics take to compute and to read, with other runs in the file."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from doxa.sql.database import connect
from doxa.sql.results import settle
from tests.sql.runs import add_run, graded

OPTIONS = {"vote": ["yes", "no"], "view": ["a", "b", "c", "d"], "income": None}
GROUPS = {"gender": 2, "age": 4, "region": 9}
MODELS = ("model", "baseline:random", "baseline:majority", "baseline:forest")
ARMS = ("full", "short")


def survey(rng, size, clustered):
    people = {name: rng.integers(count, size=size) for name, count in GROUPS.items()}
    for name, labels in OPTIONS.items():
        people[name] = rng.choice(labels, size) if labels else rng.integers(100, size=size)
    if clustered:
        people["cluster"] = rng.integers(200, size=size)
        people["stratum"] = people["cluster"] // 2
    return pl.DataFrame({**people, "weight": rng.uniform(0.3, 3, size)})


def guesses(rng, size, labels, model):
    if not labels:
        return pl.DataFrame({"unit": np.arange(size), "value": rng.integers(100, size=size)})
    varies = model in ("model", "baseline:forest")
    shares = rng.dirichlet(np.ones(len(labels)), size if varies else 1)
    return graded(np.broadcast_to(shares, (size, len(labels))).copy(), labels)


def add_predict_run(db, rng, answers, clustered=False, settled=False):
    """Three questions in two arms, for a model and three baselines, with 15 subgroups."""
    size = -(-answers // (len(OPTIONS) * len(MODELS) * len(ARMS)))
    parts = [
        guesses(rng, size, labels, model).with_columns(
            model=pl.lit(model), arm=pl.lit(arm), question=pl.lit(question)
        )
        for model in MODELS
        for arm in ARMS
        for question, labels in OPTIONS.items()
    ]
    return add_run(
        db,
        survey(rng, size, clustered),
        pl.concat(parts, how="diagonal"),
        options=OPTIONS,
        groups=GROUPS,
        ordered=["view"],
        settled=settled,
    )


def timed(action, *arguments):
    start, cpu = time.perf_counter(), time.process_time()
    action(*arguments)
    return f"{time.perf_counter() - start:.3f} s ({time.process_time() - cpu:.3f} s of CPU)"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--other-runs", type=int, default=100)
    parser.add_argument("--other-answers", type=int, default=10_000)
    parser.add_argument("--clustered", action="store_true")
    arguments = parser.parse_args()
    rng = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder, connect(Path(folder, "results.duckdb")) as db:
        for _ in range(arguments.other_runs):
            add_predict_run(db, rng, arguments.other_answers, settled=True)
        for answers in arguments.answers:
            run = add_predict_run(db, rng, answers, arguments.clustered)
            print(f"{answers:,} answers: computed in {timed(settle, db, run)}", end=", ")
            reading = f"from metrics where study = 'study {run}'"
            print(f"read in {timed(lambda text: db.sql(text).pl(), reading)}")


if __name__ == "__main__":
    main()
