"""The subgroups that each unit belongs to."""

from collections.abc import Sequence

import polars as pl

from doxa.studies.persona import spell
from doxa.studies.survey import UNIT
from doxa.studies.task import Task
from doxa.studies.variables import Measure
from doxa.text import stretch

MAX_NUMBER_GROUPS = 12


def members(task: Task) -> pl.DataFrame:
    """The rows of `store.members`. A unit with a missing value is in none of its subgroups."""
    everyone = task.units.select(
        unit=UNIT, group_by=pl.lit("all"), group_value=pl.lit("all"), position=0
    )
    crossings = dict.fromkeys(tuple(names) for names in task.groups() if names)
    parts = [_crossed(task.units, [task.measures[n] for n in names]) for names in crossings]
    return pl.concat([everyone, *parts], how="vertical_relaxed")


def _crossed(units: pl.DataFrame, measures: Sequence[Measure]) -> pl.DataFrame:
    classes = units.select(UNIT, *(_classes(units[m.name], m) for m in measures)).drop_nulls()
    columns = pl.exclude(UNIT)
    return classes.select(
        unit=UNIT,
        group_by=pl.lit(" x ".join(measure.name for measure in measures)),
        group_value=pl.concat_str(columns.cast(pl.String), separator=" x "),
        position=pl.struct(columns.to_physical()).rank("dense") - 1,
    )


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
    names = {value: stretch(spell(group[0]), spell(group[-1])) for group in bins for value in group}
    in_order = pl.Enum(list(dict.fromkeys(names.values())))
    return values.replace_strict(names, return_dtype=in_order)
