"""How much memory the database, and the process that holds it, may take."""

import ctypes
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.abc import MetaPathFinder
from typing import TypeVar

import duckdb
from duckdb import DuckDBPyConnection

T = TypeVar("T")

LEAN_LIMIT = "240MB"
"""DuckDB fills whatever it is given before it spills, so work that can do with less gets less.

The largest statements of an ordinary study need about 200 MB that cannot spill.
"""
USUAL_LIMIT = "400MB"
"""Beyond this DuckDB spills to disk, as far as it can."""
HIGHEST_LIMIT = "50%"

_changing = threading.Lock()
_asked_for: list[str] = []


class _NoPandas(MetaPathFinder):
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


@cache
def do_without_pandas() -> None:
    """For Doxa's own processes, which then run as they do where it is not installed.

    DuckDB, Arrow and scikit-learn import it only to see whether a value is one of its own, and it
    takes 50 MB.
    """
    sys.meta_path.insert(0, _NoPandas())


def give_back() -> None:
    """Return to the system what the process has freed. Linux's C library keeps it otherwise."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def with_room(cursor: DuckDBPyConnection, work: Callable[[], T]) -> T:
    """Work that cannot do with the usual memory is done again, with more for as long as it runs."""
    with suppress(duckdb.OutOfMemoryException):
        return work()
    with limited(cursor, HIGHEST_LIMIT):
        return work()


@contextmanager
def limited(cursor: DuckDBPyConnection, limit: str) -> Iterator[None]:
    """The database has one limit, which is the highest that any work in hand has asked for."""
    # On a cursor of its own, which no interrupt reaches.
    with cursor.cursor() as settings:
        try:
            with _changing:
                _asked_for.append(limit)
                _set_limit(settings)
            yield
        finally:
            with _changing:
                _asked_for.remove(limit)
                _set_limit(settings)


def _set_limit(settings: DuckDBPyConnection) -> None:
    rising = (LEAN_LIMIT, USUAL_LIMIT, HIGHEST_LIMIT)
    limit = max(_asked_for, key=rising.index, default=USUAL_LIMIT)
    # If other work fills the room now, the limit cannot fall until its next change.
    with suppress(duckdb.OutOfMemoryException):
        settings.execute(f"set memory_limit = '{limit}'")
