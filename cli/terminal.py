"""Printing. No string is ever read as markup or passed on as an escape sequence."""

import sys
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from io import TextIOWrapper
from typing import TYPE_CHECKING

import typer

from doxa.errors import InputError
from doxa.text import literal

if TYPE_CHECKING:
    from rich.console import Console

PIPED_WIDTH = 200


@cache
def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if isinstance(made.file, TextIOWrapper):  # a label may not fit the terminal's encoding
        made.file.reconfigure(errors="backslashreplace")
    if not made.is_terminal:
        made.width = PIPED_WIDTH
    return made


def say(message: object = "", style: str = "", *, stderr: bool = False) -> None:
    target = console(stderr=stderr)
    target.print(literal(message), style=style or None, soft_wrap=not target.is_terminal)


def tell(line: str) -> None:
    """On standard error, so that a script reads only results."""
    say(line, stderr=True)


def heading(title: str) -> None:
    say()
    say(title, "bold")


def bullets(lines: Iterable[str]) -> None:
    from rich.table import Table

    if not console().is_terminal:
        for line in lines:
            say(f"- {line}")
        return
    grid = Table.grid(padding=(0, 1))
    for line in lines:
        grid.add_row("-", literal(line))
    if grid.row_count:
        console().print(grid)


def aligned(rows: Sequence[tuple[str, str, str, str]]) -> None:
    """Each row is a name, a word, a text that may wrap, and the word's style."""
    from rich.table import Table
    from rich.text import Text

    # A name may be a question's, which must leave room for what is said of it.
    names = min(max([12, *(len(name) for name, *_ in rows)]), 24)
    words = max([8, *(len(word) for _, word, *_ in rows)])
    if not console().is_terminal:
        for name, word, text, _ in rows:
            say(f"  {name:<{names}} {word:<{words}} {text}")
        return
    grid = Table.grid()
    for width in (names + 3, words + 1):
        grid.add_column(width=width)
    for name, word, text, style in rows:
        grid.add_row(f"  {literal(name)}", Text(word, style), literal(text))
    console().print(grid)


def table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], right: Collection[str] = ()
) -> None:
    """The columns named in `right` are aligned right. None shows as an empty cell."""
    from rich import box
    from rich.table import Table

    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in columns:
        made.add_column(
            literal(name), justify="right" if name in right else "left", overflow="fold"
        )
    for row in rows:
        made.add_row(*("" if cell is None else literal(cell) for cell in row))
    console().print(made)


def confirm(warning: str) -> None:
    """Ask at a terminal. A script must have said --yes."""
    if not sys.stdin.isatty():
        raise InputError(f"{warning} Add --yes to go ahead.")
    typer.confirm(f"{literal(warning)} Go ahead?", abort=True)
