"""A preset, fitted to the user's data."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from doxa.adapters import clip
from doxa.adapters.types import RequestError
from doxa.errors import InputError
from doxa.studies.data.image_files import Locator
from doxa.studies.data.readers import Source, open_source
from doxa.studies.data.readers.folder import IMAGE_ENDINGS
from doxa.studies.init.drafting import Draft, file_keys, models_section
from doxa.studies.presets import PRESETS
from doxa.text import some


def preset_study(
    name: str, data: Path, output: Path, sheet: str | None = None, encoding: str | None = None
) -> Draft:
    """The preset as the study file `output`."""
    if name.lower() not in PRESETS:
        raise InputError(f'There is no preset "{name}". Choose from: {", ".join(PRESETS)}.')
    document: Any = tomlkit.parse(PRESETS[name.lower()].read_text(encoding="utf-8"))
    keys, design = document["data"], document["design"]
    path = _data_file(data, keys["path"])
    source = open_source(path, sheet, encoding)
    document["name"] = output.stem
    keys.update(file_keys(path, output, sheet, encoding))
    notes = []
    usual = keys.get("image")
    if usual and not source.matches(usual) and (own := _image_column(source)):
        keys.update({key: own for key in ("image", "id") if keys.get(key) == usual})
        notes.append(f'The images\' names are taken from the column "{own}".')
    if "fallback" in design and not clip.is_installed():
        # The line stays as a comment, to be switched on again.
        around = design["fallback"].trivia
        around.indent, around.comment = "# ", "# needs Doxa's clip extra"
        notes.append("The paper's CLIP fallback is switched off, since it needs the clip extra.")
    if usual:
        notes += _absent_images(source, keys["image"])
    # The study is written all the same, since people adapt a design to another survey.
    if absent := _absent_columns(document.unwrap(), source):
        advice = (
            "Under [data], set `path` to the right file; or put its own columns in their place."
        )
        notes.append(f"{path.name} lacks the preset's columns {some(absent)}. {advice}")
    return Draft(f"{document.as_string()}\n{models_section(images=bool(usual))}", notes)


def _data_file(data: Path, usual: str) -> Path:
    """In a folder: the file of the preset's usual name, or else the only one of its kind."""
    if not data.is_dir() or (data / usual).exists():
        return data / usual if data.is_dir() else data
    tables = sorted(data.glob(f"*{Path(usual).suffix}"))
    if len(tables) != 1:
        held = f": it holds {some([table.name for table in tables])}" if tables else ""
        raise InputError(f"{data} has no {usual}. Name the data file itself{held}.")
    return tables[0]


def _image_column(source: Source) -> str | None:
    """The one column of image files, whatever a label file calls it."""
    endings = "|".join(map(re.escape, IMAGE_ENDINGS))
    table = source.read([column.name for column in source.columns], as_written=True)
    found = [
        cells.name
        for cells in table
        if 2 * cells.str.contains(rf"(?i)({endings})\s*$").sum() > table.height
    ]
    return found[0] if len(found) == 1 else None


def _absent_images(source: Source, column: str) -> list[str]:
    if source.path.is_dir() or not source.matches(column):
        return []
    locator = Locator(source.path.parent)
    for name in source.read([source.column(column).name]).to_series():
        with suppress(RequestError):
            locator.find(name)
            return []
    return [
        f"None of its images is in {locator.folder} or a folder there. Put them there, unless "
        "you score only recorded replies."
    ]


def _absent_columns(document: dict[str, Any], source: Source) -> list[str]:
    data = document["data"]
    needed = {keys.get("column", name) for name, keys in document["variables"].items()}
    for key in ("id", "weight", "strata", "cluster", "image"):
        names = data.get(key, [])
        needed.update([names] if isinstance(names, str) else names)
    in_file_names = re.compile(data.get("pattern", "")).groupindex
    return sorted(name for name in needed - in_file_names.keys() if not source.matches(name))
