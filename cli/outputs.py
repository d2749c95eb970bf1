"""The commands that write a run's results to files."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from doxa.cli import completion, terminal
from doxa.cli.arguments import Run, find_run, new_client
from doxa.errors import InputError
from doxa.text import count

if TYPE_CHECKING:
    from doxa.client.connection import Client
    from doxa.client.status import RunStatus


class FileFormat(StrEnum):
    csv = "csv"
    parquet = "parquet"
    dta = "dta"
    sav = "sav"
    duckdb = "duckdb"


def report(
    run: Run = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A file or folder. Default: STUDY-run-N.html, here."),
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also save each figure there, as SVG.")
    ] = None,
) -> None:
    """Write a run's verdict, figures and methods as one HTML file."""
    from doxa.report import write_report

    client, status = find_run(run)
    terminal.say(f"Wrote {write_report(client, status, output, figures)}")


def export(
    run: Run = None,
    every_run: Annotated[bool, typer.Option("--all", help="Every run, not just one.")] = False,
    views: Annotated[
        list[str] | None,
        typer.Option(
            "--view",
            metavar="NAME",
            help="A view; may be repeated. Default: all that have rows.",
            autocompletion=completion.views,
        ),
    ] = None,
    wide: Annotated[
        bool,
        typer.Option(
            "--wide", help="One table with a row for each respondent, as dta and sav always are."
        ),
    ] = False,
    format_: Annotated[
        FileFormat | None,
        typer.Option(
            "--format",
            help="dta is for Stata, sav for SPSS, and duckdb copies the whole database. "
            "Default: by the output's ending, or csv.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A folder; or a file, for one table or the database."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Write views, a row for each respondent, or a copy of the database. A run may be going on."""
    from doxa import exporting
    from doxa.saving import ending_of, run_stem

    client, named = new_client(), output and ending_of(output, list(FileFormat))
    kind = format_ or FileFormat(named or "csv")
    if named not in (None, kind):
        raise InputError(f"{output} does not fit --format {kind}.")
    if run and every_run:
        raise InputError("Name a run or give --all, but not both.")
    status = client.status(run)
    if wide or kind in (FileFormat.dta, FileFormat.sav):
        if every_run or views or kind is FileFormat.duckdb:
            raise InputError(
                "A row for each respondent, as in dta and sav, holds one run and no view. "
                "Views and --all are written as csv or parquet, without --wide."
            )
        name = f"{run_stem(status.study, status.run)}.{kind}"
        target = output if output and named else (output or Path()) / name
        _export_wide(client, status, target, force)
        return
    if kind is FileFormat.duckdb:
        if run or views:
            raise InputError("A copy of the database holds every run and view, so name none.")
        target = output if output and named else (output or Path()) / "doxa-results.duckdb"
        exporting.copy_database(client, target, force=force)
        terminal.say(f"Wrote {target}")
        return
    number = None if every_run else status.run
    names = exporting.chosen_views(client, views or (), number)
    if output and named and len(names) > 1:
        raise InputError(
            f"{output} can hold one table. Add --wide for a row for each respondent, "
            "name a view with --view, or give a folder."
        )
    folder = output or Path("doxa-results" if every_run else run_stem(status.study, status.run))
    targets = {name: folder if named else folder / f"{name}.{kind}" for name in names}
    for target, rows in exporting.write_views(client, number, targets, force=force):
        terminal.say(f"Wrote {target} ({count(rows, 'row')})")


def _export_wide(client: "Client", status: "RunStatus", target: Path, force: bool) -> None:
    from doxa.saving import refuse_existing
    from doxa.wide.files import save
    from doxa.wide.table import wide_table

    refuse_existing([target], force)
    table = wide_table(client, status)
    rows, columns = save(table, target)
    terminal.say(f"Wrote {target} ({count(rows, 'row')}, {count(columns, 'column')})")
    terminal.bullets(table.cautions)


def unread(
    run: Run = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="The CSV file. One that is filled in is never replaced."
        ),
    ] = None,
) -> None:
    """Write the distinct unread replies as a CSV to fill in, for `corrections`."""
    from doxa.saving import run_stem
    from doxa.unread import unread_replies, write_unread

    client, status = find_run(run)
    found = unread_replies(client, status)
    if found.rows:
        target = output or Path(f"{run_stem(status.study, status.run)}-unread.csv")
        write_unread(found.rows, target)
        trials = count(sum(row.trials for row in found.rows), "trial")
        terminal.say(f"Wrote {target} ({count(len(found.rows), 'row')}, for {trials})")
        terminal.say(found.advice(target))
    else:
        terminal.say(f"Run {status.run} has no unread reply to fill in.")
    if found.shares:
        terminal.say(
            f"Left out: {count(found.shares, 'trial')} of stated shares, which only the rules read."
        )
