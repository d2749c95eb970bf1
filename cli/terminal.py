"""Printing. No string is ever read as markup or passed on as an escape sequence."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from doxa.text import literal

PIPED_WIDTH = 160


@cache
def console(*, stderr: bool = False) -> Console:
    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = PIPED_WIDTH
    return made


def say(message: object = "", style: str = "", *, stderr: bool = False) -> None:
    target = console(stderr=stderr)
    target.print(Text(literal(message), style), soft_wrap=not target.is_terminal)


def heading(title: str) -> None:
    say()
    say(title, "bold")


def make_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], right: Collection[str] = ()
) -> Table:
    """The columns named in `right` are aligned right. None shows as an empty cell."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in columns:
        justify = "right" if name in right else "left"
        made.add_column(Text(literal(name)), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        made.add_row(*(Text("" if cell is None else literal(cell)) for cell in row))
    return made


def table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], right: Collection[str] = ()
) -> None:
    console().print(make_table(columns, rows, right))
