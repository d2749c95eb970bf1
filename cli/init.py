"""`doxa init`: write a study file."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from doxa.cli import terminal
from doxa.cli.variables import Encoding, Sheet
from doxa.errors import InputError

Columns = list[str] | None


def init(
    data: Annotated[Path, typer.Argument(help="The survey file, or a folder of images.")],
    preset: Annotated[
        str | None,
        typer.Option(
            help="A paper's design: anes-thermometers, anes-vote, gallup-profile, gss-profile, "
            "utkface, fairface or cacd."
        ),
    ] = None,
    persona: Annotated[
        Columns, typer.Option(help="Columns that describe a respondent, with commas between.")
    ] = None,
    ask: Annotated[Columns, typer.Option(help="Columns to predict, with commas between.")] = None,
    weight: Annotated[str | None, typer.Option(help="The column of survey weights.")] = None,
    id_: Annotated[Columns, typer.Option("--id", help="Columns that identify a row.")] = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Default: the data's or preset's name, as .toml."),
    ] = None,
) -> None:
    """Write a study from a survey file's labels, or from a preset."""
    from doxa.studies.drafting import Choices, Draft, draft_study
    from doxa.studies.presets import preset_study
    from doxa.studies.readers import open_source

    output = output or Path(f"{(preset or '').lower() or data.stem or 'study'}.toml")
    if not preset:
        choices = Choices(_split(persona), _split(ask), weight, _split(id_), sheet, encoding)
        draft = draft_study(open_source(data, sheet, encoding), output, choices)
    elif persona or ask or weight or id_:
        raise InputError("A preset chooses its own columns. Write it first, and then edit it.")
    else:
        draft = Draft(preset_study(preset, data, output, sheet, encoding), [])
    _write(output, draft.text)
    terminal.say(f"Wrote {output}.")
    for note in draft.notes:
        terminal.say(f"  {note}")
    terminal.say(f"Next: name a model at its end, and run `doxa plan {shlex.quote(str(output))}`.")


def _split(options: Columns) -> list[str]:
    return [name.strip() for option in options or () for name in option.split(",") if name.strip()]


def _write(output: Path, text: str) -> None:
    try:
        with output.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(f"{output} exists already. Choose another name with --output.") from None
    except OSError as error:
        raise InputError(f"{output} cannot be written ({error.strerror}).") from None
