"""Numbers as each country writes them, 1,234.5 and 1.234,5 and 1 234,5, and what only looks so."""

import re
from collections.abc import Callable, Collection, Sequence
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

import polars as pl

from doxa.errors import InputError
from doxa.studies.data.readers.source import Column, quoted
from doxa.text import some

_SPACES = " '\u2019\u00a0\u202f"
_GROUPING = {".": f"[,{_SPACES}]", ",": f"[.{_SPACES}]"}
_WRITTEN = {
    mark: rf"^\s*[+\u2212-]?([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)"
    rf"([{mark}][0-9]+([eE][+-]?[0-9]+)?)?\s*$"
    for mark, group in _GROUPING.items()
}
"""The pattern of a number, by its decimal mark."""
_MARKED = rf"^\s*[+\u2212-]?[0-9]+([.,{_SPACES}][0-9]+)+([eE][+-]?[0-9]+)?\s*$"
_EITHER = r"^\s*[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}\s*$"
_IP_ADDRESS = r"^\s*((25[0-5]|2[0-4][0-9]|1?[1-9]?[0-9]|10[0-9])(\.|\s*$)){4}$"

_POINT = "A point was read as the decimal mark in {}."
_THOUSANDS = "A point was read as the decimal mark, and thousands separators were removed, in {}."
_COMMA = "A comma was read as the decimal mark, and any point or space as parting thousands, in {}."
_LISTS = "Cells with several codes were kept as lists of ticked boxes, and not as numbers, in {}."

# Qualtrics writes a list of ticked boxes as 1,2, and ODK as 1 100.
_MOST_BOXES = 60  # more codes than any question has boxes
_SMALL_CODE = 20
_CODE = "(?:0|[1-9][0-9]*)"
_LIST = re.compile(f"{_CODE}(?:,{_CODE})+|{_CODE}(?: {_CODE})+")
_ASKS_FOR_SEVERAL = re.compile(
    r"all that apply|(select|choose|check|tick|mark) (all|up to|any)|selected choice|multiple"
    r"|mehrfach|plusieurs|todas las que|varias",
    re.IGNORECASE,
)


class Ticks(Enum):
    NONE = auto()
    POSSIBLE = auto()
    """Lists, unless other columns show that the file has decimal commas."""
    EVIDENT = auto()


class Numerals:
    """Reads the numbers of one sheet, and remembers how."""

    def __init__(
        self,
        path: Path,
        columns: Sequence[Column],
        separator: str | None,
        samples: Callable[[], list[pl.Series]],
    ) -> None:
        """`samples` gives the first cells of every column. A workbook has no `separator`."""
        self.path, self.separator, self.samples = path, separator, samples
        self.columns = {column.name: column for column in columns}
        self.decided: dict[str, list[str]] = {}

    def plain(self, cells: pl.Series) -> pl.Series:
        """The column with a decimal point and no grouping in each number. Other cells stay."""
        marked = _marked(cells)
        if marked.is_empty():
            return cells
        ticks = self._ticks(cells, marked)
        if ticks is Ticks.EVIDENT or (ticks is Ticks.POSSIBLE and self._shown_mark != ","):
            self._record(_LISTS, cells)
            return cells
        if not _are_numbers(marked):
            return cells
        marks = _evident_marks(marked)
        mark = marks[0] if len(marks) == 1 else self._file_mark
        if mark is None:
            self._refuse_ambiguous(cells)
        # A cell that only the other mark can read is read by it.
        plain = cell = pl.col("cell")
        for each in sorted(_WRITTEN, key=lambda candidate: candidate == mark):
            digits = cell.str.replace_all(_GROUPING[each], "").str.replace(",", ".")
            plain = pl.when(cell.str.contains(_WRITTEN[each])).then(digits).otherwise(plain)
        if mark == "," or (mark is None and "," in marks):
            self._record(_COMMA, cells)
        else:
            self._record(_THOUSANDS if marked.str.contains(_GROUPING["."]).any() else _POINT, cells)
        return cells.to_frame("cell").select(plain.alias(cells.name))[:, 0]

    def readings(self) -> list[str]:
        return [sentence.format(some(names)) for sentence, names in self.decided.items()]

    def _record(self, sentence: str, cells: pl.Series) -> None:
        self.decided.setdefault(sentence, []).append(quoted(cells.name))

    def _ticks(self, cells: pl.Series, marked: pl.Series) -> Ticks:
        if marked.str.contains("[^0-9, ]").any():
            return Ticks.NONE
        return _ticks_in(cells, self.columns[cells.name], self.columns, self.separator)

    @cached_property
    def _shown_marks(self) -> set[str]:
        """By the columns that can only be numbers."""
        marks: set[str] = set()
        for cells in self.samples():
            if not re.search("[.,]", "".join(cells.drop_nulls())):
                continue
            marked = _marked(cells)
            if len(marked) and self._ticks(cells, marked) is Ticks.NONE and _are_numbers(marked):
                marks.update(_evident_marks(marked))
        return marks

    @property
    def _shown_mark(self) -> str | None:
        return min(self._shown_marks) if len(self._shown_marks) == 1 else None

    @property
    def _file_mark(self) -> str | None:
        """The mark that the file shows, or else the one that its separator implies."""
        if not self._shown_marks:
            return "." if self.separator == "," else None
        # Between commas, a few decimal commas may be respondents' own typing.
        return None if self._shown_mark == self.separator else self._shown_mark

    def _refuse_ambiguous(self, cells: pl.Series) -> None:
        advice = (
            "Save it as an Excel file, or without thousands separators and with commas between "
            "the columns."
            if self.separator
            else "The workbook holds it as text: convert the column to numbers."
        )
        for row in cells.str.contains(_EITHER).arg_true().head(1):
            raise InputError(
                f'{self.path.name}, column "{cells.name}", row {row + 1}: "{cells[row]}" could be '
                f"a decimal or a number of thousands, and the file does not show which. {advice}"
            )


