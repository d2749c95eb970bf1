"""Survey files of every format, read as text with whatever labels they carry."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

import polars as pl

from doxa.errors import InputError, suggest
from doxa.studies.data.readers import archive, excel, parquet, r, statistical
from doxa.studies.data.readers.codes import canonical
from doxa.studies.data.readers.decoding import check_encoding
from doxa.studies.data.readers.delimited import open_delimited
from doxa.studies.data.readers.folder import open_folder
from doxa.studies.data.readers.frames import stand_in
from doxa.studies.data.readers.numerals import holds_only_numbers
from doxa.studies.data.readers.source import Column, Source, reading

__all__ = ["Column", "Source", "canonical", "open_source", "read_table", "same_table"]

_DATA = (".csv", ".tsv", ".tab", *statistical.FORMATS, *excel.ENDINGS, *parquet.ENDINGS, *r.ENDINGS)


def open_source(path: Path, sheet: str | None = None, encoding: str | None = None) -> Source:
    """A file's columns and labels. Its rows are read on request."""
    if frame := stand_in(path):
        return frame
    with reading(path):
        if path.is_dir():
            return open_folder(path)
        if not path.is_file():
            names = [other.name for other in path.parent.glob(f"*{path.suffix}")]
            hint = f" {suggest(path.name, names)}" if names else ""
            raise InputError(f"There is no file {path}.{hint}")
        if path.suffix.lower() in archive.ENDINGS:
            return archive.open_archive(path, sheet, _DATA, partial(_open_file, encoding=encoding))
        return _open_file(path, sheet, encoding)


def same_table(first: Path, second: Path) -> bool:
    if stand_in(first) or stand_in(second):
        return first == second
    return first.samefile(second)


def read_table(path: Path, verbatim: Collection[str] = ("text", "reply")) -> pl.DataFrame:
    """Every column as written, with null for an empty cell.

    A column of nothing but numbers gets a point for a decimal comma, unless it is `verbatim`.
    """
    source = open_source(path)
    table = source.read([column.name for column in source.columns], as_written=True)
    free = {name.casefold() for name in verbatim}
    numeric = [c.name for c in table if c.name.casefold() not in free and holds_only_numbers(c)]
    return table.with_columns(source.read(numeric)) if numeric and source.load_as_written else table


def _open_file(path: Path, sheet: str | None, encoding: str | None) -> Source:
    suffix = path.suffix.lower()
    with reading(path):
        if not path.stat().st_size:
            raise InputError(f"{path.name} is empty.")
        if suffix in statistical.FORMATS:
            return statistical.open_statistical(path, encoding)
        if suffix in excel.ENDINGS:
            return excel.open_excel(path, sheet)
        if suffix in parquet.ENDINGS:
            return parquet.open_parquet(path)
        if encoding:
            check_encoding(encoding)
        if suffix in r.ENDINGS:
            return r.open_r(path, sheet, encoding)
        return open_delimited(path, encoding)
