"""How much memory the database may take."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import duckdb
from duckdb import DuckDBPyConnection

T = TypeVar("T")

USUAL_LIMIT = "400MB"
"""Beyond this DuckDB spills to disk, as far as it can."""
HIGHEST_LIMIT = "50%"

_changing = threading.Lock()
_borrowers: set[DuckDBPyConnection] = set()


def with_room(cursor: DuckDBPyConnection, work: Callable[[], T]) -> T:
    """Work that cannot do with the usual memory is done again, with more for as long as it runs."""
    with suppress(duckdb.OutOfMemoryException):
        return work()
    # On a cursor of its own, which no interrupt reaches.
    with cursor.cursor() as settings:
        try:
            with _changing:
                _borrowers.add(cursor)
                settings.execute(f"set memory_limit = '{HIGHEST_LIMIT}'")
            return work()
        finally:
            # If other work fills the room now, the limit falls back when the file is next opened.
            with _changing, suppress(duckdb.OutOfMemoryException):
                _borrowers.remove(cursor)
                if not _borrowers:
                    settings.execute(f"set memory_limit = '{USUAL_LIMIT}'")