def holds_only_numbers(cells: pl.Series) -> bool:
    """Whether a column has numbers whose marks need reading, and nothing else."""
    filled = cells.filter(cells.str.contains(r"(?i)^\s*(na|nan|n/a|null)?\s*$").not_())
    is_marked = filled.str.contains(_MARKED)
    return is_marked.any() and (is_marked | filled.str.contains(r"^[\s0-9eE.+-]+$")).all()


def _marked(cells: pl.Series) -> pl.Series:
    return cells.filter(cells.str.contains(_MARKED)).str.strip_chars()


def _are_numbers(marked: pl.Series) -> bool:
    """Among dates or addresses, a few have the form of a number by chance."""
    point, comma = (marked.str.contains(pattern) for pattern in _WRITTEN.values())
    return 2 * (point | comma).sum() >= len(marked) and not marked.str.contains(_IP_ADDRESS).all()


def _evident_marks(marked: pl.Series) -> list[str]:
    point, comma = (marked.str.contains(pattern) for pattern in _WRITTEN.values())
    return [mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]


def _ticks_in(
    cells: pl.Series, column: Column, names: Collection[str], separator: str | None
) -> Ticks:
    """Whether cells of digits, commas and spaces list codes. `names` are the file's columns.

    Lists draw on a few codes, which also occur alone. The parts of numbers do neither.
    """
    held = cells.drop_nulls().str.strip_chars().unique()
    alone = {int(cell) for cell in held.filter(held.str.contains("^[0-9]{1,9}$"))}
    marked = held.filter(held.str.contains("^[0-9]+([, ][0-9]+)+$")).to_list()
    if not all(map(_LIST.fullmatch, marked)):  # no code is written 05 or 000
        return Ticks.NONE
    lists = [[int(code) for code in re.split("[, ]", cell)] for cell in marked]
    if any(len(set(codes)) < len(codes) for codes in lists):  # no box is ticked twice
        return Ticks.NONE
    # Kobo adds a column NAME/CODE for each box.
    if _ASKS_FOR_SEVERAL.search(column.label or column.name) or any(
        name.startswith(f"{column.name}/") for name in names
    ):
        return Ticks.EVIDENT
    if any(re.fullmatch(r"\d+(,\d+)+,\d{1,2}|\d+,\d{1,2}(,\d+)+|.* \d{1,2}", c) for c in marked):
        return Ticks.EVIDENT  # no number is written 1,2,3 or 1 2
    firsts = {codes[0] for codes in lists}
    later = {code for codes in lists for code in codes[1:]}
    if len(alone | firsts | later) > _MOST_BOXES:
        return Ticks.NONE
    if 0 in firsts | later:  # few boxes have the code 0, and many decimals start so
        return Ticks.POSSIBLE if firsts | later <= alone and later != {5} else Ticks.NONE
    if later == {5} and len(firsts) > 1:  # half points
        return Ticks.NONE
    are_thousands = all(len(str(code)) == 3 for code in later)
    recur = _mostly_in(firsts, alone) and _mostly_in(later, alone | firsts)
    if not recur:
        are_codes = all(code <= _SMALL_CODE or code in alone for code in firsts | later)
        # A program that writes decimal commas seldom puts commas between the cells too.
        is_likely = _are_rising(lists) or separator == ","
        return Ticks.POSSIBLE if are_codes and is_likely and not are_thousands else Ticks.NONE
    is_halves = later == {5}
    return Ticks.EVIDENT if _are_rising(lists) and not is_halves else Ticks.POSSIBLE


def _mostly_in(codes: set[int], others: set[int]) -> bool:
    return 2 * len(codes & others) >= len(codes)


def _are_rising(lists: list[list[int]]) -> bool:
    """Boxes are listed in the questionnaire's order, while a decimal may be 7,2."""
    return all(codes == sorted(codes) for codes in lists)
