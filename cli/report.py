"""`doxa report`: a run's results as one HTML file."""

from pathlib import Path
from typing import Annotated

import typer

from doxa.cli import terminal
from doxa.cli.arguments import Run, find_run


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
