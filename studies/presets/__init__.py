"""Ready studies, one TOML file each. A file's first line says what it is."""

import re
import tomllib
from importlib.resources import files
from pathlib import Path

from doxa.errors import InputError, suggest
from doxa.studies import toml_text
from doxa.studies.drafting import data_lines, models_section


def presets() -> dict[str, str]:
    """Each preset's text, by name."""
    found = (file for file in files(__name__).iterdir() if file.name.endswith(".toml"))
    return {
        file.name.removesuffix(".toml"): file.read_text(encoding="utf-8")
        for file in sorted(found, key=lambda file: file.name)
    }


def preset_study(
    name: str, data: Path, output: Path, sheet: str | None = None, encoding: str | None = None
) -> str:
    """The preset as the study file `output`, pointed at the user's data."""
    known = presets()
    if (text := known.get(name.lower())) is None:
        raise InputError(f'There is no preset "{name}". {suggest(name, known)}')
    document = tomllib.loads(text)
    path = _data_file(data, document["data"]["path"])
    lines = "\n".join(data_lines(path, output, sheet, encoding))
    text = re.sub(r"(?m)^path = .*$", lambda _: lines, text, count=1)
    text = re.sub(r"(?m)^name = .*$", lambda _: f"name = {toml_text.string(output.stem)}", text)
    if "models" in document:
        return text
    return f"{text}\n{models_section(images=document.get('task') == 'images')}"


def _data_file(data: Path, usual: str) -> Path:
    """In a folder: the file of the preset's usual name, or else the only one of its kind."""
    if not data.exists():
        raise InputError(f"There is no file or folder {data}.")
    if not data.is_dir() or (data / usual).exists():
        return data / usual if data.is_dir() else data
    tables = sorted(data.glob(f"*{Path(usual).suffix}"))
    if len(tables) != 1:
        hint = suggest(usual, [table.name for table in tables]) if tables else ""
        raise InputError(f"{data} has no {usual}. Name the data file itself. {hint}".strip())
    return tables[0]
