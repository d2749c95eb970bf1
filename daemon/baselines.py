"""Fit a run's baselines beside its lanes, and store them as models."""

from collections.abc import Mapping
from functools import partial

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from doxa.adapters.child import Child
from doxa.daemon.bundle import Bundle, Prepared
from doxa.daemon.status import ModelStatus, RunStatus
from doxa.daemon.writer import Writer
from doxa.sql import records
from doxa.studies.survey import UNIT


async def store_baselines(bundle: Bundle, status: RunStatus, writer: Writer) -> None:
    """Each is stored whole or not at all, so a restart fits only those that are missing."""
    names = bundle.task.baseline_names()
    stored = {model.model for model in status.models}
    if not (missing := [name for name in names if f"baseline:{name}" not in stored]):
        return
    child = await Child.start()
    try:
        for name in missing:
            answers = await child.call(f"{__name__}:fit", bundle.prepared, bundle.inputs, name)
            if not answers.is_empty():
                trials = answers["trial"].n_unique()
                model = ModelStatus(f"baseline:{name}", planned=trials, done=trials, cost=0)
                position = len(status.asked) + names.index(name)
                status.models.append(model)
                await writer.write(partial(_store, status.run, model, position, answers))
    finally:
        await child.stop()


def fit(prepared: Prepared, inputs: Mapping[str, pl.DataFrame], name: str) -> pl.DataFrame:
    """The baseline's answers, with all that `store.answers` says of their trials."""
    task = Bundle(prepared, inputs).task
    answers = task.baseline(name)
    if answers.is_empty():
        return answers
    conditions = pl.DataFrame(
        [(c.arm, c.known, c.examples, c.repeat) for c in task.conditions],
        {"arm": pl.Categorical, "known": pl.Int8, "examples": pl.Int8, "repeat": pl.Int16},
        orient="row",
    )
    row, condition = divmod(answers["trial"].to_numpy(), len(task.conditions))
    return answers.with_columns(*conditions[condition], unit=task.units[UNIT].gather(row))


def _store(
    run: int, stored: ModelStatus, position: int, answers: pl.DataFrame, db: Connection
) -> None:
    records.append(db, "models", [(run, stored.model, position, stored.planned)])
    records.insert(db, "answers", answers, run=run, model=stored.model, status="ok")
