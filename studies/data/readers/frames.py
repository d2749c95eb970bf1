"""Polars and pandas DataFrames, which stand in for files while a study is read from Python."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from doxa.errors import InputError
from doxa.studies.data.readers.codes import canonical_codes
from doxa.studies.data.readers.parquet import as_json
from doxa.studies.data.readers.source import (
    MAX_ROWS,
    Column,
    Source,
    check_limit,
    reading,
    told_apart,
)

_STAND_INS: ContextVar[Mapping[str, Source] | None] = ContextVar("stand_ins", default=None)


@contextmanager
def standing_in(frames: Mapping[str, Any]) -> Iterator[None]:
    """Meanwhile, and in this thread alone, a file of one of these names is that frame.

    A study can so name a frame wherever it can name a table, and nothing is written to disk.
    """
    token = _STAND_INS.set({name: _open(Path(name), frame) for name, frame in frames.items()})
    try:
        yield
    finally:
        _STAND_INS.reset(token)


def stand_in(path: Path) -> Source | None:
    source = (_STAND_INS.get() or {}).get(path.name)
    return source and replace(source, path=path)


def is_frame(value: object) -> bool:
    return isinstance(value, pl.DataFrame | pl.LazyFrame) or is_pandas(value, "DataFrame")


def is_pandas(value: object, kind: str) -> bool:
    """By its class's name, since importing pandas would take most of a second."""
    return any(c.__name__ == kind and c.__module__.startswith("pandas") for c in type(value).mro())


def _open(path: Path, frame: Any) -> Source:
    with reading(path):
        table = _Pandas(frame) if is_pandas(frame, "DataFrame") else _Polars(frame)
        check_limit(path, table.height, MAX_ROWS, "rows")
        readings: list[str] = []
        own = [Column(name, levels=table.levels(place)) for place, name in enumerate(table.names)]
        columns = told_apart(own, readings)
    if not columns:
        raise InputError(f"{path.name} has no columns.")
    places = {column.name: place for place, column in enumerate(columns)}

    def load(names: Sequence[str]) -> pl.DataFrame:
        return pl.DataFrame({name: table.text(places[name]) for name in names})

    @cache
    def digest() -> str:
        """Of every column, as a file's is, so that it outlasts any edit of the study."""
        found = hashlib.sha256()
        with reading(path):
            for name in places:
                found.update(load([name]).write_csv().encode())
        return found.hexdigest()

    return Source(path, columns, load, readings, digest=digest)


class _Polars:
    def __init__(self, frame: pl.DataFrame | pl.LazyFrame) -> None:
        self._frame = frame.lazy().collect()
        self.names, self.height = self._frame.columns, self._frame.height

    def levels(self, place: int) -> list[str]:
        kind = self._frame.to_series(place).dtype
        return _levels(kind.categories) if isinstance(kind, pl.Enum) else []

    def text(self, place: int) -> pl.Series:
        return _as_text(self._frame.to_series(place))


class _Pandas:
    """Cells are spelt as `to_csv` would, so that the frame and its file give the same prompts."""

    def __init__(self, frame: Any) -> None:
        self._columns = [column for _, column in frame.items()]
        self.names, self.height = [_name(name) for name in frame.columns], len(frame)
        for level, name in enumerate(frame.index.names):
            if name is not None and _name(name) not in self.names:
                self._columns.append(frame.index.get_level_values(level).to_series())
                self.names.append(_name(name))

    def levels(self, place: int) -> list[str]:
        kind = self._columns[place].dtype
        if kind.name != "category":
            return []
        # `astype("category")` sorts by alphabet, which is no order of the user's: 10-19, then 3-9.
        is_chosen = kind.ordered or not kind.categories.is_monotonic_increasing
        return _levels(kind.categories.astype(str)) if is_chosen else []

    def text(self, place: int) -> pl.Series:
        cells = self._columns[place]
        if cells.dtype.name == "category":  # With a gap, pandas would respell (0, 2] as (0.0, 2.0].
            names = pl.Series(cells.cat.categories.astype(str).tolist(), dtype=pl.String)
            return names.gather(pl.Series(cells.cat.codes).cast(pl.Int64).replace(-1, None))
        if cells.dtype.kind in "iuf" and not cells.dtype.name.startswith("Sparse"):
            return _as_text(pl.Series(cells))  # many times as quick
        spelt = pl.Series(cells.astype(str).to_numpy(object, na_value="").tolist(), dtype=pl.String)
        return spelt.set(pl.Series(cells.isna().to_numpy()), None)


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested():
        return as_json(cells)
    if cells.dtype in (pl.Object, pl.Duration, pl.Binary):  # which cannot be cast
        return pl.Series([None if c is None else str(c) for c in cells], dtype=pl.String)
    return (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)


def _name(name: object) -> str:
    """A column with several levels has a tuple for a name."""
    parts = name if isinstance(name, tuple) else (name,)
    return "_".join(filter(None, map(str, parts)))


def _levels(categories: Any) -> list[str]:
    return list(dict.fromkeys(filter(None, canonical_codes(categories))))
