"""The table within a sheet of cells: below any title, above any notes, without empty rows."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import polars as pl

from doxa.errors import InputError
from doxa.studies.non_answers import is_non_answer
from doxa.studies.readers.codes import is_blank
from doxa.studies.readers.header import Row, find_header
from doxa.studies.readers.numerals import Numerals
from doxa.studies.readers.source import MAX_ROWS, Source, check_limit, rows_were

HEAD_ROWS = 100
_MOST_NOTE_CELLS = 3
"""A note's own commas cut it into cells."""
_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|mean|average|summe|(ins)?gesamt|mittelwert|ensemble|moyenne)\W*",
    re.IGNORECASE,
)
_DATE = re.compile(r"\d+[/.-]\d+[/.-]\d+")
_JOIN = "\x1f"


class Lines(NamedTuple):
    """What only a text file has."""

    separator: str
    widths: pl.Series
    """The number of cells that each row was written with."""
    line_of: Callable[[int], int]


class Sheet(NamedTuple):
    cells: pl.LazyFrame
    """Text, in columns named by their places from "0"."""
    lines: Lines | None = None
    stored_as_numbers: Callable[[], pl.DataFrame] | None = None
    """For a workbook, whether each cell holds a number and not text."""


def open_grid(path: Path, sheet: Sheet, readings: list[str]) -> Source:
    grid = _Grid(path, sheet, readings)
    columns = list(grid.header.columns.values())
    return Source(path, columns, grid.load, readings, grid.load_as_written)


class _Grid:
    def __init__(self, path: Path, sheet: Sheet, readings: list[str]) -> None:
        self.path, self.sheet, self.readings = path, sheet, readings
        self.width = len(sheet.cells.collect_schema())
        self.head = self._head()
        if not self.head:
            raise InputError(f"{path.name} is empty.")
        self.header = find_header(self.head)
        self.places = {column.name: place for place, column in self.header.columns.items()}
        readings += self.header.readings

    def load_as_written(self, names: Sequence[str]) -> pl.DataFrame:
        cells = self.sheet.cells.select(str(self.places[name]) for name in names)
        frame = cells.collect(engine="streaming")[self._respondents]
        frame.columns = list(names)
        return frame

    def load(self, names: Sequence[str]) -> pl.DataFrame:
        first = [row for row in self.head if row.number > self.header.rows[-1].number]
        numbers = pl.Series([row.number for row in first], dtype=pl.UInt32)

        def samples() -> list[pl.Series]:
            return [
                self._typed(pl.Series(name, [r.cells[p] for r in first], pl.String), numbers)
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

    def _head(self) -> list[Row]:
        """Empty rows are seldom many, so this reads further only if it must."""
        rows: list[Row] = []
        for most in (2 * HEAD_ROWS, 100 * HEAD_ROWS):
            top = self.sheet.cells.head(most).collect()
            rows = [
                Row(number, [(cell or "").strip() for cell in cells], cells)
                for number, cells in enumerate(top.iter_rows())
            ]
            rows = [row for row in rows if any(row.cells)]
            if rows or top.height < most:
                break
        return rows[:HEAD_ROWS]

    @cached_property
    def _respondents(self) -> pl.Series:
        """The numbers of the rows that are someone's answers. Each other row is counted."""
        rows = self._outline().slice(self.header.rows[-1].number + 1)
        rows = self._without(rows, pl.col("lead") == "", "for being empty")
        rows = self._without(rows, pl.col("is_header"), "for repeating the header")
        if len(self.places) > 1:
            closing = pl.int_range(pl.len()) >= _last_respondent(rows) + 1
            rows = self._without(rows, closing, "at the end, as totals or notes")
        check_limit(self.path, rows.height, MAX_ROWS, "rows")
        if self.sheet.lines:
            self._refuse_ragged(rows, self.sheet.lines)
        return rows["number"]

    def _without(self, rows: pl.DataFrame, unwanted: pl.Expr, why: str) -> pl.DataFrame:
        kept = rows.filter(~unwanted)
        if lost := rows.height - kept.height:
            self.readings.append(f"{rows_were(lost)} left out {why}.")
        return kept

    def _outline(self) -> pl.DataFrame:
        """What tells each row from a respondent's, without all of its cells held at once."""

        def joined(start: int) -> pl.Expr:
            cells = pl.nth(range(start, self.width))
            whole = pl.concat_str(cells, separator=_JOIN, ignore_nulls=True)
            return whole.str.strip_chars(f"{_JOIN} \t\r\n\xa0")

        first, last = min(self.header.columns), max(self.header.columns)
        outline = self.sheet.cells.select(
            cells=joined(0),
            first=pl.nth(first).str.strip_chars().str.head(200).fill_null(""),
            has_last=pl.nth(last).fill_null("") != "",
            overflows=joined(last + 1) != "" if last + 1 < self.width else pl.lit(False),
        )
        names = self.sheet.cells.head(self.header.rows[-1].number + 1).select(joined(0)).collect()
        headers = names[[row.number for row in self.header.rows]].to_series()
        cells = pl.col("cells")
        return (
            outline.select(
                pl.exclude("cells"),
                lead=cells.str.head(200).str.splitn(_JOIN, 2).struct[0].str.strip_chars(),
                span=cells.str.count_matches(_JOIN, literal=True) + 1,
                has_more_words=cells.str.contains(f"{_JOIN}[^{_JOIN}]*\\p{{L}}{{2}}"),
                is_header=cells.is_in(headers.implode()),
            )
            .collect(engine="streaming")
            .with_row_index("number")
        )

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


def _last_respondent(rows: pl.DataFrame) -> int:
    """The place of the last row above the totals and notes that end a sheet."""
    # The first column is judged on rows that cannot be closing ones.
    above = rows.filter(pl.col("span") > 1).head(max(rows.height // 2, 1))["first"]
    is_worded = above.str.contains(r"\p{L} +\p{L}").any()
    is_numbered = above.str.contains("^[0-9]+$").all() and above.n_unique() == len(above) >= 3
    usual_span = rows.select(pl.col("span").median()).item()
    place = rows.height - 1
    for row in rows.tail(HEAD_ROWS).reverse().iter_rows(named=True):
        lead, span = row["lead"], row["span"]
        # A respondent who broke off has a first cell like others', and little else.
        recurs = ((rows["first"] == lead) & (rows["span"] > 1)).head(place).any()
        if recurs or is_blank(lead) or is_non_answer(lead) or _DATE.match(lead):
            break
        is_prose = " " in lead and re.search(r"[^\W\d]{2}", lead)
        is_short = span == 1 or (span <= _MOST_NOTE_CELLS and span < usual_span and not is_worded)
        # Under running numbers, a word with only figures beside it is such as "Median".
        is_summary = is_numbered and not re.search("[0-9]", lead) and not row["has_more_words"]
        starts_row = bool(row["first"])
        if not (_TOTAL.fullmatch(lead) or (starts_row and (is_summary or (is_prose and is_short)))):
            break
        place -= 1
    return place
