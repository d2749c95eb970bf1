"""`doxa export` of a row for each respondent, and `doxa.plan` of a DataFrame, in CPU seconds."""

import argparse
import os
import tempfile
import time
import tomllib
from pathlib import Path

import numpy as np
import polars as pl

import doxa as library
from doxa.planning.preparation import prepare
from doxa.planning.tables import create_run
from doxa.sql import records
from doxa.sql.database import connect
from doxa.studies.config.study_file import load_study
from tests.experiments.studies import trials_of
from tests.harness import Doxa
from tests.surveys import people, table, write_study

MODELS = "".join(table(f"models.{name}", api="openai", model=name) for name in "mn")
ARMS = '[arms.full]\n[arms.bare]\npersona = ["age"]\n'


def store(db, bundle, rows):
    """Answers by lot, of which one in twenty is a refusal. An export needs no figures."""
    create_run(db, 1, 0, bundle)
    inputs = bundle.packed().inputs.items()
    records.append(db, "inputs", [{"run": 1, "name": n, "parquet": p} for n, p in inputs])
    lots = np.random.default_rng(0)
    trials = trials_of(bundle.task, people(rows)).select(
        "trial", "condition", "question", "repeat", "unit"
    )
    for model in bundle.prepared.study.studied:
        for (question,), own in trials.group_by("question"):
            options = bundle.task.measures[question].options
            shares = lots.dirichlet([1] * len(options), len(own))
            is_ok = pl.lit(pl.Series(lots.random(len(own)) > 0.05))
            answers = own.with_columns(
                status=pl.when(is_ok).then(pl.lit("ok")).otherwise(pl.lit("refused")),
                answer=pl.when(is_ok).then(pl.Series(options).gather(shares.argmax(1))),
                probabilities=pl.when(is_ok).then(pl.Series(shares).arr.to_list()),
            )
            records.insert(db, "answers", answers, run=1, model=model)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as name, Doxa(name) as doxa:
        os.environ["DOXA_HOME"] = str(doxa.home.folder)
        path = write_study(Path(name), ARMS + MODELS, rows=rows, ask=["vote", "trust"])
        keys, frame = tomllib.loads(path.read_text()), people(rows).to_pandas()
        library.plan(path)  # so that imports count against neither
        for source, data in (("a file", None), ("a pandas frame", frame)):
            began = time.process_time()
            library.plan(path if data is None else keys, data)
            print(f"plan of {source}: {time.process_time() - began:.1f} s", flush=True)
        path.write_text(path.read_text().replace('id = "id"\n', ""))  # as `trials_of` expects
        doxa.home.make()
        with connect(doxa.home.database) as db:
            store(db, prepare(load_study(path), path), rows)
        for ending in ("dta", "sav", "csv", "parquet"):
            began = sum(os.times()[2:4])
            said = doxa("export", "--wide", "--output", f"x.{ending}").stdout.splitlines()[0]
            print(f"{said}: {sum(os.times()[2:4]) - began:.1f} s", flush=True)


if __name__ == "__main__":
    main()
