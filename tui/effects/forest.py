"""Effects or coefficients as a table with a forest plot in it."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.content import Content

from doxa.tui.widgets.styled import ACCENT, BAD, GOOD, MUTED, TRACK, line
from doxa.tui.widgets.text_table import TextColumn, TextTable
from doxa.verdict.effects import with_interval
from doxa.verdict.parts import Row, differs

WIDTH = 21
"""Characters of a plot. With the figures beside it, it fits a terminal of 80."""
SIDES = {
    "people": ("people", ACCENT),
    "predicted": ("model", "$text-accent"),
    "corrected": ("corrected", GOOD),
}
_ENDS = ("_low", "", "_high")


class Estimate(NamedTuple):
    name: str
    row: Row
    """Of `effects` or `coefficients`."""
    is_share: bool


def forest_table(estimates: Sequence[Estimate]) -> TextTable:
    """A line for each side of each estimate, all on one scale that takes in 0."""
    ends = [row[side + end] for _, row, _ in estimates for side in SIDES for end in _ENDS]
    known = [0, *(end for end in ends if end is not None)]
    scale, lines = (min(known), max(known)), []
    for name, row, is_share in estimates:
        sides = [side for side in SIDES if row[side] is not None]
        for side in sides:
            whose, colour = SIDES[side]
            value, _, interval = with_interval(row, side, is_share=is_share).partition(" ")
            difference = ""
            if side == "predicted" and row["difference"] is not None:
                difference = with_interval(row, "difference", is_share=is_share)
            lines.append(
                [
                    line(name if side == sides[0] else ""),
                    line(whose, colour),
                    _plot([row[side + end] for end in _ENDS], scale, colour),
                    line(value + " ▲" * bool(difference and differs(row))),
                    line(interval, MUTED),
                    line(difference, BAD if differs(row) else MUTED),
                ]
            )
    columns = [
        TextColumn("", elastic=True, least=16),
        TextColumn(""),
        TextColumn(" " * _place(0, scale) + "0"),
        TextColumn("points" if any(estimate.is_share for estimate in estimates) else "value"),
        TextColumn("[95%]", spare=True),
        TextColumn("model less people", spare=True),
    ]
    return TextTable(columns, lines)


def _place(value: float, scale: tuple[float, float]) -> int:
    least, most = scale
    return round((value - least) / ((most - least) or 1) * (WIDTH - 1))


def _plot(ends: Sequence[float | None], scale: tuple[float, float], colour: str) -> Content:
    middle = ends[1] or 0
    low, value, high = (_place(middle if end is None else end, scale) for end in ends)
    cells = [(" ", "")] * WIDTH
    cells[_place(0, scale)] = "│", TRACK
    cells[low : high + 1] = [("─", colour)] * (high + 1 - low)
    cells[value] = "●", colour
    return Content.assemble(*cells)
