"""R's .rds and .RData files, with factors' levels and the labels that haven and foreign keep."""

import io
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from doxa.errors import InputError, suggest
from doxa.studies.data.readers.archive import copy_within_limit, decompressed
from doxa.studies.data.readers.codes import EXTENDED_MISSING, canonical_codes, without_code
from doxa.studies.data.readers.decoding import NAME_IT, UTF8, WESTERN, UndecodableError, decode
from doxa.studies.data.readers.source import (
    MAX_ROWS,
    Column,
    Source,
    check_limit,
    quoted,
    several_tables,
    told_apart,
)
from doxa.text import some

ENDINGS = (".rds", ".rdata", ".rda")
_VECTORS = ("LGL", "INT", "REAL", "STR")
# A string's own mark of its encoding, from "R Internals", 1.1.2.
_LATIN1, _UTF8, _ASCII = 1 << 2, 1 << 3, 1 << 6
_LAST_DAY = 2_932_896
"""The end of the year 9999, in days from 1970. The year 1 starts nearer to it."""

RObject = Any
"""A node of the tree that `rdata` parses. Its own conversion to pandas drops the labels."""


def open_r(path: Path, sheet: str | None, encoding: str | None) -> Source:
    parsed = _parse(path)
    name, table = _only_table(path, dict(_tables(parsed.object, "")), sheet)
    frame = _Frame(path, table, encoding, parsed.extra.encoding)
    which = f"The R data frame {quoted(name)}" if name else "An R data frame"
    readings = [f"{which} was read, with text in {frame.encoding}."]
    names = [name or f"column_{n}" for n, name in enumerate(frame.attribute(table, "names"), 1)]
    # R's foreign package keeps the labels of all variables on the table.
    labels = frame.attribute(table, "variable.labels") or frame.attribute(table, "var.labels")
    labels = labels if len(labels) == len(names) else [None] * len(names)
    columns, vectors, nested = [], [], []
    for column, label, vector in zip(names, labels, table.value, strict=True):
        # scale() leaves a matrix of one column.
        if vector.info.type.name in _VECTORS and frame.attribute(vector, "dim")[1:] in ([], ["1"]):
            check_limit(path, len(vector.value), MAX_ROWS, "rows")
            columns.append(frame.column(column, label, vector))
            vectors.append(vector)
        else:
            nested.append(quoted(column))
    if nested:
        readings.append(f"Columns of lists or matrices were left out: {some(nested)}.")
    columns = told_apart(columns, readings)
    by_name = {column.name: vector for column, vector in zip(columns, vectors, strict=True)}

    def load(wanted: Sequence[str]) -> pl.DataFrame:
        return pl.DataFrame({each: frame.cells(by_name[each]) for each in wanted})

    return Source(path, columns, load, readings)


def _parse(path: Path) -> Any:
    from rdata.parser import parse_data

    with decompressed(path) as stream:
        copy_within_limit(path, stream, content := io.BytesIO())
    # It warns of an ending that does not fit the content, which it reads all the same.
    with warnings.catch_warnings(action="ignore"):
        return parse_data(content.getvalue())


def _pairs(node: RObject) -> Iterator[tuple[str, RObject]]:
    """A pairlist, in which R keeps a workspace's objects and an object's attributes."""
    while node is not None and node.info.type.name == "LIST":
        symbol = node.tag and (node.tag.referenced_object or node.tag)
        yield (symbol.value.value.decode(errors="replace") if symbol else ""), node.value[0]
        node = node.value[1]


def _plain_attribute(node: RObject, name: str) -> list[str]:
    """One that R itself sets, such as a class."""
    found = dict(_pairs(node.attributes)).get(name)
    if found is None or found.info.type.name != "STR":
        return []
    return [(each.value or b"").decode(errors="replace") for each in found.value]


def _tables(node: RObject, name: str) -> Iterator[tuple[str, RObject]]:
    """The data frames of a workspace or of a plain list, by name."""
    classes = _plain_attribute(node, "class")
    if node.info.type.name == "LIST":
        for key, value in _pairs(node):
            yield from _tables(value, key)
    elif node.info.type.name == "VEC" and "data.frame" in classes:
        yield name, node
    elif node.info.type.name == "VEC" and not classes:
        keys = _plain_attribute(node, "names")
        for place, value in enumerate(node.value):
            key = (keys[place] if keys else "") or str(place + 1)
            yield from _tables(value, f"{name}${key}" if name else key)


def _only_table(path: Path, tables: dict[str, RObject], sheet: str | None) -> tuple[str, RObject]:
    if not tables:
        raise InputError(f"{path.name} holds no data frame. In R, save one with saveRDS().")
    if sheet and "" not in tables:
        if sheet not in tables:
            raise InputError(f'{path.name} has no data frame "{sheet}". {suggest(sheet, tables)}')
        return sheet, tables[sheet]
    if len(tables) > 1:
        raise several_tables(path, "data frames", some(list(tables)))
    return next(iter(tables.items()))


