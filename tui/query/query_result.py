"""The result of a user's query: as a table, as one row in full, and as a file."""

import time
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from textual.content import Content

from doxa.client.connection import Client
from doxa.errors import InputError
from doxa.tabular import numeric_columns, shown_rows
from doxa.text import count
from doxa.tui.widgets.styled import ACCENT, joined, line, text
from doxa.tui.widgets.text_table import TextColumn, TextTable

MAX_ROWS = 1000
MAX_WIDTH = 48
FORMATS = (".csv", ".json", ".parquet")


class QueryResult(NamedTuple):
    rows: pa.Table
    table: TextTable
    seconds: float

    def summary(self) -> str:
        rows = count(len(self.rows), "row")
        if len(self.rows) > MAX_ROWS:
            rows = f"the first {MAX_ROWS:,} of {rows}; an export has all"
        return f"{rows}, {self.seconds:.2f} s"

    def record(self, row: int) -> Content:
        pairs = zip(self.rows.column_names, next(shown_rows(self.rows.slice(row, 1))), strict=True)
        return joined("\n", *(text(f"{name}  ", f"bold {ACCENT}") + text(v) for name, v in pairs))


def run_query(query: str, client: Client) -> QueryResult:
    began = time.monotonic()
    table = client.sql(query)
    seconds, numeric = time.monotonic() - began, numeric_columns(table)
    columns = [TextColumn(name, right=name in numeric) for name in table.column_names]
    rows = (
        [line(cell).truncate(MAX_WIDTH, ellipsis=True) for cell in row]
        for row in shown_rows(table.slice(0, MAX_ROWS))
    )
    return QueryResult(table, TextTable(columns, rows), seconds)


def export_path(typed: str) -> Path:
    if (path := Path(typed)).suffix.lower() not in FORMATS:
        raise InputError("end the name with .csv, .json or .parquet.")
    return path
