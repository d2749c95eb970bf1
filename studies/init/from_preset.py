"""A preset, fitted to the user's data."""

import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from doxa.adapters import clip
from doxa.adapters.types import RequestError
from doxa.errors import InputError
from doxa.studies.config import toml_text
from doxa.studies.data.image_files import Locator
from doxa.studies.data.readers import Source, open_source
from doxa.studies.data.readers.folder import IMAGE_ENDINGS
from doxa.studies.init.drafting import Draft, data_lines, models_section
from doxa.studies.presets import PRESETS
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
    source = open_source(path, sheet, encoding)
    notes = []
    usual = document["data"].get("image")
    if usual and not source.matches(usual) and (own := _image_column(source)):
        keys = f'(?m)^(image|id) = "{usual}"'
        text = re.sub(keys, lambda key: f"{key[1]} = {toml_text.string(own)}", text)
        notes.append(f'The images\' names are taken from the column "{own}".')
    if "fallback" in document["design"] and not clip.is_installed():
        text = re.sub(r"(?m)^(fallback = \S+).*$", r"# \1  # needs Doxa's clip extra", text)
        notes.append("The paper's CLIP fallback is switched off, since it needs the clip extra.")
    if image := tomllib.loads(text)["data"].get("image"):
        notes += _absent_images(source, image)
    # The study is written all the same, since people adapt a design to another survey.
    if absent := _absent_columns(tomllib.loads(text), source):
        advice = (
            "Under [data], set `path` to the right file; or put its own columns in their place."
        )
        notes.append(f"{path.name} lacks the preset's columns {some(absent)}. {advice}")
    return Draft(text, notes)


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
