"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study file.")]
Run = Annotated[
    str | None,
    typer.Argument(help="A run's number, or a study's name. Default: the latest run."),
]
Detach = Annotated[bool, typer.Option("--detach", help="Leave it running, and return at once.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
