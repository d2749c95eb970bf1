"""The one writer. Rows gather in memory and are committed in groups, on a thread of its own."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeVar

import duckdb
from duckdb import DuckDBPyConnection as Connection

from doxa.daemon.storage.commit_group import BAD_ROW, BadRowFilter, CommitGroup, Fault
from doxa.daemon.storage.database_file import DatabaseFile
from doxa.errors import DoxaError
from doxa.sql.damage import Damaged
from doxa.sql.database import Locked, Unopened, transaction
from doxa.sql.records import Row, unstored_calls
from doxa.sql.reserve import Reserve

T = TypeVar("T")

GROUP_SECONDS = 0.2
RELEASE_SECONDS = 15
RETRY_SECONDS = 0.5
LAST_TRIES = 10
"""How often a daemon that is stopping fails to write before it gives up."""
DISK = (
    Unopened,
    OSError,
    duckdb.IOException,
    duckdb.TransactionException,
    duckdb.FatalException,
)
"""What a full disk raises."""
PASSING = (*DISK, Locked, duckdb.OutOfMemoryException)

log = logging.getLogger(__name__)


class Writer:
    def __init__(self, database: DatabaseFile) -> None:
        self.trouble: str | None = None
        """Why nothing can be written at present."""
        self.able = asyncio.Event()
        """Set while a reply could be stored. Nothing is bought at other times."""
        self.on_bad_row: Callable[[int, str, str], None] = lambda run, model, reason: None
        self.reserve = Reserve(database.path)
        self._database = database
        self._thread = ThreadPoolExecutor(1, "writer")
        self._turn, self._keeping = asyncio.Lock(), asyncio.Lock()
        self._gathering, self._committing = CommitGroup(), CommitGroup()
        self._latest: Row | None = None
        self._filter = BadRowFilter()
        self._in_reserve = 0
        """How many of the uncommitted calls, from the oldest, are kept there."""
        self._urgent = 0
        self._tries_left: int | None = None
        self._used = asyncio.Event()
        self.able.set()

    @property
    def uncommitted_calls(self) -> list[Row]:
        return self._committing.calls + self._gathering.calls

    def add(self, table: str, row: Row) -> None:
        """Rows added with no `await` between them are committed together."""
        self._gathering.rows[table].append(row)
        self._latest = row
        self._used.set()

    def then(self, callback: Callable[[], None]) -> None:
        """Call back once the rows added so far are committed, if the latest one's trial is."""
        self._gathering.callbacks.append((callback, self._latest))

    async def write(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in a transaction, after the rows added so far. It may be run again."""
        # Rows that have left the buffer must reach the file, whoever gives up waiting.
        return await asyncio.shield(self._after_rows(work))

    read = write

    async def flush(self) -> None:
        if self._gathering.rows or self._committing.rows or self._turn.locked():
            await self.write(lambda _: None)

    async def alongside(self, work: Callable[[Connection], None]) -> None:
        """Run long `work` on a cursor of its own, while rows go on being committed."""
        await self.flush()
        short_of_memory = 0
        try:
            while True:
                try:
                    return await self._database.in_thread(work, write=True)
                except PASSING as error:
                    # With the queries interrupted, more memory will not come.
                    short_of_memory += isinstance(error, duckdb.OutOfMemoryException)
                    if short_of_memory > 2:
                        raise
                    await self._wait_out(error)
        finally:
            self._used.set()
            if not self._turn.locked():
                self._note_trouble(None)

    async def release(self) -> None:
        """Commit, and let other programs open the file."""
        await self.flush()
        async with self.urgent():
            if not await self._in_turn(self._database.release) and await self._borrow():
                await self._in_turn(self._database.release)

    @asynccontextmanager
    async def urgent(self) -> AsyncIterator[None]:
        """For work that ends spending or makes room. If the disk is full, it gets the reserve."""
        self._urgent += 1
        try:
            yield
        finally:
            self._urgent -= 1
            await self._fill_reserve()

    def hurry(self) -> None:
        """From now on a write that keeps failing raises `DoxaError`. Its rows stay in memory."""
        self._tries_left = LAST_TRIES

    async def keep_calls(self) -> bool:
        """Put the uncommitted calls in the reserve. False if that, too, cannot be written."""
        async with self._keeping:
            if calls := self.uncommitted_calls[self._in_reserve :]:
                try:
                    await self._in_turn(partial(self.reserve.keep, calls))
                except OSError:
                    return False
                self._in_reserve += len(calls)
        return True

    async def restore(self) -> None:
        """Commit the calls that an earlier daemon left in the reserve. Runs redo their answers."""
        if kept := await self._in_turn(self.reserve.kept):
            for row in await self.read(partial(unstored_calls, calls=kept)):
                self.add("calls", row)
                self._in_reserve += 1
            await self.flush()
            await self._in_turn(self.reserve.clear)

    async def run(self) -> None:
        while True:
            await self._used.wait()
            while self._used.is_set():
                self._used.clear()
                await asyncio.sleep(GROUP_SECONDS)
                if self._gathering.rows or self._committing.rows:
                    await self.flush()
                await self._fill_reserve()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._used.wait(), RELEASE_SECONDS)
            await self.release()

    async def _after_rows(self, work: Callable[[Connection], T]) -> T:
        async with self._turn:
            self._committing.extend(self._gathering)  # It is empty, unless its commit was given up.
            self._gathering = CommitGroup()
            stored = await self._commit(self._committing)
            async with self._keeping:
                had_kept = self._in_reserve
                self._in_reserve = max(0, had_kept - len(self._committing.calls))
                self._committing = CommitGroup()
                if had_kept and not self._in_reserve:
                    await self._in_turn(self.reserve.clear)
            for callback, _ in stored.callbacks:
                callback()
            self._used.set()
            return await self._persist(partial(self._transact, work))

    async def _commit(self, group: CommitGroup) -> CommitGroup:
        """Returns the part that was stored."""
        if not group.rows:
            return group
        if not self._filter.lost_replies:
            with suppress(*BAD_ROW):
                await self._persist(partial(self._transact, group.store))
                return group
        sound, faults = await self._persist(partial(self._without_bad_rows, group))
        await self._persist(partial(self._transact, sound.store))
        # The first fault of a model is the cause of its others.
        for run, model, reason in {fault[:2]: fault for fault in reversed(faults)}.values():
            log.warning("A row of run %s could not be stored", run)
            self.on_bad_row(run, model, reason)
        return sound

    async def _persist(self, action: Callable[[], T]) -> T:
        while True:
            try:
                result = await self._in_turn(action)
            except PASSING as error:
                await self._wait_out(error)
            else:
                self._note_trouble(None)
                return result

    async def _wait_out(self, error: Exception) -> None:
        if isinstance(error, duckdb.OutOfMemoryException | duckdb.FatalException):
            await asyncio.to_thread(self._database.interrupt_readers)
        cause = str(error).partition("\n")[0]
        self._note_trouble(f"waiting to write the database: {cause}")
        await self.keep_calls()
        if self._urgent and isinstance(error, DISK) and await self._borrow():
            return
        if self._tries_left is not None:
            self._tries_left -= 1
            if self._tries_left < 0:
                raise DoxaError(f"The database could not be written: {cause}") from error
        await asyncio.sleep(RETRY_SECONDS)

    def _note_trouble(self, trouble: str | None) -> None:
        if trouble and not self.trouble:
            log.warning(trouble)
        self.trouble = trouble
        if trouble or self.reserve.lent:
            self.able.clear()
        else:
            self.able.set()

    async def _borrow(self) -> bool:
        self.able.clear()
        return await self._in_turn(self.reserve.lend)

    async def _fill_reserve(self) -> None:
        if not (self._urgent or self._database.gone):
            await self._in_turn(self.reserve.fill)
            self._note_trouble(self.trouble)

    async def _in_turn(self, action: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(action))

    def _without_bad_rows(self, group: CommitGroup) -> tuple[CommitGroup, list[Fault]]:
        with self._database.cursor(write=True) as db:
            return self._filter.apply(group, db)

    def _transact(self, work: Callable[[Connection], T]) -> T:
        try:
            with self._database.cursor(write=True) as db, transaction(db):
                result = work(db)
        except (duckdb.Error, Damaged) as error:
            # Only the checkpoint after it failed, and to do it again would store the rows twice.
            if "COMMIT succeeded" not in f"{error} {error.__cause__}":
                raise
        return result
