"""Lists of ticked boxes, which Qualtrics writes as 1,2 and ODK as 1 100."""

import re
from collections.abc import Collection
from enum import Enum, auto

import polars as pl

from doxa.studies.data.readers.source import Column

_MOST_BOXES = 60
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


def ticks_in(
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
