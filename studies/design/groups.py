"""The subgroups that each unit belongs to."""

import json
from collections import Counter
from collections.abc import Sequence

import polars as pl

from doxa.studies.config.variables import Measure
from doxa.studies.data.survey import UNIT
from doxa.studies.design.kinds import kind_of
from doxa.studies.design.task import AnyTask

EVERYONE = "all"


def members(task: AnyTask) -> pl.DataFrame:
    """One row per unit and subgroup. A unit with a missing value is in none of its subgroups."""
    everyone = task.units.filter(task.everyone()).select(
        unit=UNIT, group_by=pl.lit(EVERYONE), group_value=pl.lit(EVERYONE), position=0
    )
    parts = [
        _crossed(task.units, group_by, [task.measures[name] for name in names])
        for group_by, names in groupings(task).iter_rows()
    ]
    return pl.concat([everyone, *parts], how="vertical_relaxed")


def groupings(task: AnyTask) -> pl.DataFrame:
    """One row per way of grouping units, with its variables."""
    crossings = list(dict.fromkeys(tuple(names) for names in task.groups() if names))
    return pl.DataFrame(
        {"group_by": _joined(crossings, taken=[EVERYONE]), "variables": crossings},
        {"group_by": pl.String, "variables": pl.List(pl.String)},
    )


def _crossed(units: pl.DataFrame, group_by: str, measures: Sequence[Measure]) -> pl.DataFrame:
    columns = (kind_of(measure).classes(units[measure.name]) for measure in measures)
    classes = units.select(UNIT, *columns).drop_nulls()
    values = classes.drop(UNIT)
    position = values.select(pl.struct(pl.all().to_physical()).rank("dense") - 1).to_series()
    names = _joined(values[position.arg_unique()].sort(pl.all()).rows(), taken=[])
    return classes.select(
        unit=UNIT,
        group_by=pl.lit(group_by),
        group_value=pl.Series(names, dtype=pl.String).gather(position),
        position=position,
    )


def _joined(combinations: Sequence[Sequence[str]], taken: Sequence[str]) -> list[str]:
    """A name for each distinct combination: its parts, joined by " x ".

    Where two names would be the same, or one is `taken`, their parts are put in quotes.
    """
    while True:
        names = [" x ".join(parts) for parts in combinations]
        uses = Counter([*names, *taken])
        if all(uses[name] == 1 for name in names):
            return names
        combinations = [
            [json.dumps(part, ensure_ascii=False) for part in parts] if uses[name] > 1 else parts
            for name, parts in zip(names, combinations, strict=True)
        ]
