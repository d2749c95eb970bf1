"""`doxa variables`: search a survey file's columns."""

from pathlib import Path
from typing import Annotated

import typer

from doxa.cli import terminal
from doxa.errors import suggest
from doxa.text import count

MAX_COUNTED = 40
"""The rows are read only for a search that finds no more columns than this."""

Sheet = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="One of a workbook's sheets, an R file's data frames or a zip's files."
    ),
]
Encoding = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="For a file in neither UTF-8 nor Windows-1252, such as cp1251."
    ),
]


def variables(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="The survey file.")],
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="WORDS", help="Words that a column's name or labels must hold."),
    ] = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """List a survey file's columns, or search them by name and label."""
    from doxa.studies.data.readers import open_source
    from doxa.studies.init.column_list import find_columns, summaries

    source = open_source(data, sheet, encoding)
    found = find_columns(source, words or [])
    if not found:
        sought = " ".join(words or [])
        hint = suggest(sought, [column.name for column in source.columns])
        terminal.say(f'No column of {data.name} matches "{sought}". {hint}')
        return
    if len(found) <= MAX_COUNTED:
        terminal.table(("column", "label", "values (rows)"), summaries(source, found))
    else:
        terminal.table(("column", "label"), [(column.name, column.label) for column in found])
        terminal.say("Add a word to find fewer columns, and to see their values.")
    terminal.bullets(source.decisions())
    terminal.say(f"{len(found):,} of {count(len(source.columns), 'column')}.")
