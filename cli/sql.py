"""`doxa sql`: query the results."""

import sys
from contextlib import suppress
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from doxa.cli import terminal
from doxa.cli.arguments import new_client
from doxa.errors import InputError

if TYPE_CHECKING:
    from doxa.client.connection import Client

MAX_TABLE_ROWS = 1000


class PrintFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def sql(
    query: Annotated[
        str | None, typer.Argument(help="One query. Default: a shell, or standard input.")
    ] = None,
    format_: Annotated[
        PrintFormat, typer.Option("--format", help="How to print it.")
    ] = PrintFormat.table,
) -> None:
    """Query the results, also while a run goes on. Nothing can be changed."""
    if query is None and sys.stdin.isatty():
        _shell(new_client(), format_)
    else:
        _answer(new_client(), sys.stdin.read() if query is None else query, format_)


def _answer(client: "Client", query: str, format_: PrintFormat) -> None:
    from doxa import tabular

    result = client.sql(query)
    if format_ is PrintFormat.json:
        tabular.write_json([result], sys.stdout)
    elif format_ is PrintFormat.csv:
        tabular.write_csv([result], sys.stdout)
    else:
        rows = tabular.shown_rows(result.slice(0, MAX_TABLE_ROWS))
        terminal.table(result.column_names, rows, right=tabular.numeric_columns(result))
        if len(result) > MAX_TABLE_ROWS:
            terminal.say(
                f"The first {MAX_TABLE_ROWS:,} of {len(result):,} rows. --format csv has all."
            )


def _shell(client: "Client", format_: PrintFormat) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401 (importing it gives `input` its editing keys)

    terminal.say("End a query with a semicolon. `show tables;` lists the views. Ctrl-D leaves.")
    text = ""
    while True:
        try:
            text += input("  ... " if text.strip() else "doxa> ") + "\n"
            if text.strip().rstrip(";") in ("exit", "quit"):
                return
            if text.rstrip().endswith(";"):
                query, text = text, ""
                _answer(client, query, format_)
        except InputError as error:
            terminal.say(error, "red", stderr=True)
        except KeyboardInterrupt:
            text = ""
            terminal.say()
        except EOFError:
            return
