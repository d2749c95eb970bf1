"""The one writer. Rows gather in memory and are committed in groups, on a thread of its own."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import duckdb
from duckdb import DuckDBPyConnection as Connection

from doxa.daemon.holder import Holder
from doxa.sql import records
from doxa.sql.database import Locked, transaction

T = TypeVar("T")
Rows = dict[str, list[tuple[Any, ...]]]

GROUP_SECONDS = 0.2
RELEASE_SECONDS = 15
RETRY_SECONDS = 0.5
PASSING = (
    Locked,
    OSError,
    duckdb.IOException,
    duckdb.TransactionException,
    duckdb.FatalException,
    duckdb.OutOfMemoryException,
)
"""Another program holds the file, or the disk or the memory is full."""

log = logging.getLogger(__name__)


class Writer:
    def __init__(self, holder: Holder) -> None:
        self.trouble: str | None = None
        """Why nothing can be written at present."""
        self._holder = holder
        self._thread = ThreadPoolExecutor(1, "writer")
        self._turn = asyncio.Lock()
        self._rows: Rows = defaultdict(list)
        self._callbacks: list[Callable[[], None]] = []
        self._used = asyncio.Event()

    def add(self, table: str, row: tuple[Any, ...]) -> None:
        """Rows added with no `await` between them are committed together."""
        self._rows[table].append(row)
        self._used.set()

    def then(self, callback: Callable[[], None]) -> None:
        """Call back once the rows added so far are committed."""
        self._callbacks.append(callback)

    async def write(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in a transaction, after the rows added so far. It may be run again."""
        # Rows that have left the buffer must reach the file, whoever gives up waiting.
        return await asyncio.shield(self._after_rows(work))

    read = write

    async def flush(self) -> None:
        if self._rows or self._turn.locked():
            await self.write(lambda _: None)

    async def alongside(self, work: Callable[[Connection], None]) -> None:
        """Run long `work` on a cursor of its own, while rows go on being committed."""
        await self.flush()
        short_of_memory = 0
        try:
            while True:
                try:
                    return await self._holder.in_thread(work, write=True)
                except PASSING as error:
                    # With the queries interrupted, more memory will not come.
                    short_of_memory += isinstance(error, duckdb.OutOfMemoryException)
                    if short_of_memory > 2:
                        raise
                    await self._wait_out(error)
        finally:
            self._used.set()

    async def release(self) -> None:
        """Commit, and let other programs open the file."""
        await self.flush()
        await asyncio.wrap_future(self._thread.submit(self._holder.release))

    async def run(self) -> None:
        while True:
            await self._used.wait()
            while self._used.is_set():
                self._used.clear()
                await asyncio.sleep(GROUP_SECONDS)
                if self._rows:
                    await self.flush()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._used.wait(), RELEASE_SECONDS)
            await self.release()

    async def _after_rows(self, work: Callable[[Connection], T]) -> T:
        async with self._turn:
            rows, self._rows = self._rows, defaultdict(list)
            callbacks, self._callbacks = self._callbacks, []
            if rows:
                await self._persist(lambda db: _append(db, rows))
            for callback in callbacks:
                callback()
            self._used.set()
            return await self._persist(work)

    async def _persist(self, work: Callable[[Connection], T]) -> T:
        while True:
            try:
                result = await asyncio.wrap_future(self._thread.submit(self._transact, work))
            except PASSING as error:
                await self._wait_out(error)
            else:
                self.trouble = None
                return result

    async def _wait_out(self, error: Exception) -> None:
        if isinstance(error, duckdb.OutOfMemoryException | duckdb.FatalException):
            await asyncio.to_thread(self._holder.interrupt_readers)
        trouble = f"waiting to write the database: {str(error).splitlines()[0]}"
        if not self.trouble:
            log.warning(trouble)
        self.trouble = trouble
        await asyncio.sleep(RETRY_SECONDS)

    def _transact(self, work: Callable[[Connection], T]) -> T:
        try:
            with self._holder.cursor(write=True) as db, transaction(db):
                result = work(db)
        except duckdb.Error as error:
            # Only the checkpoint after it failed, and to do it again would store the rows twice.
            if "COMMIT succeeded" not in str(error):
                raise
        return result


def _append(db: Connection, rows: Rows) -> None:
    for table, values in rows.items():
        records.append(db, table, values)
