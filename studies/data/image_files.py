"""A study's images: what their names say, where they lie, and whether they can be shown."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import polars as pl

from doxa.adapters.types import RequestError
from doxa.errors import InputError
from doxa.studies.config.schema import Study
from doxa.studies.data.readers import Column, Source
from doxa.studies.data.survey import IMAGE, IMAGE_HASH, in_sample_order


def file_name(cell: str) -> str:
    return cell.replace("\\", "/").rpartition("/")[2]


class NamePattern:
    """Columns read from each image's file name."""

    def __init__(self, pattern: str, column: str) -> None:
        try:
            self.pattern = re.compile(pattern, re.IGNORECASE)
        except re.error as error:
            raise InputError(f"this is not a regular expression: {error}.") from None
        self.column = column

    def fits(self, cells: pl.Series) -> pl.Series:
        return pl.Series([self._match(cell) is not None for cell in cells], dtype=pl.Boolean)

    def extend(self, source: Source) -> Source:
        """The table with a column for each named group, in place of any of the same name."""
        groups = list(self.pattern.groupindex)
        taken = {group.casefold() for group in groups} - {self.column.casefold()}

        def load(names: Sequence[str]) -> pl.DataFrame:
            frame = source.read([self.column, *(name for name in names if name not in groups)])
            matches = [self._match(cell) for cell in frame[self.column]]
            return frame.with_columns(
                pl.Series(group, [match and match[group] for match in matches], dtype=pl.String)
                for group in groups
            )

        kept = [column for column in source.columns if column.name.casefold() not in taken]
        return replace(
            source, columns=[*kept, *map(Column, groups)], load=load, load_as_written=None
        )

    def _match(self, cell: str | None) -> re.Match[str] | None:
        return self.pattern.fullmatch(file_name(cell or "").strip())


class Locator:
    """Finds an image beside the data file or, as archives unpack, in one folder below it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    def find(self, cell: str | None) -> Path:
        if cell is None:
            raise RequestError("the row names no image")
        name = cell.strip().replace("\\", "/")
        try:
            found = [self.folder / name] if (self.folder / name).is_file() else self._below(name)
        except (OSError, ValueError):
            found = []
        if len(found) != 1:
            raise RequestError(
                "several folders hold this name" if found else "there is no such file"
            )
        return found[0]

    def _below(self, name: str) -> list[Path]:
        folders = self._entries.get(name.partition("/")[0], ())
        return [folder / name for folder in folders if (folder / name).is_file()]

    @cached_property
    def _entries(self) -> dict[str, list[Path]]:
        """The subfolders that hold each name."""
        index: dict[str, list[Path]] = {}
        for entry in self.folder.glob("*/*"):
            index.setdefault(entry.name, []).append(entry.parent)
        return index


def with_images(
    rows: pl.DataFrame, study: Study, data: Path
) -> tuple[pl.DataFrame, dict[str, str]]:
    """The rows in sample order with each image's path and hash, and the faults by image name.

    Once there are enough sound images for `data.sample`, the rest are only looked for.
    """
    from doxa.adapters.pictures import inspect

    locator = Locator(data if data.is_dir() else data.parent)
    rows = in_sample_order(rows, study.seed)
    asked = [pl.col(name).is_not_null() for name in study.questions]
    answered = rows.with_columns(_answered=pl.all_horizontal(True, *asked))["_answered"]
    # Any image may be shown as an example.
    examples = any(any(arm.examples) for arm in study.arms.values())
    enough = None if examples else study.data.sample
    paths: list[str | None] = [None] * rows.height
    hashes, faults, sound = paths.copy(), {}, 0
    for place, name in enumerate(rows[IMAGE]):
        try:
            path = locator.find(name)
            hashes[place] = inspect(path).sha256 if enough is None or sound < enough else None
        except RequestError as error:
            faults[name or ""] = str(error)
        else:
            paths[place] = str(path)
            sound += answered[place]
    if not any(paths):
        raise InputError(
            f"data.image: none of the {len(paths):,} images can be read. For "
            f'"{rows[IMAGE][0]}" in {locator.folder}, {next(iter(faults.values()))}.'
        )
    found = pl.Series(IMAGE, paths, pl.String), pl.Series(IMAGE_HASH, hashes, pl.String)
    return rows.with_columns(found), dict(sorted(faults.items()))
