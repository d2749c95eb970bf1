"""A query's result as a file, as CSV or JSON text, or as cells to show."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import orjson
import pyarrow as pa

from doxa.saving import replacing
from doxa.text import literal, literal_json

if TYPE_CHECKING:
    import polars as pl

# A spreadsheet runs a cell that starts so as a formula. A signed number is harmless.
_FORMULA = r"^[\s\x1c-\x1f]*(?:[=@]|[+-][\d.,]*[^\d.,])"


def save(pages: Iterable[pa.Table], target: Path) -> int:
    """As Parquet, JSON or else CSV, by the target's ending. Returns the number of rows."""
    rows = 0

    def counted() -> Iterator[pa.Table]:
        nonlocal rows
        for page in pages:
            rows += len(page)
            yield page

    with replacing(target, private=True) as draft:
        if (suffix := target.suffix.lower()) == ".parquet":
            _write_parquet(counted(), draft)
        else:
            with draft.open("w", encoding="utf-8", newline="") as file:
                (write_json if suffix == ".json" else write_csv)(counted(), file)
    return rows


def write_csv(pages: Iterable[pa.Table], file: TextIO) -> None:
    """Text that a spreadsheet would run gets an apostrophe before it."""
    for number, cells in enumerate(map(_csv_cells, pages)):
        # Readers skip an empty line.
        text = cells.write_csv(include_header=number == 0, null_value='""' * (cells.width == 1))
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


def _csv_cells(page: pa.Table) -> "pl.DataFrame":
    """Lists and maps become JSON, and whatever else is no plain number becomes text."""
    import duckdb
    import polars as pl

    def spelled(place: int, kind: pa.DataType) -> str:
        if kind in (pa.int32(), pa.int64(), pa.float32(), pa.float64()):
            return f"#{place}"
        return f"cast({'to_json' if kind.num_fields else ''}(#{place}) as varchar)"

    columns = ", ".join(spelled(place, kind) for place, kind in enumerate(page.schema.types, 1))
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        cells = pl.DataFrame(db.from_arrow(page).select(columns).to_arrow_table())
    cells = cells.with_columns(_inert(pl.col(pl.String)))
    cells.columns = pl.select(_inert(pl.lit(pl.Series(page.column_names)))).to_series().to_list()
    return cells


def _inert(text: "pl.Expr") -> "pl.Expr":
    return text.str.replace(_FORMULA, "'$0")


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
    encoded = orjson.dumps(value, default=_plain, option=orjson.OPT_NON_STR_KEYS)
    return literal_json(encoded.decode())


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):  # as DuckDB gives sums of whole numbers
        return int(value) if value == int(value) and abs(value) < 2**63 else float(value)
    return str(value)
