"""Fit a run's baselines beside its lanes, and store them as models."""

import logging
from collections.abc import Mapping
from functools import partial

import polars as pl

from doxa.client.status import ModelStatus, RunStatus
from doxa.daemon.storage.writer import Writer
from doxa.errors import DoxaError, cause_of
from doxa.planning.bundle import Bundle, Prepared
from doxa.planning.tables import add_baseline
from doxa.sql.memory import do_without_pandas
from doxa.sql.results import note_setback
from doxa.studies.config.task_type import baseline_model
from doxa.studies.data.survey import UNIT
from doxa.worker.process import Child, Crash

log = logging.getLogger(__name__)


async def store_baselines(bundle: Bundle, status: RunStatus, writer: Writer) -> None:
    """Each is stored whole or not at all, so a restart fits only those that are missing.

    One that fails is recorded for the verdict, and costs the run nothing else.
    """
    stored = {model.model for model in status.models}
    child = None
    try:
        for position, name in enumerate(bundle.task.baseline_names(), len(status.asked)):
            if baseline_model(name) in stored:
                continue
            try:
                if child is None or not child.alive:
                    child = await Child.start()
                answers = await child.call(f"{__name__}:fit", bundle.prepared, bundle.inputs, name)
                await _store(writer, status, name, position, answers)
            except Exception as error:
                log.exception("Baseline %s of run %d failed", name, status.run)
                crashed = isinstance(error, Crash)
                cause = f"its process ended, with {error}" if crashed else cause_of(error)
                await writer.write(
                    partial(note_setback, run=status.run, cause=cause, baseline=name)
                )
    finally:
        if child:
            await child.stop()


def fit(prepared: Prepared, inputs: Mapping[str, pl.DataFrame], name: str) -> pl.DataFrame:
    """The baseline's answers, with the condition, repeat and unit of their trials."""
    do_without_pandas()
    task = Bundle(prepared, inputs).task
    try:
        answers = task.baseline(name)
    except Exception as error:
        # Only Doxa's own errors reach the daemon. Any other would end this process, unexplained.
        log.exception("Baseline %s could not be fitted", name)
        raise DoxaError(cause_of(error)) from None
    if answers.is_empty():
        return answers
    # A trial's number is its unit's row times the number of slots, plus its slot.
    row, slot = divmod(answers["trial"].to_numpy(), len(task.slots))
    return answers.with_columns(
        condition=pl.Series([s.condition.number for s in task.slots], dtype=pl.Int32).gather(slot),
        repeat=pl.Series([s.repeat for s in task.slots], dtype=pl.Int16).gather(slot),
        unit=task.units[UNIT].gather(row),
    )


async def _store(
    writer: Writer, status: RunStatus, name: str, position: int, answers: pl.DataFrame
) -> None:
    if answers.is_empty():
        return
    trials = answers["trial"].n_unique()

    # It is listed first, since a write goes through even if this task is cancelled meanwhile.
    status.models.append(
        ModelStatus(baseline_model(name), planned=trials, done=trials, cost=0, is_baseline=True)
    )
    try:
        await writer.write(lambda db: add_baseline(db, status.run, name, position, answers))
    except Exception:
        status.models.pop()
        raise
