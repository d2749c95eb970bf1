"""A small table of figures about people, such as census margins or a poll's cross-tabs."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NoReturn

import polars as pl

from doxa.errors import InputError, blaming, suggest
from doxa.studies.data.readers import canonical, open_source
from doxa.studies.data.readers.codes import as_number
from doxa.studies.data.readers.numerals import holds_only_numbers
from doxa.studies.data.readers.source import check_limit
from doxa.studies.data.row_filters import RowCondition

MAX_ROWS = 500_000
ROW = "_row"
"""A row's number below the header, from 1."""
ROUNDING = 0.005
"""How far a share that is published in whole percentages may lie from the real one."""

Row = dict[str, Any]


class SummaryTable:
    def __init__(self, path: Path, sheet: str | None = None, encoding: str | None = None) -> None:
        self.source, self.name = open_source(path, sheet, encoding), path.name
        self.rows_read = 0

    def find(self, *names: str) -> str | None:
        """The column that has the first of these names, in any letter case."""
        found = (self.source.column(name).name for name in names if self.source.matches(name))
        return next(found, None)

    def require(self, *names: str) -> str:
        if column := self.find(*names):
            return column
        hint = suggest(names[0], [column.name for column in self.source.columns])
        raise InputError(f'{self.name} has no column "{names[0]}". {hint}')

    def read(
        self, columns: Mapping[str, str], figures: Collection[str], where: str | None = None
    ) -> list[Row]:
        """The rows that hold anything, with the file's columns under the names given.

        Only `figures` and columns of nothing but numbers are respelt, as "1,000" may be a label.
        """
        written = self.source.read(list(columns.values()), as_written=True)
        check_limit(self.source.path, written.height, MAX_ROWS, "rows")
        numeric = [c for k, c in columns.items() if k in figures or holds_only_numbers(written[c])]
        if numeric:
            written = written.with_columns(self.source.read(numeric))
        rows = pl.DataFrame({name: canonical(written[column]) for name, column in columns.items()})
        filled = pl.any_horizontal(pl.exclude(ROW).is_not_null())
        rows = rows.with_row_index(ROW, offset=1)
        self.rows_read = rows.filter(filled).height
        if not self.rows_read:
            raise InputError(f"{self.name} has a header but no rows.")
        if where:
            with blaming("data.where"):
                rows = rows.filter(self._holds(RowCondition(where)))
                if rows.is_empty():
                    raise InputError(f"no row of {self.name} meets the condition.")
        return rows.filter(filled).to_dicts()

    def text(self, row: Row, column: str) -> str:
        if row[column] is None:
            self.refuse(row, f"the {column} is empty.")
        return str(row[column])

    def figure(self, row: Row, column: str) -> float:
        """A count or a share. "45%" is 45, since `whole_of` tells percentages by their sum."""
        number = as_number(self.text(row, column).removesuffix("%").strip())
        if number is None or number < 0:
            self.refuse(row, f'the {column} "{row[column]}" is not a number of 0 or more.')
        return number

    def refuse(self, row: Row, cause: str) -> NoReturn:
        raise InputError(f"{self.name}, data row {row[ROW]}: {cause}")

    def sha256(self) -> str:
        return self.source.sha256()

    def _holds(self, where: RowCondition) -> pl.Series:
        tested = {name: self.source.column(name) for name in where.names}
        names = [column.name for column in tested.values() or self.source.columns[:1]]
        return where.holds(pl.DataFrame(list(map(canonical, self.source.read(names)))), tested)


def whole_of(shares: Collection[float]) -> int | None:
    """1 for fractions and 100 for percentages. None if rounding cannot explain their sum."""
    # Many cells do not all round the same way, and a wider slack would hide a missing row.
    slack = min(ROUNDING * len(shares), 0.03) + 1e-9
    return next((whole for whole in (1, 100) if abs(sum(shares) / whole - 1) <= slack), None)
