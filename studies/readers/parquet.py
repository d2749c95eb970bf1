"""Parquet files."""

from pathlib import Path

import polars as pl

from doxa.studies.readers.source import MAX_ROWS, Column, Source, check_limit


def open_parquet(path: Path) -> Source:
    table = pl.scan_parquet(path, glob=False)
    check_limit(path, table.select(pl.len()).collect().item(), MAX_ROWS, "rows")
    schema = table.collect_schema()
    places = {name: place for place, name in enumerate(schema)}
    return Source(
        path,
        [Column(name) for name, kind in schema.items() if not kind.is_nested()],
        lambda names: table.select(pl.nth([places[name] for name in names])).collect(),
    )
