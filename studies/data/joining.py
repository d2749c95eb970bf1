"""A survey that lies in several files, as one table."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from doxa.errors import InputError, blaming
from doxa.studies.config.schema import Data
from doxa.studies.data.readers import Source, canonical, open_source
from doxa.text import count, some

_KEY = "_key"


def open_data(data: Data, base: Path) -> Source:
    """The file of `data.path`, with the columns of those in `data.join`."""
    with blaming("data.path"):
        source = open_source(base / Path(data.path).expanduser(), data.sheet, data.encoding)
    for name in data.join:
        with blaming("data.join"):
            other = open_source(base / Path(name).expanduser(), encoding=data.encoding)
            source = _Joined(source, other, data.id).source
    return source


class _Joined:
    """The rows stay those of the first file. A name that both have gets the other's before it."""

    def __init__(self, first: Source, other: Source, ids: Sequence[str]) -> None:
        self._first, self._other = first, other
        self._ids = [name for name in ids if other.matches(name)]
        if not self._ids:
            raise InputError(
                f"{other.path.name} is matched to {first.path.name} by data.id, so "
                + (f"it needs the column {some(list(ids))}." if ids else "name that column.")
            )
        keys = {other.column(name).name for name in self._ids}
        added = {
            f"{other.path.stem}.{c.name}" if first.matches(c.name) else c.name: c
            for c in other.columns
            if c.name not in keys
        }
        self._added = {name: column.name for name, column in added.items()}
        columns = [*first.columns, *(replace(c, name=name) for name, c in added.items())]
        self._readings: list[str] = []
        self.source = replace(
            first,
            columns=columns,
            load=self._load,
            readings=self._readings,
            load_as_written=partial(self._load, as_written=True),
        )

    def _load(self, names: Sequence[str], *, as_written: bool = False) -> pl.DataFrame:
        wanted = {name: self._added[name] for name in names if name in self._added}
        own, file = {name: name for name in names if name not in wanted}, self._other.path.name
        rows = self._keyed(self._first, own, as_written)
        more = self._keyed(self._other, wanted, as_written).drop_nulls(_KEY)
        if len(twice := more[_KEY].filter(more[_KEY].is_duplicated())):
            raise InputError(f'{file} has several rows for the id "{twice[0]}". Keep one.')
        unmatched = len(rows.join(more, on=_KEY, how="anti"))
        if unmatched == len(rows) > 0:
            raise InputError(f"no id of {self._first.path.name} is in {file}.")
        self._readings += self._first.decisions()
        self._readings += [f"{file}: {said}" for said in self._other.decisions()]
        lacking = f", and has nothing for {count(unmatched, 'row')}" if unmatched else ""
        self._readings.append(f"{file} was joined by {', '.join(self._ids)}{lacking}.")
        return rows.join(more, on=_KEY, how="left", maintain_order="left").select(names)

    def _keyed(self, source: Source, columns: dict[str, str], as_written: bool) -> pl.DataFrame:
        ids = [source.column(name).name for name in self._ids]
        cells = source.read([*ids, *columns.values()], as_written=as_written)
        key = pl.concat_str([pl.lit(canonical(cells[name])) for name in ids], separator="-")
        return cells.select(
            key.alias(_KEY), *(cells[old].alias(new) for new, old in columns.items())
        )
