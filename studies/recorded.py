"""Read and check a table of recorded replies."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from doxa.adapters.recorded import KEYS
from doxa.errors import InputError, suggest
from doxa.studies.readers import canonical, read_table
from doxa.studies.spec import Study
from doxa.studies.survey import UNIT, Survey

_ROW = "_row"
_ROUNDING = 0.02


def load_recorded(path: Path, study: Study, survey: Survey) -> pl.DataFrame:
    """The replies to the study's questions, in the form that `RecordedAdapter` takes."""
    table = read_table(path)
    table = table.select(**{name.strip().casefold(): pl.col(name) for name in table.columns})
    scored = "probability" in table.columns
    needed = ["unit", "question", *(["option", "probability"] if scored else ["text"])]
    for name in needed:
        if name not in table.columns:
            raise InputError(f'{path.name} has no column "{name}". {suggest(name, table.columns)}')
    keys = [key for key in KEYS if key in table.columns]
    table = table.select(*dict.fromkeys(keys + needed)).with_row_index(_ROW, offset=1)
    table = table.with_columns(canonical(pl.col(key)).alias(key) for key in keys)
    asked = {name: name for arm in study.arms.values() for name in arm.ask}
    table = table.with_columns(_spelt("question", asked)).drop_nulls("question")
    if table.is_empty():
        raise InputError(f"{path.name} has no row whose question is {' or '.join(asked.values())}.")
    if "repeat" in keys:
        table = _converted(table, path, "repeat", pl.Int64, 1, 1000)
    if scored:
        table = _with_options(table, path, study, survey, keys)
    twice = pl.struct(*keys, *(["option"] if scored else [])).is_first_distinct().not_()
    _refuse(
        table, path, twice, "unit", "is answered twice; a column arm or repeat tells such apart"
    )
    # A ratings study's units are cells, which the task names.
    known = table["unit"].is_in(survey.rows[UNIT].implode())
    if study.task_class.KIND != "ratings" and not known.any():
        raise InputError(
            f'{path.name} has no unit that the data has: its first is "{table["unit"][0]}", and '
            f'the data\'s is "{survey.rows[UNIT][0]}". Set data.id to the column that it goes by.'
        )
    return table.drop(_ROW)


def _with_options(
    table: pl.DataFrame, path: Path, study: Study, survey: Survey, keys: list[str]
) -> pl.DataFrame:
    parts = []
    for (question,), rows in table.group_by("question", maintain_order=True):
        if not (options := survey.measures[question].options):
            raise InputError(f'{path.name} gives probabilities, but "{question}" is a number.')
        names = {**(study.variables[question].values or {}), **{label: label for label in options}}
        label = _spelt("option", names)
        _refuse(rows, path, label.is_null(), "option", f"is none of {', '.join(options)}")
        parts.append(rows.with_columns(label))
    table = _converted(pl.concat(parts), path, "probability", pl.Float64, 0, 1)
    too_much = pl.col("probability").sum().over(keys) > 1 + _ROUNDING
    _refuse(table, path, too_much, "unit", "has probabilities that add up to more than 1")
    return table


def _spelt(column: str, names: Mapping[str, str]) -> pl.Expr:
    """What `names` gives for each cell, whatever its letter case or a full stop after it."""

    def plain(text: pl.Expr) -> pl.Expr:
        return canonical(text.str.normalize("NFKC").str.strip_chars_end(". ")).str.to_lowercase()

    spellings = pl.select(plain(pl.lit(pl.Series(list(names))))).to_series()
    meanings = dict(zip(spellings, names.values(), strict=True))
    found = plain(pl.col(column)).replace_strict(meanings, default=None, return_dtype=pl.String)
    return found.alias(column)


def _converted(
    table: pl.DataFrame, path: Path, column: str, kind: type[pl.DataType], low: int, high: int
) -> pl.DataFrame:
    number = canonical(pl.col(column)).cast(kind, strict=False).alias(column)
    outside = ~number.is_between(low, high).fill_null(False)
    _refuse(table, path, outside, column, f"is not a number from {low} to {high}")
    return table.with_columns(number)


def _refuse(table: pl.DataFrame, path: Path, bad: pl.Expr, column: str, cause: str) -> None:
    for row, value in table.filter(bad).select(_ROW, column).head(1).iter_rows():
        raise InputError(f'{path.name}, data row {row}: {column} "{value or ""}" {cause}.')
