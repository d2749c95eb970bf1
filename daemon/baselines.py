"""Fit a run's baselines beside its lanes, and store them as models."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from doxa.daemon.status import ModelStatus, RunStatus
from doxa.daemon.writer import Writer
from doxa.sql import records
from doxa.studies.survey import UNIT
from doxa.studies.task import Task


async def store_baselines(task: Task, status: RunStatus, writer: Writer) -> None:
    """Each is stored whole or not at all, so a restart fits only those that are missing."""
    for position, name in enumerate(task.baseline_names(), len(task.study.models)):
        model = f"baseline:{name}"
        if any(stored.model == model for stored in status.models):
            continue
        thread = ThreadPoolExecutor(1, "baseline")  # its own, as a forest can take minutes
        fitting = thread.submit(_answers, task, name)
        thread.shutdown(wait=False)
        answers = await asyncio.wrap_future(fitting)
        if not answers.is_empty():
            trials = answers["trial"].n_unique()
            stored = ModelStatus(model, planned=trials, done=trials, cost=0)
            status.models.append(stored)
            await writer.write(partial(_store, status.run, stored, position, answers))


def _answers(task: Task, name: str) -> pl.DataFrame:
    """With all that `store.answers` says of their trials."""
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
