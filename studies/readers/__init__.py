"""Survey files of every format, read as text with whatever labels they carry."""

from pathlib import Path

import polars as pl

from doxa.errors import InputError, suggest
from doxa.studies.readers.codes import canonical
from doxa.studies.readers.delimited import open_delimited
from doxa.studies.readers.excel import open_excel
from doxa.studies.readers.folder import open_folder
from doxa.studies.readers.parquet import open_parquet
from doxa.studies.readers.source import Column, Source, reading
from doxa.studies.readers.statistical import FORMATS, open_statistical

__all__ = ["Column", "Source", "canonical", "open_source", "read_table"]


def open_source(path: Path, sheet: str | None = None, encoding: str | None = None) -> Source:
    """A file's columns and labels. Its rows are read on request."""
    suffix = path.suffix.lower()
    with reading(path):
        if path.is_dir():
            return open_folder(path)
        if not path.is_file():
            raise InputError(f"There is no file {path}.{_nearest(path)}")
        if not path.stat().st_size:
            raise InputError(f"{path.name} is empty.")
        if suffix in FORMATS:
            return open_statistical(path, encoding)
        if suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            return open_excel(path, sheet)
        if suffix in (".parquet", ".pq"):
            return open_parquet(path)
        return open_delimited(path, encoding)


def read_table(path: Path) -> pl.DataFrame:
    """Every column as text, with null for an empty cell."""
    source = open_source(path)
    return source.read([source.column(column.name).name for column in source.columns])


def _nearest(path: Path) -> str:
    names = [other.name for other in path.parent.glob(f"*{path.suffix}")]
    return f" {suggest(path.name, names)}" if names else ""
