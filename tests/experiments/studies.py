"""Experiments that are run in this process, by a model that is a function of its trials."""

from pkgutil import resolve_name
from types import SimpleNamespace

import numpy as np
import polars as pl

from doxa.planning.preparation import prepare
from doxa.planning.tables import create_run
from doxa.sql import records, results
from doxa.sql.catalog import with_sources
from doxa.studies.config.study_file import load_study
from doxa.studies.data.survey import UNIT
from doxa.studies.design.task import ROW
from doxa.verdict import Results
from tests.surveys import table

MODEL = table("models.m", api="openai", model="m")
"""Never called: its answers are written straight into the store."""
FRAME = {"shows": {"control": "", "gain": "You would gain.", "loss": "You would lose."}}
RATING = {"range": [-50, 50], "question": "How much?"}


def prepared(folder, people, variables, *, data=None, rest=MODEL, top="", **design):
    """`people` is a frame or its columns, and `variables` holds the keys of each."""
    pl.DataFrame(people).write_csv(folder / "people.csv")
    parts = [top, table("data", path="people.csv", **data or {})]
    parts += [table(f'variables."{name}"', **keys) for name, keys in variables.items()]
    path = folder / "study.toml"
    path.write_text("".join([*parts, table("design", **{"baselines": []} | design), rest]))
    return prepare(load_study(path), path)


def trials_of(task, people):
    """A row for each trial, with its person's columns and its condition's levels in their place."""
    slots = pl.DataFrame(
        {"condition": c.number, "question": question, "repeat": repeat, **c.levels}
        for c, question, repeat, _ in task.slots
    ).with_row_index("slot")
    trials = task.trials.join(slots, on="slot", maintain_order="left")
    units = task.units[trials[ROW]]
    own = pl.DataFrame(people)[units[UNIT].str.extract(r"^\d+", 0).cast(pl.Int64) - 1]
    drawn = [name for name in task.design.treatments if task.measures[name].new]
    return own.with_columns(*units.select(drawn), unit=units[UNIT]).with_columns(*trials)


def run_with(db, bundle, people, *, whole=False, **answer):
    """Store a run whose model gives these columns of `store.answers`: each an expression on
    `trials_of`, or a function of it. Unless it is `whole`, only effects and coefficients are
    computed, which takes a tenth of the time."""
    run = records.next_run(db)
    create_run(db, run, 0, bundle)
    trials = trials_of(bundle.task, people)
    given = {key: own(trials) if callable(own) else own for key, own in answer.items()}
    columns = {"status": pl.lit("ok")} | {
        key: pl.Series(own) if isinstance(own, np.ndarray) else own for key, own in given.items()
    }
    answers = trials.select("trial", "condition", "question", "repeat", "unit", **columns)
    for model in bundle.prepared.study.studied:
        records.insert(db, "answers", answers, run=run, model=model)
    if whole:
        results.settle(db, run)
    else:
        _settle_effects(db, run)
    return run


def _settle_effects(db, run):
    wanted = with_sources(["effects_aspect", "coefficients_of", "settlement_of", "whole_waves"])
    due = results._due
    results._due = lambda *arguments: [macro for macro in due(*arguments) if macro in wanted]
    try:
        results.settle(db, run)
    finally:
        results._due = due


def results_of(db, run):
    client = SimpleNamespace(sql=lambda text: db.sql(text).to_arrow_table())
    return Results(client, SimpleNamespace(run=run, task="predict"))


def verdict_of(db, run):
    found = results_of(db, run)
    return resolve_name(found.task.verdict)(found)


def covered(rows, truth, low="low", high="high"):
    return rows.select(((pl.col(low) <= truth) & (truth <= pl.col(high))).mean()).item()
