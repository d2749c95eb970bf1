"""A folder as a table of its image files."""

from itertools import islice
from pathlib import Path

import polars as pl

from doxa.errors import InputError
from doxa.studies.data.readers.source import MAX_ROWS, Column, Source, check_limit

FILE = "file"
IMAGE_ENDINGS = {".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff"}


def open_folder(path: Path) -> Source:
    entries = list(islice(path.rglob("*"), MAX_ROWS + 1))
    check_limit(path, len(entries), MAX_ROWS, "files")
    images = (entry.relative_to(path) for entry in entries if entry.suffix.lower() in IMAGE_ENDINGS)
    # Hidden files include the "._" twins that macOS leaves in an archive.
    names = sorted(i.as_posix() for i in images if not any(p.startswith(".") for p in i.parts))
    if not names:
        raise InputError(f"{path} is a folder with no images in it. Name a data file.")
    return Source(path, [Column(FILE)], lambda _: pl.DataFrame({FILE: names}))
