"""Write the reference pages from the code: `make docs`."""

import ast
import inspect
import json
from contextlib import closing
from enum import EnumType
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin

from typer.main import get_command

from doxa.adapters.models import GgufModel, HostedModel, Price, RecordedModel
from doxa.cli.main import app
from doxa.sql import catalog
from doxa.sql.database import connect
from doxa.studies.config.language import Language
from doxa.studies.config.schema import Data, Design, ScaleKeys, Step, Study
from doxa.studies.config.variables import Variable
from doxa.studies.tasks.predict.design import PredictDesign
from doxa.studies.tasks.ratings.design import RatingsDesign

FOLDER = Path(__file__).parent / "reference"
NOTICE = "<!-- `make docs` writes this page from the code. -->"
TABLES = {
    "Top level": Study,
    "`[data]`": Data,
    "`[variables.NAME]`": Variable,
    "`[design]` and `[arms.NAME]`": Design,
    "The same, for predict, images and toplines": PredictDesign,
    "The same, for ratings": RatingsDesign,
    "`[scales.NAME]`": ScaleKeys,
    "`[steps.NAME]`": Step,
    "`[language]`": Language,
    "`[models.NAME]`, local": GgufModel,
    "`[models.NAME]`, hosted": HostedModel,
    "A hosted model's `price`": Price,
    "`[models.NAME]`, recorded": RecordedModel,
}
SUBTABLES = ("data", "variables", "design", "arms", "scales", "steps", "language", "models")


def pages():
    written = {"commands.md": commands(), "study-keys.md": study_keys(), "views.md": views()}
    return {FOLDER / name: "\n\n".join([NOTICE, *parts]) + "\n" for name, parts in written.items()}


def commands():
    yield "# Commands"
    yield (
        "The exit status is 2 for bad input, and 1 for any other failure. "
        "`doxa --install-completion` sets up tab completion in new bash, zsh and fish terminals. "
        "In zsh, a terminal's first Tab only loads it."
    )
    for name, command in _commands("doxa", get_command(app)):
        yield f"## {name}"
        yield "\n\n".join(" ".join(part.split()) for part in command.help.split("\n\n"))
        if rows := [(f"`{_usage(p)}`", p.help) for p in command.params]:
            yield _table(("Argument", "Meaning"), rows)


def _commands(name, command):
    if not hasattr(command, "commands"):
        yield name, command
    for part, inner in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {part}", inner)


def _usage(parameter):
    if parameter.param_type_name == "argument":
        return parameter.name.upper() if parameter.required else f"[{parameter.name.upper()}]"
    kind = parameter.type_descriptor.annotation
    value = "|".join(kind) if isinstance(kind, EnumType) else parameter.metavar or "VALUE"
    return parameter.opts[0] if parameter.is_flag else f"{parameter.opts[0]} {value}"


def study_keys():
    yield "# Study keys"
    yield "[The study file](../study-file.md) explains how they work together."
    for title, table in TABLES.items():
        yield f"## {title}"
        others = (
            SUBTABLES
            if table is Study
            else table.__base__.model_fields
            if Design in table.__bases__
            else ()
        )
        fields = {key: field for key, field in table.model_fields.items() if key not in others}
        if wide := [f"`{key}`" for key in getattr(table, "STUDY_WIDE", ()) if key in fields]:
            yield f"An arm can override any of these but {', '.join(wide)}."
        yield _table(("Key", "Default", "Meaning"), [_key(table, key) for key in fields])


def _key(table, name):
    field = table.model_fields[name]
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    listed = f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
    default = "required" if field.is_required() and name != "name" else ""
    if not field.is_required() and field.default not in (None, (), {}):
        default = f"`{json.dumps(field.default)}`"
    return f"`{name}`", default, _meaning(table, name) + listed


def _meaning(table, key):
    """The docstring below the key. Pydantic could find it, but would then at every command."""
    owner = next(c for c in table.__mro__ if key in inspect.get_annotations(c))
    [source] = ast.parse(inspect.getsource(owner)).body
    for line, below in pairwise(source.body):
        if isinstance(line, ast.AnnAssign) and line.target.id == key:
            return below.value.value
    raise LookupError(f"{owner.__name__}.{key} has no docstring.")


def views():
    yield "# Views"
    yield "See [Methods](../methods.md) for the metrics, and [Queries](../python.md#queries)."
    with closing(connect(None)) as db:
        for view in sorted(catalog.views().values(), key=lambda d: d.name):
            columns = db.sql(f"describe {view.name}").fetchall()
            yield f"## {view.name}"
            yield view.description
            rows = [(f"`{name}`", kind.lower(), view.meaning(name)) for name, kind, *_ in columns]
            yield _table(("Column", "Type", "Meaning"), rows)


def _table(header, rows):
    cells = [header, ["---"] * len(header), *rows]
    lines = (" | ".join(" ".join(c.split()).replace("|", "\\|") for c in row) for row in cells)
    return "\n".join(f"| {line} |" for line in lines)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text)
