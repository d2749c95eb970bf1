"""A task's units and design as rows of the database."""

from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from doxa.client.code_digest import code_digest
from doxa.planning.bundle import Bundle
from doxa.planning.experiment_tables import as_seen_conditions, experiment_tables
from doxa.planning.item_tables import items
from doxa.planning.round_tables import begin_rounds
from doxa.sql import records
from doxa.sql.database import connect
from doxa.sql.results import note_setback, shortcuts_of
from doxa.sql.versions import note_new_run
from doxa.studies.config.task_type import ARM, Factor, baseline_model
from doxa.studies.data.survey import CLUSTER, LABELLED, STRATUM, UNIT, WEIGHT
from doxa.studies.design.groups import groupings, members
from doxa.studies.design.kinds import kind_of
from doxa.studies.design.task import SIZE, AnyTask, waves
from doxa.studies.design.trials import Condition

MANY_VALUES = 200_000
"""Of units' variables. Storing so many takes a tenth of a second."""


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def create_run(db: Connection, run: int, epoch: int, bundle: Bundle, *, whole: bool = True) -> None:
    """If it need not be `whole`, a large run is left for `add_unit_values` to complete."""
    task, study = bundle.task, bundle.prepared.study
    row = {
        "study": study.name,
        "task": study.task,
        "identity": bundle.identity,
        "epoch": epoch,
        "status": "running",
        "created_at": now(),
        "cap_raises": 0,
        "shortcut_threshold": study.design.shortcut_threshold,
        "prepared": bundle.prepared.model_dump_json(),
        "budget": study.budget,
        "tolerance": study.design.tolerance,
    }
    sampled = [study.models[name].samples for name in study.studied]
    models = pl.DataFrame(
        {"model": study.studied, "sampled": sampled}, {"model": pl.String, "sampled": pl.Boolean}
    )
    models = models.with_row_index("position").with_columns(planned=len(task.trials))
    records.insert(db, "runs", pl.DataFrame([row | _about(task)]), run=run)
    records.insert(db, "models", models, run=run)
    for table, frame in _design_tables(task).items():
        records.insert(db, table, frame, run=run)
    if whole or not has_many_values(task):
        add_unit_values(db, run, task)
    records.insert(db, "waves", waves(task), run=run)
    if study.design.precision:
        begin_rounds(db, run, task)
    for table in bundle.inputs.keys() & {"formulas", "regressors"}:
        records.insert(db, table, bundle.inputs[table], run=run)
    note_new_run(db, run, code_digest(study.task))


def has_many_values(task: AnyTask) -> bool:
    return len(task.units) * len(task.measures) > MANY_VALUES


def add_unit_values(db: Connection, run: int, task: AnyTask) -> None:
    """What each unit said, and its subgroups. Figures need them, and requests do not."""
    if not (records.has_rows(db, "truths", run) or records.has_rows(db, "members", run)):
        for table, frame in _unit_values(task).items():
            records.insert(db, table, frame, run=run)


def replace_design(db: Connection, run: int, task: AnyTask) -> None:
    """Write the run's units, subgroups and conditions afresh, as the task now makes them."""
    tables = _design_tables(task) | _unit_values(task)
    if not task.design.precision:  # Else its waves record who was asked, which is past changing.
        tables["waves"] = waves(task)
    for table, frame in tables.items():
        records.delete(db, table, run)
        records.insert(db, table, frame, run=run)


def fill_in(db: Connection, run: int, task: AnyTask) -> None:
    """Store what Doxa 0.1.0 did not. The run's answers then count as their waves fill up."""
    if not records.has_rows(db, "waves", run):
        records.insert(db, "waves", waves(task), run=run)
        records.update_run(db, run, **_about(task))


def add_baseline(db: Connection, run: int, name: str, position: int, answers: pl.DataFrame) -> None:
    model = baseline_model(name)
    row = {"run": run, "model": model, "baseline": name, "position": position}
    records.append(db, "models", [row | {"planned": answers["trial"].n_unique()}])
    records.insert(db, "answers", answers, run=run, model=model, status="ok")
    note_setback(db, run, None, name)


