"""`doxa tui`: the live monitor."""

import gc
import sys
from typing import Annotated

import typer

from doxa.cli.arguments import Run, new_client
from doxa.errors import InputError


def tui(
    run: Run = None,
    light: Annotated[bool, typer.Option("--light", help="Start in light colours.")] = False,
) -> None:
    """Watch and steer runs, read their replies, and query them. Closing it changes nothing."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("The monitor needs a terminal. In a script, use `doxa status --json`.")
    # A full collection over all that is imported would hold up a key for a tenth of a second.
    gc.set_threshold(50_000, 20, 20)
    from doxa.tui.app import Monitor

    client = new_client()
    monitor = Monitor(client.home, client.status(run).run if run else None, light=light)
    gc.freeze()
    monitor.run()
    raise typer.Exit(monitor.return_code or 0)