def _unmarked(node: RObject) -> Iterator[bytes]:
    """The strings that are in whatever encoding the computer that saved them had."""
    kind = node.info.type.name
    if kind == "STR":
        marks = _LATIN1 | _UTF8 | _ASCII
        yield from (each.value for each in node.value if each.value and not each.info.gp & marks)
    inner = node.value if kind == "VEC" else ()
    for each in (*inner, *(value for _, value in _pairs(node.attributes))):
        yield from _unmarked(each)


class _Frame:
    """Reads the vectors of one data frame."""

    def __init__(self, path: Path, table: RObject, given: str | None, stated: str | None) -> None:
        # Files from R before 3.5 state none, and those from a bare server state ASCII.
        if stated and not stated.upper().startswith(("UTF", "ANSI", "US-ASCII", "ASCII")):
            given = given or stated
        unmarked = b"\n".join(set(_unmarked(table)))
        try:
            self.encoding = decode(unmarked, given).encoding if unmarked else UTF8
        except UndecodableError:
            raise InputError(f"{path.name} has text in an unknown encoding: {NAME_IT}.") from None

    def column(self, name: str, label: str | None, vector: RObject) -> Column:
        attributes = dict(_pairs(vector.attributes))
        label = " ".join(filter(None, self.attribute(vector, "label"))) or label or None
        classes = _plain_attribute(vector, "class")
        if "factor" in classes:
            levels = canonical_codes(filter(None, self.attribute(vector, "levels")))
            levels = [level for level in levels if level]
            return Column(name, label, levels=levels, ordered="ordered" in classes)
        values = {}
        labelled = attributes.get("labels") or attributes.get("value.labels")
        if labelled is not None and labelled.info.type.name in _VECTORS:
            pairs = zip(self.cells(labelled), self.attribute(labelled, "names"), strict=False)
            words = {code: word for code, word in pairs if code and word}
            spelled = zip(canonical_codes(words), words.values(), strict=True)
            values = {code: without_code(word, code) for code, word in spelled}
        declared = frozenset(canonical_codes(self.attribute(vector, "na_values")))
        if vector.info.type.name == "REAL":
            declared |= EXTENDED_MISSING
        ends = [float(end) for end in self.attribute(vector, "na_range") if end]
        return Column(name, label, values, declared, [(ends[0], ends[1])] if ends[1:] else ())

    def attribute(self, node: RObject, name: str) -> list[str | None]:
        found = dict(_pairs(node.attributes)).get(name)
        if found is None or found.info.type.name not in _VECTORS:
            return []
        return self.cells(found).to_list()

    def cells(self, vector: RObject) -> pl.Series:
        kind, classes = vector.info.type.name, _plain_attribute(vector, "class")
        if kind == "STR":
            return pl.Series([self._text(each) for each in vector.value], dtype=pl.String)
        numbers = pl.Series(np.ma.getdata(vector.value))
        if "integer64" in classes:  # bit64 keeps whole numbers in the bits of doubles
            whole = pl.Series(vector.value.view(np.int64))
            return whole.set(whole == np.iinfo(np.int64).min, None).cast(pl.String)
        absent = np.isnan(vector.value) if kind == "REAL" else np.ma.getmaskarray(vector.value)
        numbers = numbers.set(pl.Series(absent), None)
        if "factor" in classes:
            return pl.Series(self.attribute(vector, "levels"), dtype=pl.String).gather(numbers - 1)
        if "Date" in classes or "POSIXct" in classes:
            return _dates(numbers.cast(pl.Float64), "Date" in classes)
        if kind == "LGL":
            return numbers.cast(pl.String).str.to_uppercase()
        cells = numbers.cast(pl.String)
        if kind == "REAL":
            # haven keeps Stata's .a to .z as a letter in the fifth byte of an NA.
            tags = (vector.value.view(np.uint64) >> np.uint64(32)) & np.uint64(0xFF)
            if len(tagged := np.flatnonzero(absent & (tags > 0))):
                cells = cells.scatter(tagged, [f".{chr(tag)}" for tag in tags[tagged]])
        return cells

    def _text(self, string: RObject) -> str | None:
        if string.value is None:
            return None
        marks = string.info.gp
        encoding = WESTERN if marks & _LATIN1 else UTF8 if marks & _UTF8 else self.encoding
        return str(string.value, encoding)


def _dates(numbers: pl.Series, in_days: bool) -> pl.Series:
    """Times are in UTC. A date outside the calendar stays the number that the file stores."""
    days = numbers if in_days else numbers / 86_400
    seconds = (numbers * 86_400 if in_days else numbers).set(~(days.abs() <= _LAST_DAY), None)
    moments = (seconds * 1000).cast(pl.Int64).cast(pl.Datetime("ms"))
    spelled = moments.dt.to_string("%Y-%m-%d" if in_days else "%Y-%m-%d %H:%M:%S")
    return spelled.fill_null(numbers.cast(pl.String))
