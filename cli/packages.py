"""`doxa pack` and `doxa replay`: one run as one file, and its results in any home."""

from pathlib import Path
from typing import Annotated

import typer

from doxa.cli import terminal
from doxa.cli.arguments import Run, find_run, new_client
from doxa.cli.run import show_verdict


def pack(
    run: Run = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A file or folder. Default: STUDY-run-N.zip, here."),
    ] = None,
    without_data: Annotated[
        bool,
        typer.Option(
            "--without-data", help="Leave out the respondents' data. Replaying then needs the file."
        ),
    ] = False,
    data: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="With --without-data: the survey file, if it has moved, and then each joined one.",
        ),
    ] = None,
) -> None:
    """Write a run as one file: its study, data, replies and report, with no key or path."""
    from doxa.packages import packing

    client, status = find_run(run)
    packing.pack(
        client, status, output, without_data=without_data, data=data or (), tell=terminal.say
    )


def replay(
    package: Annotated[Path, typer.Argument(metavar="FILE", help="A file from `doxa pack`.")],
    data: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="The survey file, for a package without data; may be repeated."
        ),
    ] = None,
) -> None:
    """Compute a package's figures again from its replies, with no model, and print the verdict.

    It sends nothing. The exit status is 0 if the figures equal the packed ones, 1 if they differ,
    and 2 for a bad package.
    """
    from doxa.packages import replay

    client = new_client()
    lines: list[str] = []
    replayed = replay.replay(client, package, data or (), lines.append)
    show_verdict(client, client.status(replayed.run))
    # Last, so that no text of the package's can follow it.
    terminal.heading("Replay")
    for line in lines[:-1]:
        terminal.say(line)
    terminal.say(lines[-1], "green" if replayed.same else "red")
    raise typer.Exit(0 if replayed.same else 1)
