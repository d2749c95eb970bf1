"""The subgroups that each unit belongs to."""

import json
from collections import Counter
from collections.abc import Sequence

import polars as pl

from doxa.studies.config.variables import Measure
from doxa.studies.data.survey import UNIT
from doxa.studies.design.persona import spell_apart
from doxa.studies.design.task import Task
from doxa.text import stretch

EVERYONE = "all"
MAX_NUMBER_GROUPS = 12


def members(task: Task) -> pl.DataFrame:
    """The rows of `store.members`. A unit with a missing value is in none of its subgroups."""
    everyone = task.units.select(
        unit=UNIT, group_by=pl.lit(EVERYONE), group_value=pl.lit(EVERYONE), position=0
    )
    parts = [
        _crossed(task.units, group_by, [task.measures[name] for name in names])
        for group_by, names in groupings(task).iter_rows()
    ]
    return pl.concat([everyone, *parts], how="vertical_relaxed")


def groupings(task: Task) -> pl.DataFrame:
    """The rows of `store.groupings`."""
    crossings = list(dict.fromkeys(tuple(names) for names in task.groups() if names))
    return pl.DataFrame(
        {"group_by": _joined(crossings, taken=[EVERYONE]), "variables": crossings},
        {"group_by": pl.String, "variables": pl.List(pl.String)},
    )


def _crossed(units: pl.DataFrame, group_by: str, measures: Sequence[Measure]) -> pl.DataFrame:
    classes = units.select(UNIT, *(_classes(units[m.name], m) for m in measures)).drop_nulls()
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


def _classes(values: pl.Series, measure: Measure) -> pl.Series:
    """A number with many values is reported by quartile."""
    if measure.options is not None:
        return values.cast(pl.Enum(measure.options))
    distinct = values.drop_nulls().unique().sort()
    bins = [[value] for value in distinct]
    if len(distinct) > MAX_NUMBER_GROUPS:
        cuts = pl.Series([values.quantile(share, "lower") for share in (0.25, 0.5, 0.75)])
        quartiles = distinct.to_frame("value").group_by(
            cuts.search_sorted(distinct), maintain_order=True
        )
        bins = quartiles.agg("value")["value"].to_list()
    ends = spell_apart({end for group in bins for end in (group[0], group[-1])})
    names = {value: stretch(ends[group[0]], ends[group[-1]]) for group in bins for value in group}
    in_order = pl.Enum(list(dict.fromkeys(names.values())))
    return values.replace_strict(names, return_dtype=in_order)
