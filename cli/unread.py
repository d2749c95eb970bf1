"""`doxa unread`: the replies that gave no answer, for the researcher to read."""

from pathlib import Path
from typing import Annotated

import typer

from doxa.cli import terminal
from doxa.cli.arguments import Run, find_run
from doxa.text import count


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
