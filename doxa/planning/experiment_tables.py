"""An experiment's design as rows of the database."""

import polars as pl

from doxa.studies.config.task_type import Level
from doxa.studies.data.survey import UNIT
from doxa.studies.design.task import AnyTask
from doxa.studies.design.trials import Condition

Levels = tuple[tuple[str, Level], ...]


def as_seen_conditions(task: AnyTask) -> dict[Levels, Condition]:
    """Those under which an experiment's results are stored: they have no level of any treatment,
    since each unit counts under its own. They are numbered after those of the trials."""
    if not _crossed(task):
        return {}
    distinct = dict.fromkeys(_other_levels(task, condition) for condition in task.conditions)
    numbered = enumerate(distinct, len(task.conditions))
    return {levels: Condition(number, dict(levels)) for number, levels in numbered}


def experiment_tables(task: AnyTask) -> dict[str, pl.DataFrame]:
    if not (treatments := task.design.experiment().treatments):
        return {}
    tables = {"treatments": pl.DataFrame({"treatment": treatments}).with_row_index("position")}
    if not (names := _crossed(task)):
        return tables
    as_seen = as_seen_conditions(task)
    cells: dict[tuple[Level, ...], int] = {}
    rows = [
        {
            "condition": condition.number,
            "cell": cells.setdefault(tuple(condition.levels[name] for name in names), len(cells)),
            "as_seen": as_seen[_other_levels(task, condition)].number,
        }
        for condition in task.conditions
    ]
    seen = pl.Series([cells[levels] for levels in task.units.select(names).iter_rows()])
    return tables | {
        "cells": pl.DataFrame(rows),
        "assignments": task.units.select(unit=UNIT, cell=seen),
    }


def _crossed(task: AnyTask) -> list[str]:
    """The treatments under every level of which each unit is asked."""
    treatments = task.design.experiment().treatments
    return [factor.name for factor in task.factors if factor.name in treatments]


def _other_levels(task: AnyTask, condition: Condition) -> Levels:
    crossed = _crossed(task)
    return tuple(pair for pair in condition.levels.items() if pair[0] not in crossed)
