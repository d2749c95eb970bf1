"""`doxa run`: start or continue a study's run."""

from typing import Annotated

import typer

from doxa.cli import terminal
from doxa.cli.arguments import Detach, StudyFile, Yes
from doxa.cli.following import follow


def run(
    study: StudyFile,
    detach: Detach = False,
    fresh: Annotated[
        bool,
        typer.Option(
            "--fresh",
            help="Use no earlier reply, to see how a model has drifted, and start the budget anew. "
            "An unfinished fresh run is continued.",
        ),
    ] = False,
    yes: Yes = False,
) -> None:
    """Run a study, or continue its run, and print the verdict.

    Ctrl-C pauses the run. The exit status is 0 if it is complete, 1 if it is incomplete or paused,
    and 2 for bad input.
    """
    from doxa.client.connection import Client
    from doxa.planning.launch import launch

    client = Client()
    confirm = None if yes else terminal.confirm
    number = launch(client, study, fresh=fresh, confirm=confirm, tell=terminal.tell)
    follow(client, number, detach=detach)
