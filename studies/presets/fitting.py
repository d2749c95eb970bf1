"""A preset, fitted to the user's data."""

import re
import tomllib
from pathlib import Path
from typing import Any

from doxa.errors import InputError
from doxa.studies import toml_text
from doxa.studies.drafting import Draft, data_lines, models_section
from doxa.studies.presets import PRESETS
from doxa.studies.readers import Source, open_source
from doxa.text import some


def preset_study(
    name: str, data: Path, output: Path, sheet: str | None = None, encoding: str | None = None
) -> Draft:
    """The preset as the study file `output`."""
    if name.lower() not in PRESETS:
        raise InputError(f'There is no preset "{name}". Choose from: {", ".join(PRESETS)}.')
    text = PRESETS[name.lower()].read_text(encoding="utf-8")
    document = tomllib.loads(text)
    path = _data_file(data, document["data"]["path"])
    lines = "\n".join(data_lines(path, output, sheet, encoding))
    text = re.sub(r"(?m)^path = .*$", lambda _: lines, text, count=1)
    text = re.sub(r"(?m)^name = .*$", lambda _: f"name = {toml_text.string(output.stem)}", text)
    text += f"\n{models_section(images=document['task'] == 'images')}"
    # The study is written all the same, since people adapt a design to another survey.
    if absent := _absent_columns(document, open_source(path, sheet, encoding)):
        advice = "Under [data], set `path` to the right file; or give each variable its `column`."
        return Draft(text, [f"{path.name} lacks the preset's columns {some(absent)}. {advice}"])
    return Draft(text, [])


def _data_file(data: Path, usual: str) -> Path:
    """In a folder: the file of the preset's usual name, or else the only one of its kind."""
    if not data.is_dir() or (data / usual).exists():
        return data / usual if data.is_dir() else data
    tables = sorted(data.glob(f"*{Path(usual).suffix}"))
    if len(tables) != 1:
        held = f": it holds {some([table.name for table in tables])}" if tables else ""
        raise InputError(f"{data} has no {usual}. Name the data file itself{held}.")
    return tables[0]


def _absent_columns(document: dict[str, Any], source: Source) -> list[str]:
    needed = {keys.get("column", name) for name, keys in document["variables"].items()}
    in_file_names = re.compile(document["data"].get("pattern", "")).groupindex
    held = {column.name.casefold() for column in source.columns}
    return sorted(name for name in needed - in_file_names.keys() if name.casefold() not in held)
