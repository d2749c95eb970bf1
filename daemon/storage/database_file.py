"""When the daemon has the database file open, and how.

A DuckDB writer locks out even readers in other processes, so the file is open for writing only
from a write until `release`, and for reading only while a query runs.
"""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import duckdb
from duckdb import DuckDBPyConnection as Connection

from doxa.client.home import identity
from doxa.errors import DoxaError
from doxa.sql.copying import wipe, wiping_mark
from doxa.sql.damage import naming_damage
from doxa.sql.database import connect

T = TypeVar("T")

log = logging.getLogger(__name__)


class Gone(DoxaError):
    """The file that the daemon was writing has been deleted, moved or replaced."""


class DatabaseFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file: tuple[int, int] | None = None
        """Its identity. None until it is first opened, and while it is swapped for its copy."""
        self._changed = threading.Condition()
        self._db: Connection | None = None
        self._writable = False
        self._wanted = self._wiping = False
        self._cursors: dict[Connection, bool] = {}
        self._evictions = 0

    @property
    def gone(self) -> bool:
        """If so, DuckDB must do no more. It finds its log by name, which may now be another's."""
        expected = self._file
        return expected is not None and identity(self.path) != expected and self._file is expected

    async def in_thread(self, work: Callable[[Connection], T], *, write: bool) -> T:
        """Cancelling interrupts the work, and returns once it has stopped."""
        cursors: list[Connection] = []

        def attempt() -> T:
            while True:
                with self.cursor(write=write) as db:
                    cursors[:], evictions = [db], self._evictions
                    try:
                        return work(db)
                    except (DoxaError, duckdb.Error):
                        if evictions == self._evictions:  # else it only made way for the writer
                            raise

        job = asyncio.ensure_future(asyncio.to_thread(attempt))
        try:
            return await asyncio.shield(job)
        finally:
            while not job.done():
                with suppress(IndexError, duckdb.Error):  # not yet open, or just closed
                    cursors[0].interrupt()
                await asyncio.wait([job], timeout=0.05)
            job.exception()

    @contextmanager
    def cursor(self, *, write: bool) -> Iterator[Connection]:
        """A cursor that does not write may be interrupted, to let the writer in."""
        with self._changed:
            self._changed.wait_for(lambda: not self._wiping)
            self._wanted |= write
            while self._db and self._wanted and not self._writable and not self.gone:
                self._evict()
                self._wanted |= write
            cursor = self._open().cursor()
            self._cursors[cursor] = write
        try:
            with naming_damage(self.path):
                yield cursor
        except duckdb.FatalException:
            self._wanted = False  # DuckDB refuses all further work until the file is reopened
            raise
        finally:
            with self._changed:
                del self._cursors[cursor]
                cursor.close()
                self._close_if_unused()

    def interrupt_readers(self) -> None:
        with self._changed:
            for cursor, writes in self._cursors.items():
                if not writes:
                    cursor.interrupt()

    def release(self) -> bool:
        """Also wipes what was deleted, now that no run is kept waiting by it. False if it fails."""
        with self._changed:
            if self.gone:
                return True
            self._wiping = wiping_mark(self.path).exists()
            while self._wiping and self._cursors:
                self._evict()
            self._wanted = False
            self._close_if_unused()
            try:
                if self._wiping:
                    self._wipe()
            except (DoxaError, duckdb.Error, OSError) as error:
                log.warning("Deleted rows are not yet wiped: %s", error)
                return False
            finally:
                self._wiping = False
                self._changed.notify_all()
            return True

    def _wipe(self) -> None:
        self._file = None
        try:
            with naming_damage(self.path):
                wipe(self.path)
        finally:
            self._file = identity(self.path)

    def _evict(self) -> None:
        self._evictions += 1
        self.interrupt_readers()
        self._changed.wait(0.05)

    def _open(self) -> Connection:
        if self.gone:
            raise Gone(f"{self.path} was deleted or moved while the daemon was using it.")
        if self._db is None:
            writable, self._wanted = self._wanted, False
            self._db = connect(self.path, read_only=not writable)
            self._writable = self._wanted = writable
            self._file = identity(self.path)
        return self._db

    def _close_if_unused(self) -> None:
        in_use = self._cursors or (self._wanted and self._writable)
        if self._db and not in_use and not self.gone:
            with suppress(duckdb.Error):  # a failed checkpoint loses nothing: the log has it all
                self._db.close()
            self._db = None
            self._changed.notify_all()
