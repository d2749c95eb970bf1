"""Numbers as each country writes them: 1,234.5 and 1.234,5 and 1 234,5."""

import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from doxa.errors import InputError

_SPACES = " '\u2019\u00a0\u202f"
_GROUPING = {".": f"[,{_SPACES}]", ",": f"[.{_SPACES}]"}
_WRITTEN = {
    mark: rf"^\s*[+\u2212-]?([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)"
    rf"([{mark}][0-9]+([eE][+-]?[0-9]+)?)?\s*$"
    for mark, group in _GROUPING.items()
}
"""The pattern of a number, by its decimal mark."""


def decimal_mark(cells: Iterable[str], separator: str | None) -> str | None:
    """The mark that these cells show the file to use, or else the one its separator implies."""
    if separator is None:  # a workbook's numbers arrive with a point in any country
        return "."
    if marks := _evident_marks(
        pl.Series([c for c in cells if re.search("[.,]", c)], dtype=pl.String)
    ):
        # Between commas, "1,2" is as likely to list two ticked boxes as to be a number.
        return marks[0] if len(marks) == 1 and marks[0] != separator else None
    return "." if separator == "," else None


def plain_numbers(path: Path, cells: pl.Series, file_mark: str | None) -> pl.Series:
    """The column with a decimal point and no grouping in each number. Other cells stay."""
    marked = cells.filter(cells.str.contains(f"[0-9][.,{_SPACES}][0-9]"))
    listed = marked.str.contains(r"^[0-9]{1,2}(,[0-9]{1,2}){2,}$")  # the boxes that were ticked
    if marked.is_empty() or listed.any():
        return cells
    marks = _evident_marks(marked)
    mark = marks[0] if len(marks) == 1 else file_mark
    if mark is None:
        _refuse_ambiguous(path, cells)
    # A cell that only the other mark can read is read by it.
    plain = pl.col("cell")
    for each in sorted(_WRITTEN, key=lambda candidate: candidate == mark):
        digits = pl.col("cell").str.replace_all(_GROUPING[each], "").str.replace(",", ".")
        plain = pl.when(pl.col("cell").str.contains(_WRITTEN[each])).then(digits).otherwise(plain)
    return cells.to_frame("cell").select(plain.alias(cells.name))[:, 0]


def _evident_marks(cells: pl.Series) -> list[str]:
    point, comma = (cells.str.contains(pattern) for pattern in _WRITTEN.values())
    return [mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]


def _refuse_ambiguous(path: Path, cells: pl.Series) -> None:
    for row in cells.str.contains(r"^\s*[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}\s*$").arg_true().head(1):
        raise InputError(
            f'{path.name}, column "{cells.name}", row {row + 1}: "{cells[row]}" could be a '
            "decimal or a number of thousands, and the file does not show which. Save it as an "
            "Excel file, or without thousands separators and with commas between the columns."
        )
