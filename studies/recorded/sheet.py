"""A file of recorded replies: its columns, the rows that are one model's, and its faults."""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import polars as pl

from doxa.adapters.models import RecordedModel
from doxa.errors import InputError, blaming, suggest
from doxa.studies.data.readers import canonical, open_source
from doxa.studies.data.readers.numerals import holds_only_numbers
from doxa.studies.data.row_filters import RowCondition
from doxa.text import fold_answer

ROW = "_row"
_PAIRS_COMPARED = 200
"""Two set-ups may differ in any answer, but not in the same one so many times."""
_MAX_SETUPS = 100
"""A column with more values than this does not name models or set-ups."""


class Sheet:
    def __init__(self, path: Path, model: str, settings: RecordedModel) -> None:
        self.path, self.name = path, path.name
        self._model, self._where = model, settings.where
        self._source = open_source(path)
        self.columns = [column.name for column in self._source.columns]
        self._taken: set[str] = set()
        """The columns that were read as replies, or as whose they are."""
        with blaming("columns"):
            self.given = {k: self._source.column(v).name for k, v in settings.columns.items()}
        """The columns that the study names, by what they hold."""

    def find(self, name: str) -> str | None:
        """The column that the study gives for this name, or else the one that has it."""
        return self.given.get(name) or self.own(name)

    def own(self, name: str) -> str | None:
        """The column of this name, in any letter case."""
        return self._source.column(name).name if self._source.matches(name) else None

    def require(self, name: str) -> str:
        if column := self.find(name):
            return column
        raise InputError(
            f'{self.name} has no column "{name}". {suggest(name, self.columns)} '
            f'Name another with columns = {{ {name} = "..." }}.'
        )

    def present(self, *names: str) -> dict[str, str]:
        return {name: column for name in names if (column := self.find(name))}

    def read(self, columns: Mapping[str, str], coded: Collection[str] = ()) -> pl.DataFrame:
        """This model's rows, numbered in ROW, with the file's columns under the names given.

        Of those that `where` picks, they are the ones whose `model` has its name, if any has.
        The `coded` columns have their numbers read as a survey's are, and replies stay as written.
        """
        model = self.present("model")
        named = {**columns, **model}
        cells = self._source.read(list(named.values()), as_written=True)
        # In a column of numbers, a comma may be the decimal mark. Doxa's exports have no such.
        numeric = [
            column
            for name, column in named.items()
            if name in coded
            or (name != "shown" and "step" not in named and holds_only_numbers(cells[column]))
        ]
        if numeric:
            cells = cells.with_columns(self._source.read(numeric))
        rows = cells.select(**{name: cells[column] for name, column in named.items()})
        rows = rows.with_row_index(ROW, offset=1)
        if self._where:
            with blaming("where"):
                rows = self._picked(rows, RowCondition(self._where))
        self._taken = set(columns.values()) - {self.own("run")}
        names = rows["model"].drop_nulls().unique() if model else ()
        own = [name for name in names if fold_answer(name.strip()) == fold_answer(self._model)]
        return rows.filter(pl.col("model").is_in(own)) if own else rows

    def decisions(self) -> list[str]:
        """What was decided in reading it, such as its encoding and the rows left out."""
        return [f"{self.name}: {sentence}" for sentence in self._source.decisions()]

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
        rows = rows.with_columns(first=pl.col(ROW).first().over(keys))
        again = rows.filter(~pl.struct(keys).is_first_distinct()).head(_PAIRS_COMPARED)
        if not again.is_empty():
            self.refuse(again, pl.lit(True), "unit", f"is answered twice; {self._advice(again)}")

    def _picked(self, rows: pl.DataFrame, where: RowCondition) -> pl.DataFrame:
        tested = {name: self._source.column(name) for name in where.names}
        cells = self._source.read([column.name for column in tested.values()] or self.columns[:1])
        rows = rows.filter(where.holds(pl.DataFrame(list(map(canonical, cells))), tested))
        if rows.is_empty():
            raise InputError(f"no row of {self.name} meets the condition.")
        return rows

    def _advice(self, again: pl.DataFrame) -> str:
        """Names the column in which the repeated rows differ most often from the first."""
        whole = self._source.read(self.columns, as_written=True)
        few = [c.name for c in whole if c.name not in self._taken and c.n_unique() <= _MAX_SETUPS]
        first, later = whole[again["first"] - 1], whole[again[ROW] - 1]
        differing = {name: float((first[name] != later[name]).sum()) for name in few}
        best = max(few, key=differing.__getitem__, default=None)
        if best is None or differing[best] < len(again) / 2 or first[best][0] is None:
            return "a column arm or repeat tells such apart, and `where` picks some rows"
        return f"to score one {best}, add {_where(best, first[best][0])}"


def _where(column: str, value: str) -> str:
    """A line for the study file."""
    name = column if column.isidentifier() else f'"{column}"'
    literal = value if value.isdecimal() else "'{}'".format(value.replace("'", "''"))
    return f"where = {json.dumps(f'{name} = {literal}', ensure_ascii=False)}"
