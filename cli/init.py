"""`doxa init`: write a study file."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from doxa.cli import completion, terminal
from doxa.cli.variables import Encoding, Sheet
from doxa.errors import InputError
from doxa.text import in_words

Columns = list[str] | None


def _columns(option: str, meaning: str) -> object:
    return typer.Option(option, metavar="A,B,...", help=meaning, callback=_refuse_spaces)


def _refuse_spaces(options: Columns) -> Columns:
    """The shell splits `age, sex` in two, and the first part ends in a comma."""
    if any(option.endswith(",") for option in options or ()):
        raise InputError("List columns with no space after a comma, as in --persona age,sex.")
    return options


def _column(meaning: str) -> object:
    return typer.Option(metavar="COLUMN", help=meaning)


def init(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA",
            help="The survey file, a table of published results, or a folder of images.",
        ),
    ],
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help=f"A paper's design: {in_words(completion.presets(), 'or')}.",
            autocompletion=completion.presets,
        ),
    ] = None,
    persona: Annotated[
        Columns, _columns("--persona", "Columns that describe a respondent.")
    ] = None,
    ask: Annotated[Columns, _columns("--ask", "Columns to predict.")] = None,
    groups: Annotated[
        Columns,
        _columns(
            "--groups",
            "Columns whose subgroups to report. Default: the persona's that have few values.",
        ),
    ] = None,
    weight: Annotated[str | None, _column("The survey's weights.")] = None,
    strata: Annotated[str | None, _column("The sample's strata.")] = None,
    cluster: Annotated[str | None, _column("The sample's clusters (PSUs).")] = None,
    id_: Annotated[Columns, _columns("--id", "Columns that identify a row.")] = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Default: the data's or preset's name, as .toml."),
    ] = None,
) -> None:
    """Write a study from a survey file's labels, or from a preset."""
    from doxa.studies.init.drafting import Choices, draft_study
    from doxa.studies.init.from_preset import preset_study
    from doxa.studies.init.from_shares import holds_shares, shares_study

    stem = Path(data.stem).stem if data.suffix in (".gz", ".bz2", ".xz") else data.stem
    output = output or Path(f"{(preset or '').lower() or stem or 'study'}.toml")
    choices = Choices(persona or (), ask or (), groups or (), weight, strata, cluster, id_ or ())
    if not (preset or any(choices)) and holds_shares(data, sheet, encoding):
        draft = shares_study(data, output, sheet, encoding)
    elif not preset:
        draft = draft_study(data, output, choices, sheet, encoding)
    elif any(choices):
        raise InputError("A preset chooses its own columns. Write it first, and then edit it.")
    else:
        draft = preset_study(preset, data, output, sheet, encoding)
    _write(output, draft.text)
    terminal.say(f"Wrote {output}.")
    for note in draft.notes:
        terminal.say(f"  {note}")
    terminal.say(f"Next: name a model at its end, and run `doxa plan {shlex.quote(str(output))}`.")


def _write(output: Path, text: str) -> None:
    try:
        with output.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(
            f"{output} exists already. Delete it, or choose another name with --output."
        ) from None
    except OSError as error:
        raise InputError(f"{output} cannot be written ({error.strerror}).") from None
