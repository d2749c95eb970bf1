"""A query's result as CSV, as JSON, or as cells to show."""

import csv
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, TextIO

import orjson
import pyarrow as pa

from doxa.text import literal

# A spreadsheet runs a cell that starts so as a formula. A signed number is harmless.
_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?![\d.,]*\Z))")


def write_csv(table: pa.Table, file: TextIO, *, header: bool = True) -> None:
    """Text that a spreadsheet would run gets an apostrophe before it."""
    writer, on_screen = csv.writer(file, lineterminator="\n"), file.isatty()

    def cell(value: Any) -> Any:
        if isinstance(value, list | dict):
            value = _json(value)
        if not isinstance(value, str):
            return str(value).lower() if isinstance(value, bool) else value
        value = f"'{value}" if _FORMULA.match(value) else value
        return literal(value) if on_screen else value

    if header:
        writer.writerow(map(cell, table.column_names))
    writer.writerows(map(cell, row) for row in _rows(table))


def write_json(table: pa.Table, file: TextIO) -> None:
    """An array of objects, one to a line."""
    names, separator = table.column_names, ""
    file.write("[")
    for row in _rows(table):
        file.write(separator + _json(dict(zip(names, row, strict=True))))
        separator = ",\n"
    file.write("]\n")


def shown_rows(table: pa.Table) -> Iterator[list[str]]:
    return ([_shown(value) for value in row] for row in _rows(table))


def numeric_columns(table: pa.Table) -> set[str]:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return {field.name for field in table.schema if any(test(field.type) for test in tests)}


def _rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    for batch in table.to_batches():
        columns = (
            column.to_pylist(maps_as_pydicts="lossy" if column.type.num_fields else None)
            for column in batch.columns
        )
        yield from zip(*columns, strict=True)


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}" if 0 < abs(value) < 0.001 else f"{value:z.4f}"
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_shown(item)}" for key, item in value.items())
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    return "" if value is None else str(value)


def _json(value: Any) -> str:
    return orjson.dumps(value, default=_plain, option=orjson.OPT_NON_STR_KEYS).decode()


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):  # as DuckDB gives sums of whole numbers
        return int(value) if value == int(value) and abs(value) < 2**63 else float(value)
    return str(value)
