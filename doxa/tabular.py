"""A query's result as a file, as CSV or JSON text, or as cells to show."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import orjson
import pyarrow as pa

from doxa.saving import replacing
from doxa.text import literal

if TYPE_CHECKING:
    import polars as pl

# A spreadsheet runs a cell that starts so as a formula. A signed number is harmless.
_FORMULA = r"^\s*(?:[=@]|[+-][\d.,]*[^\d.,])"


def save(pages: Iterable[pa.Table], target: Path) -> int:
    """As Parquet, JSON or else CSV, by the target's ending. Returns the number of rows."""
    rows = 0

    def counted() -> Iterator[pa.Table]:
        nonlocal rows
        for page in pages:
            rows += len(page)
            yield page

    with replacing(target) as draft:
        draft.touch(0o600)  # answers and prompts are people's data
        if (suffix := target.suffix.lower()) == ".parquet":
            _write_parquet(counted(), draft)
        else:
            with draft.open("w", encoding="utf-8", newline="") as file:
                (write_json if suffix == ".json" else write_csv)(counted(), file)
    return rows


def write_csv(pages: Iterable[pa.Table], file: TextIO) -> None:
    """Text that a spreadsheet would run gets an apostrophe before it."""
    import polars as pl

    for number, page in enumerate(pages):
        names = _inert(pl.Series(page.column_names))
        frame = pl.DataFrame(dict(zip(names, map(_csv_column, page.columns), strict=True)))
        text = frame.write_csv(
            include_header=number == 0,
            datetime_format="%Y-%m-%d %H:%M:%S%.f",
            null_value='""' if frame.width == 1 else "",  # readers skip an empty line
        )
        file.write(literal(text) if file.isatty() else text)


def write_json(pages: Iterable[pa.Table], file: TextIO) -> None:
    """An array of objects, one to a line."""
    separator = ""
    file.write("[")
    for page in pages:
        names = page.column_names
        for row in _rows(page):
            file.write(separator + _json(dict(zip(names, row, strict=True))))
            separator = ",\n"
    file.write("]\n")


def shown_rows(table: pa.Table) -> Iterator[list[str]]:
    return ([_shown(value) for value in row] for row in _rows(table))


def numeric_columns(table: pa.Table) -> set[str]:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return {field.name for field in table.schema if any(test(field.type) for test in tests)}


def _write_parquet(pages: Iterator[pa.Table], path: Path) -> None:
    from pyarrow.parquet import ParquetWriter

    first = next(pages)
    with ParquetWriter(path, first.schema) as writer:
        for page in chain([first], pages):
            writer.write_table(page)


def _csv_column(column: pa.ChunkedArray) -> "pl.Series":
    import polars as pl

    kind = column.type
    if pa.types.is_string(kind):
        return _inert(pl.Series(column))
    if kind in (pa.bool_(), pa.int32(), pa.int64(), pa.float64(), pa.timestamp("us")):
        return pl.Series(column)
    spell = _json if kind.num_fields else str
    cells = (None if v is None else spell(v) for chunk in column.chunks for v in _values(chunk))
    text = pl.Series(list(cells), dtype=pl.String)
    return text if pa.types.is_floating(kind) else _inert(text)


def _inert(text: "pl.Series") -> "pl.Series":
    return text.str.replace(_FORMULA, "'$0")


def _rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    for batch in table.to_batches():
        yield from zip(*map(_values, batch.columns), strict=True)


def _values(column: pa.Array) -> list[Any]:
    values: list[Any] = column.to_pylist(
        maps_as_pydicts="lossy" if column.type.num_fields else None
    )
    return values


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
