"""A file of recorded replies: its columns, the rows that are one model's, and its faults."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from doxa.adapters.settings import RecordedModel
from doxa.errors import InputError, blaming, suggest
from doxa.studies.conditions import RowCondition
from doxa.studies.readers import canonical, open_source
from doxa.studies.readers.codes import fold
from doxa.text import some

ROW = "_row"
MAX_SETUPS = 100
"""A column with more values than this does not name models or set-ups."""


class Sheet:
    def __init__(self, path: Path, model: str, settings: RecordedModel) -> None:
        self.path, self.name = path, path.name
        self._model, self._where = model, settings.where
        self._source = open_source(path)
        self.columns = [column.name for column in self._source.columns]
        self._keys = {_key(name) for name in self.columns}
        with blaming("columns"):
            self.given = {k: self._source.column(v).name for k, v in settings.columns.items()}
        """The columns that the study names, by what they hold."""

    def find(self, name: str) -> str | None:
        """The column that the study gives for this name, or else the one that has it."""
        return self.given.get(name) or self.own(name)

    def own(self, name: str) -> str | None:
        """The column of this name, in any letter case."""
        return self._source.column(name).name if _key(name) in self._keys else None

    def require(self, name: str) -> str:
        if column := self.find(name):
            return column
        raise InputError(
            f'{self.name} has no column "{name}". {suggest(name, self.columns)} '
            f'Name another with columns = {{ {name} = "..." }}.'
        )

    def present(self, *names: str) -> dict[str, str]:
        return {name: column for name in names if (column := self.find(name))}

    def read(self, columns: Mapping[str, str]) -> pl.DataFrame:
        """This model's rows, numbered in ROW, with the file's columns under the names given."""
        with blaming("where"):
            where = RowCondition(self._where) if self._where else None
            tested = {name: self._source.column(name) for name in where.names} if where else {}
        model = self.present("model")
        cells = self._source.read(
            [*columns.values(), *model.values(), *(column.name for column in tested.values())]
        )
        rows = cells.select(
            **{name: cells[column] for name, column in {**columns, **model}.items()}
        )
        rows = rows.with_row_index(ROW, offset=1)
        if where:
            codes = cells.select(
                canonical(cells[name]) for name in {c.name for c in tested.values()}
            )
            with blaming("where"):
                rows = rows.filter(where.holds(codes if tested else cells, tested))
            if rows.is_empty():
                raise InputError(f"where: no row of {self.name} meets the condition.")
        return self._of_one_model(rows).drop("model") if model else rows

    def refuse(self, rows: pl.DataFrame, bad: pl.Expr, column: str, cause: str) -> None:
        for row, value in rows.filter(bad).select(ROW, column).head(1).iter_rows():
            raise InputError(f'{self.name}, data row {row}: {column} "{value or ""}" {cause}.')

    def numbers(
        self, rows: pl.DataFrame, column: str, kind: type[pl.DataType], low: int, high: int
    ) -> pl.DataFrame:
        number = canonical(pl.col(column)).cast(kind, strict=False).alias(column)
        outside = ~number.is_between(low, high).fill_null(False)
        self.refuse(rows, outside, column, f"is not a number from {low} to {high}")
        return rows.with_columns(number)

    def refuse_repeated(self, rows: pl.DataFrame, keys: Sequence[str]) -> None:
        again = ~pl.struct(keys).is_first_distinct()
        for first in rows.filter(again).head(1).iter_slices():
            alike = rows.join(first, on=keys, how="semi", nulls_equal=True)
            self.refuse(rows, again, "unit", f"is answered twice; {self._what_parts(alike[ROW])}")

    def _of_one_model(self, rows: pl.DataFrame) -> pl.DataFrame:
        names = rows["model"].drop_nulls().unique(maintain_order=True).to_list()
        if len(names) < 2 or self._where:
            return rows
        if own := [name for name in names if fold(name.strip()) == fold(self._model)]:
            return rows.filter(pl.col("model").is_in(own))
        raise InputError(
            f"{self.name} holds the replies of several models: {some(names)}. Give this model "
            f"one of those names, or add {_where('model', names[0])}."
        )

    def _what_parts(self, numbers: pl.Series) -> str:
        """Advice that names the column by which these rows are of different runs or set-ups."""
        whole = self._source.read(self.columns)
        rows = whole[numbers - 1]
        # Answers differ too, but a set-up is named in words, or is a run of Doxa's.
        for column in (whole[name] for name in self.columns):
            values = rows[column.name]
            named = column.name == "run" or values.cast(pl.Float64, strict=False).is_null().all()
            apart = (
                values.drop_nulls().n_unique() == len(values) and column.n_unique() <= MAX_SETUPS
            )
            if named and apart and _key(column.name) not in ("text", "option"):
                return f"to score one {column.name}, add {_where(column.name, values[0])}"
        return "a column arm or repeat tells such apart, and `where` picks some rows"


def _key(name: str) -> str:
    return "_".join(name.casefold().split())


def _where(column: str, value: str) -> str:
    """A line for the study file."""
    name = column if column.isidentifier() else f'"{column}"'
    literal = value if value.isdecimal() else "'{}'".format(value.replace("'", "''"))
    return f"where = {json.dumps(f'{name} = {literal}', ensure_ascii=False)}"
