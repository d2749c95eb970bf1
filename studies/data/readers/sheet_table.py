"""The table within a sheet of cells: below any title, above any notes, without empty rows."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from doxa.errors import InputError
from doxa.studies.data.readers.numerals import Numerals
from doxa.studies.data.readers.sheet_rows import Respondents, SheetRow, find_header
from doxa.studies.data.readers.source import MAX_ROWS, Source, check_limit, rows_were
from doxa.text import count

HEAD_ROWS = 100
"""The rows at each end of a sheet by which its layout is judged."""


class Lines(NamedTuple):
    """What only a text file has."""

    separator: str
    widths: pl.Series
    """The number of cells that each row was written with."""
    line_of: Callable[[int], int]


class RawSheet(NamedTuple):
    cells: pl.LazyFrame
    """Text, in columns named by their places from "0"."""
    lines: Lines | None = None
    stored_as_numbers: Callable[[], pl.DataFrame] | None = None
    """For a workbook, whether each cell holds a number and not text."""


def open_sheet(path: Path, sheet: RawSheet, readings: list[str]) -> Source:
    table = _SheetTable(path, sheet, readings)
    columns = list(table.header.columns.values())
    return Source(path, columns, table.load, readings, table.load_as_written)


class _SheetTable:
    def __init__(self, path: Path, sheet: RawSheet, readings: list[str]) -> None:
        self.path, self.sheet, self.readings = path, sheet, readings
        self.width = len(sheet.cells.collect_schema())
        self.head = self._head()
        self.header = find_header(self.head)
        self.below = [row for row in self.head if row.number > self.header.rows[-1].number]
        self.places = {column.name: place for place, column in self.header.columns.items()}
        readings += self.header.readings

    def load_as_written(self, names: Sequence[str]) -> pl.DataFrame:
        cells = self.sheet.cells.select(str(self.places[name]) for name in names)
        frame = cells.collect(engine="streaming")[self._respondents]
        frame.columns = list(names)
        return frame

    def load(self, names: Sequence[str]) -> pl.DataFrame:
        numbers = pl.Series([row.number for row in self.below], dtype=pl.UInt32)

        def samples() -> list[pl.Series]:
            return [
                self._typed(pl.Series(name, [r.cells[p] for r in self.below], pl.String), numbers)
                for name, p in self.places.items()
            ]

        separator = self.sheet.lines.separator if self.sheet.lines else None
        numerals = Numerals(self.path, list(self.header.columns.values()), separator, samples)
        columns = []
        for written in self.load_as_written(names):
            plain = numerals.plain(self._typed(written, self._respondents))
            columns.append(plain.fill_null(written))
        self.readings += numerals.readings()
        return pl.DataFrame(columns)

    def _typed(self, cells: pl.Series, rows: pl.Series) -> pl.Series:
        """Less the fractions that a workbook holds as numbers, whose point is in no doubt."""
        if self.sheet.stored_as_numbers is None:
            return cells
        pointed = cells.str.contains(r"[0-9]\.[0-9]").fill_null(False)
        if not pointed.any():
            return cells
        stored = self.sheet.stored_as_numbers()[:, self.places[cells.name]].gather(rows)
        return cells.set(pointed & stored, None)

    def _head(self) -> list[SheetRow]:
        """Empty rows are seldom many, so this reads further only if it must."""
        for most in (2 * HEAD_ROWS, 100 * HEAD_ROWS):
            top = self.sheet.cells.head(most).collect()
            rows = (_row(number, cells) for number, cells in enumerate(top.iter_rows()))
            if head := list(islice((row for row in rows if any(row.cells)), HEAD_ROWS)):
                return head
        raise InputError(f"{self.path.name} is empty.")

    @cached_property
    def _respondents(self) -> pl.Series:
        """The numbers of the rows that are someone's answers. Each other row is counted."""
        rows = self._edges().slice(self.header.rows[-1].number + 1)
        empty, repeated = self._empty_and_repeated(rows)
        rows = self._without(rows, empty, "for being empty")
        rows = self._without(rows, repeated, "for repeating the header")
        if len(self.places) > 1 and rows.height:
            closing = pl.Series(self._closing(rows), dtype=pl.UInt32)
            rows = self._without(rows, closing, "at the end, as totals or notes")
        check_limit(self.path, rows.height, MAX_ROWS, "rows")
        if self.sheet.lines:
            self._refuse_ragged(rows, self.sheet.lines)
        if beyond := int(rows["overflows"].sum()):
            self.readings.append(
                f"Cells past the last named column were left out, in {count(beyond, 'row')}."
            )
        return rows["number"]

    def _without(self, rows: pl.DataFrame, numbers: pl.Series, why: str) -> pl.DataFrame:
        if numbers.is_empty():
            return rows
        self.readings.append(f"{rows_were(len(numbers))} left out {why}.")
        return rows.filter(~pl.col("number").is_in(numbers.implode()))

    def _edges(self) -> pl.DataFrame:
        """Each row's two ends, which show nearly all that is needed at a fraction of the cost."""
        first, last = min(self.header.columns), max(self.header.columns)
        edges = self.sheet.cells.select(
            first=_stripped(first),
            has_last=pl.nth(last).fill_null("") != "",
            overflows=pl.any_horizontal(
                False, *(_stripped(place) != "" for place in range(last + 1, self.width))
            ),
        )
        return edges.collect(engine="streaming").with_row_index("number")

    def _empty_and_repeated(self, rows: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
        """The numbers of the rows that hold nothing, and of those that are a row of the header."""
        first = min(self.header.columns)
        starts = ["", *(row.cells[first] for row in self.header.rows)]
        numbers = rows.filter(pl.col("first").is_in(starts))["number"]
        if numbers.is_empty():
            return numbers, numbers
        cells = pl.concat_str(
            pl.exclude("number").str.strip_chars().fill_null(""), separator="\x1f"
        )
        kinds = (
            self.sheet.cells.with_row_index("number")
            .filter(pl.col("number").is_in(numbers.implode()))
            .select(
                "number",
                is_empty=cells.str.len_bytes() == self.width - 1,
                is_header=cells.is_in(["\x1f".join(row.cells) for row in self.header.rows]),
            )
            .collect(engine="streaming")
        )
        return kinds.filter("is_empty")["number"], kinds.filter("is_header")["number"]

    def _closing(self, rows: pl.DataFrame) -> list[int]:
        """The numbers of the totals and notes under the last respondent."""
        first, last = min(self.header.columns), rows["number"].tail(HEAD_ROWS).to_list()
        tail = self.sheet.cells.slice(last[0], last[-1] - last[0] + 1).collect()
        usual = Respondents(self.below[: max(rows.height // 2, 1)], first)
        closing = []
        for number in reversed(last):
            if not usual.is_closed_by(_row(number, tail.row(number - last[0]))):
                break
            closing.append(number)
        # One who broke off has a first cell that someone else has too, and little else.
        others = rows.head(rows.height - len(closing))["first"]
        leads = rows["first"].tail(len(closing)).reverse()
        known = [n for n, lead in enumerate(leads) if lead and (others == lead).any()]
        return closing[: known[0]] if known else closing

    def _refuse_ragged(self, rows: pl.DataFrame, lines: Lines) -> None:
        """Some programs leave out a row's last cells when they are empty.

        In a file that writes them elsewhere, a short row has lost a cell, and those after it
        would be misread.
        """
        width = max(self.header.columns) + 1
        named = max(lines.widths[row.number] for row in self.header.rows)
        cells = lines.widths.gather(rows["number"])
        short = cells < width
        writes_empty_ends = (~short & ~rows["has_last"]).any()
        for faulty, advice in (
            (
                (cells > named) & (rows["overflows"] | (width > named)),
                "Put quotation marks round a cell with a separator.",
            ),
            (short & writes_empty_ends, "Complete the row, or remove it."),
        ):
            for number in rows["number"].filter(faulty).head(1):
                raise InputError(
                    f"{self.path.name}, line {lines.line_of(number)}: the row has "
                    f"{lines.widths[number]} cells, but the header has {min(width, named)}. "
                    f"{advice}"
                )


def _row(number: int, written: Sequence[str | None]) -> SheetRow:
    return SheetRow(number, [cell.strip() if cell else "" for cell in written], written)


def _stripped(place: int) -> pl.Expr:
    return pl.nth(place).str.strip_chars().fill_null("")
