"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from doxa.cli import completion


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