def find_shortcuts(bundle: Bundle) -> list[dict[str, Any]]:
    """The persona variables that give an answer away, by the SQL that the verdict uses."""
    with closing(connect(None)) as db:
        create_run(db, 1, 0, bundle)
        return shortcuts_of(db, 1)


def _about(task: AnyTask) -> dict[str, object]:
    """What SQL needs to know of a task, as columns of its run."""
    return {
        "truth": task.type.truth,
        "pooled": task.type.pooled,
        "variants": task.variants.count,
        "crossed": task.crosses_variants(),
        "counts_fallback": task.type.counts_fallback,
        "has_items": any(measure.made_of for measure in task.measures.values()),
        "has_new": any(measure.new for measure in task.measures.values()),
    }


def _design_tables(task: AnyTask) -> dict[str, pl.DataFrame]:
    return {
        "variables": _variables(task),
        "arms": _arms(task),
        **factor_tables(task.factors, [*task.conditions, *as_seen_conditions(task).values()]),
        **experiment_tables(task),
        **task.tables(),
        "items": items(task),
        "units": task.units.select(
            unit=UNIT, weight=WEIGHT, stratum=STRATUM, cluster=CLUSTER, size=SIZE, labelled=LABELLED
        ),
        "strata": task.strata,
        "groupings": groupings(task),
        "variant_levels": _variant_levels(task),
    }


def _unit_values(task: AnyTask) -> dict[str, pl.DataFrame]:
    return {"truths": _truths(task), "members": members(task)}


def factor_tables(
    factors: Sequence[Factor], conditions: Sequence[Condition]
) -> dict[str, pl.DataFrame]:
    """The rows of `factors` and `levels`, for a study that has these factors besides the arm."""
    described, levels = [], []
    for position, (name, _, counts, compared) in enumerate([ARM, *factors]):
        described.append(
            {"factor": name, "position": position, "counts": counts, "compared": compared}
        )
        having = [condition for condition in conditions if name in condition.levels]
        listed = dict.fromkeys(condition.levels[name] for condition in having)
        ranks = {level: rank for rank, level in enumerate(sorted(listed) if counts else listed, 1)}
        for number, own in having:
            level = own[name]
            levels.append(
                {"condition": number, "factor": name, "level": str(level), "rank": ranks[level]}
            )
    return {"factors": pl.DataFrame(described), "levels": pl.DataFrame(levels)}


def _variables(task: AnyTask) -> pl.DataFrame:
    fields = {"label", "options", "ordered", "topic", "mutability"}
    rows = [
        {"variable": name, "position": position, **measure.model_dump(mode="json", include=fields)}
        | {"is_new": measure.new}
        | dict(zip(("lowest", "highest"), measure.range or (None, None), strict=True))
        for position, (name, measure) in enumerate(task.measures.items())
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def _arms(task: AnyTask) -> pl.DataFrame:
    rows = [
        {
            "arm": arm,
            "position": position,
            "question": question,
            "persona": list(task.persona(design, question)),
            "answer": task.way(design, question),
            "headline": task.headline(design, question),
        }
        for position, (arm, design) in enumerate(task.study.arms.items())
        for question in task.scored(design)
    ]
    return pl.DataFrame(rows, schema_overrides={"persona": pl.List(pl.String)})


def _variant_levels(task: AnyTask) -> pl.DataFrame:
    rows = [
        (question, variant, factor, position, level)
        for question in task.all_scored()
        if (like := task.worded_like(question))
        for variant, levels in task.variants.of(like).items()
        for position, (factor, level) in enumerate(levels.items())
    ]
    schema = {"question": str, "variant": int, "factor": str, "position": int, "level": str}
    return pl.DataFrame(rows, schema, orient="row")


def _truths(task: AnyTask) -> pl.DataFrame:
    parts = [
        task.units.select(
            pl.col(name).alias(kind_of(measure).TRUTH),
            unit=UNIT,
            variable=pl.lit(name),
        ).drop_nulls()
        for name, measure in task.measures.items()
        if name in task.units.columns
    ]
    return pl.concat(parts, how="diagonal")
