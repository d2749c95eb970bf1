"""Rows and columns, laid out as lines that fit a width."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from textual.content import Content

from doxa.tui.widgets.styled import line

GAP = 2
NARROWEST = 10


class TextColumn(NamedTuple):
    name: str
    right: bool = False
    elastic: bool = False
    """It is cut short where room is scarce."""
    spare: bool = False
    """It is left out where room is scarce, the last such column first."""


class TextTable:
    """It measures its cells when it is made, so make a large one in a worker."""

    def __init__(
        self, columns: Sequence[TextColumn] = (), rows: Iterable[Sequence[object]] = ()
    ) -> None:
        self.columns = columns
        self.header = [line(column.name) for column in columns]
        self.rows = [[c if isinstance(c, Content) else line(c) for c in row] for row in rows]
        self.natural = [
            max(cell.cell_length for cell in cells)
            for cells in zip(self.header, *self.rows, strict=True)
        ]

    def fit(self, room: int) -> list[int]:
        """Each column's width, or 0 if it is left out. The rest may still need scrolling."""
        least = [
            min(width, NARROWEST) if column.elastic else width
            for column, width in zip(self.columns, self.natural, strict=True)
        ]
        for place, column in reversed(list(enumerate(self.columns))):
            if column.spare and span(least) > room:
                least[place] = 0
        widths, left = list(least), room - span(least)
        short = sorted(
            (self.natural[place] - width, place) for place, width in enumerate(least) if width
        )
        for served, (wanted, place) in enumerate(short):
            given = max(0, min(wanted, left // (len(short) - served)))
            widths[place] += given
            left -= given
        return widths

    def lay(self, cells: Sequence[Content], widths: Sequence[int]) -> Content:
        parts = []
        for column, cell, width in zip(self.columns, cells, widths, strict=True):
            if width:
                cut = cell.truncate(width, ellipsis=True)
                room = width - cut.cell_length
                parts.append(cut.pad_left(room) if column.right else cut.pad_right(room))
        return Content(" " * GAP).join(parts)

    def block(self, widths: Sequence[int] = ()) -> Content:
        """All its lines, by default at their natural width."""
        header, *rows = (self.lay(row, widths or self.natural) for row in (self.header, *self.rows))
        return Content("\n").join([header.stylize("bold"), *rows])


def span(widths: Sequence[int]) -> int:
    return max(0, sum(width + GAP for width in widths if width) - GAP)


def packed(widths: Sequence[int], room: int) -> list[list[int]]:
    """The places of items, in order, in as few lines of `room` columns as will hold them."""
    lines: list[list[int]] = []
    for place, width in enumerate(widths):
        if not lines or span([*(widths[other] for other in lines[-1]), width]) > room:
            lines.append([])
        lines[-1].append(place)
    return lines
