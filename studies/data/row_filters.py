"""A study's SQL conditions on the data file: `where` and `labelled`."""

import json
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa

from doxa.errors import InputError
from doxa.studies.config.capped import Cap, CappedProcess
from doxa.studies.data.readers import Column
from doxa.studies.data.readers.codes import as_number, is_blank

CAP = Cap(seconds=10, megabytes=500)
"""For all rows. A usual condition takes under a second on a million."""

_CONFIG: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "default_collation": "nocase",
    "temp_directory": "",
    "threads": 1,
    "lock_configuration": True,
}
_COMPARING = frozenset(
    {"BETWEEN", "CASE", "CAST", "COLUMN_REF", "COMPARISON", "CONJUNCTION", "CONSTANT", "OPERATOR"}
)
"""The parts of a parsed query that make no new value of any size. They need no cap, and so no
process of their own."""


class RowCondition:
    """One SQL expression over a row's columns, which can read nothing else."""

    def __init__(self, text: str) -> None:
        self.query = f"select cast(({text}\n) as boolean) as holds from data"
        with duckdb.connect(config=_CONFIG) as database:
            trees = [
                json.loads(database.execute("select json_serialize_sql(?)", [q]).fetchall()[0][0])
                for q in (self.query, f"select 1 where {text}\n")
            ]
        # Text that closes the brackets round it parses in the first form only.
        for tree in reversed(trees):
            if tree["error"]:
                raise InputError(f"{text!r} is not a SQL condition: {tree['error_message']}.")
        nodes = list(_nodes(trees[0]))
        if any(node.get("class") == "SUBQUERY" for node in nodes):
            raise InputError("a condition can use the file's columns, but no query of its own.")
        self.names = {n["column_names"][-1] for n in nodes if n.get("class") == "COLUMN_REF"}
        self._only_compares = all(n["class"] in _COMPARING for n in nodes if "class" in n)

    def holds(self, cells: pl.DataFrame, columns: dict[str, Column]) -> pl.Series:
        """For each row. `columns` are the file's, by this condition's `names`."""
        named = {name.lower(): column for name, column in columns.items()}
        typed = [_typed(cells[column.name], column).alias(name) for name, column in named.items()]
        data = pl.DataFrame(typed or [pl.int_range(cells.height, eager=True)])
        if self._only_compares:
            holds = _evaluate(self.query, data.to_arrow())
        else:
            with closing(CappedProcess(CAP)) as capped:
                holds = capped.call(_evaluate, self.query, data.to_arrow())
        if len(holds) != cells.height:
            raise InputError("the condition must be true or false for each row.")
        return pl.Series(holds, dtype=pl.Boolean)


def _evaluate(query: str, data: pa.Table) -> list[bool]:
    with duckdb.connect(config=_CONFIG) as database:
        database.register("data", data)
        try:
            database.execute("select setseed(0)")  # so that random() repeats
            # One row too many shows that there is not one for each.
            return [bool(holds) for (holds,) in database.execute(query).fetchmany(len(data) + 1)]
        except duckdb.OutOfMemoryException:
            raise MemoryError from None
        except duckdb.Error as error:
            cause = str(error).partition("\n")[0].partition(" Error: ")[2]
            raise InputError(
                f"{cause}. A condition sees the file's codes, not their labels, and text "
                "goes in single quotes."
            ) from None


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _nodes(branch)


def _typed(cells: pl.Series, column: Column) -> pl.Series:
    """Numbers where the column holds nothing else, and null for what the file declares missing."""
    codes = [code for code in cells.drop_nulls().unique() if not column.declares_missing(code)]
    numbers = [code for code in codes if as_number(code) is not None]
    if len(numbers) < sum(not is_blank(code) for code in codes):
        return cells.set(~cells.is_in(codes).fill_null(True), None)
    cells = cells.set(~cells.is_in(numbers).fill_null(True), None)
    whole = cells.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == cells.null_count() else cells.cast(pl.Float64)
