"""Arguments that several commands take, and the runs that they name."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from doxa.cli import completion

if TYPE_CHECKING:
    from doxa.client.connection import Client
    from doxa.client.status import RunStatus


def run_argument(meaning: str) -> object:
    return typer.Argument(metavar="RUN", help=meaning, autocompletion=completion.runs)


StudyFile = Annotated[
    Path,
    typer.Argument(metavar="STUDY", help="The study file.", autocompletion=completion.study_files),
]
Run = Annotated[
    str | None, run_argument("A run's number, or a study's name. Default: the latest run.")
]
Detach = Annotated[bool, typer.Option("--detach", help="Leave it running, and return at once.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def new_client() -> "Client":
    from doxa.client.connection import Client

    return Client()


def find_run(run: str | None) -> tuple["Client", "RunStatus"]:
    client = new_client()
    return client, client.status(run)
