"""What a report's sections are made of."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from doxa.text import count
from doxa.verdict.parts import Card, Row, Table

MAX_ROWS = 300
MAX_FIGURES = 6
"""Of one kind."""
INTERVALS = "Lines are 95% intervals."


@dataclass(frozen=True, eq=False)
class Figure:
    title: str
    note: str
    """How to read it."""
    svg: str


class PromptMessage(NamedTuple):
    role: str
    content: str


class Bullets(NamedTuple):
    title: str
    lines: Sequence[str]
    look: Literal["notes", "cautions", "plain"]


class Aside(NamedTuple):
    """Small print."""

    text: str


class Ranking(NamedTuple):
    table: Table
    legend: str


class Folded(NamedTuple):
    """Blocks that show when their title is clicked."""

    title: str
    blocks: Sequence["Block"]


Block = str | Aside | Bullets | Card | Figure | Folded | PromptMessage | Ranking | Table
Blocks = Iterator[Block]
Cell = Callable[[Row], str]


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]
    is_open: bool


def table(
    title: str, view: str, rows: Sequence[Row], names: Mapping[str, Cell], cells: Mapping[str, Cell]
) -> Blocks:
    """A line for each of the first rows, without the columns that none of them has a figure in."""
    shown = rows[:MAX_ROWS]
    if len(rows) > MAX_ROWS:
        title += f" (the first {MAX_ROWS} of {len(rows):,} rows; the view `{view}` has all)"
    filled = {head: cell for head, cell in cells.items() if any(cell(row) != "-" for row in shown)}
    if filled:
        lines = [[cell(row) for cell in (*names.values(), *filled.values())] for row in shown]
        yield Table(title, [*names, *filled], lines, len(names))


def figures(
    groups: Mapping[Any, list[Row]], draw: Callable[[list[Row]], Figure], view: str
) -> Blocks:
    """A figure for each of the first groups."""
    yield from map(draw, list(groups.values())[:MAX_FIGURES])
    yield from left_out(len(groups) - MAX_FIGURES, "figure", view)


def left_out(number: int, noun: str, view: str) -> Blocks:
    if number > 0:
        yield Aside(f"Not drawn: {count(number, f'more such {noun}')}. See the view `{view}`.")


def first(groups: Mapping[Any, list[Row]], most: int) -> list[Row]:
    return [row for rows in list(groups.values())[:most] for row in rows]


def titled(title: str, *details: str) -> str:
    said = ", ".join(filter(None, details))
    return f"{title}: {said}" if said else title
