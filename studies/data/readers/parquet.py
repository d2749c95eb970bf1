"""Parquet files."""

import json
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from doxa.studies.data.readers.source import MAX_ROWS, Column, Source, check_limit

ENDINGS = (".parquet", ".pq")


def open_parquet(path: Path) -> Source:
    table = pl.scan_parquet(path, glob=False)
    check_limit(path, table.select(pl.len()).collect().item(), MAX_ROWS, "rows")
    places = {name: place for place, name in enumerate(table.collect_schema())}

    def load(names: Sequence[str]) -> pl.DataFrame:
        frame = table.select(pl.nth([places[name] for name in names])).collect()
        return frame.with_columns(as_json(cells) for cells in frame if cells.dtype.is_nested())

    readings = ["The file was read as Parquet, with text in UTF-8."]
    return Source(path, list(map(Column, places)), load, readings)


def as_json(cells: pl.Series) -> pl.Series:
    """Lists and records, as an export to CSV writes them."""
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode
    texts = [None if cell is None else encode(cell) for cell in cells.to_list()]
    return pl.Series(cells.name, texts, dtype=pl.String)
