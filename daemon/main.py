"""The daemon's life: one to a home, from its start to a clean stop."""

import asyncio
import fcntl
import gc
import logging
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import uvloop

from doxa.client.connection import ALREADY_RUNNING
from doxa.client.home import Home, identity
from doxa.client.status import read_statuses
from doxa.daemon.notify import feed_watchdog, notify
from doxa.daemon.runs.scheduler import Scheduler
from doxa.daemon.server import PARTING_SECONDS, Server
from doxa.daemon.storage.database_file import DatabaseFile, Gone
from doxa.daemon.storage.writer import Writer
from doxa.errors import DoxaError
from doxa.sql.memory import do_without_pandas
from doxa.text import count

IDLE_SECONDS = 10
ROUND_SECONDS = 0.2
"""How often it looks whether its home is still there."""

log = logging.getLogger(__name__)


def main(*, on_demand: bool) -> NoReturn:
    """A daemon started `on_demand` exits when it has had nothing to do for a while."""
    os.umask(0o077)
    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "
    logging.basicConfig(format=f"{stamp}%(message)s")
    logging.getLogger("doxa").setLevel(logging.INFO)
    do_without_pandas()
    gc.freeze()
    try:
        home = Home.find()
        home.make()
        with home.lock.open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                _leave(ALREADY_RUNNING, f"A daemon is already running in {home.folder}.")
            uvloop.run(_serve(home, on_demand))
    except (DoxaError, OSError) as error:
        _leave(1, str(error))
    _leave(0)


def _leave(code: int, message: str = "") -> NoReturn:
    """At once, as an ordinary exit would wait for a thread that is running a query."""
    with suppress(OSError):  # The log may be on a full disk.
        sys.stderr.write(f"{message}\n" if message else "")
        sys.stderr.flush()
    os._exit(code)


class _Listener:
    """The socket. It is made again if it is deleted, so that a daemon can always be stopped."""

    def __init__(self, home: Home, server: Server) -> None:
        self._path, self._server = home.socket, server
        self._open_socket: asyncio.Server | None = None
        self._file: tuple[int, int] | None = None
        self._missed = False

    async def open(self) -> None:
        self.close()
        self._path.unlink(missing_ok=True)  # the lock shows that it is stale
        self._open_socket = await asyncio.start_unix_server(self._server.serve, self._path)
        self._file = identity(self._path)

    async def mend(self) -> None:
        # Not at first sight, which would get in the way of an `rm -r` of the home.
        missed_before, self._missed = self._missed, identity(self._path) != self._file
        if missed_before and self._missed:
            with suppress(OSError):
                self._path.parent.mkdir(mode=0o700, exist_ok=True)
                await self.open()

    def close(self) -> None:
        if self._open_socket:
            if identity(self._path) == self._file:  # or else it is the next daemon's
                self._path.unlink(missing_ok=True)
            self._open_socket.close()
            self._open_socket = None


async def _serve(home: Home, on_demand: bool) -> None:
    loop, database, lock = (
        asyncio.get_running_loop(),
        DatabaseFile(home.database),
        identity(home.lock),
    )

    def is_homeless() -> bool:
        return database.gone or identity(home.lock) != lock

    writer = Writer(database)
    opening = asyncio.create_task(_open(writer))
    server = Server(opening, writer, database, is_homeless)
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, server.stop_asked.set)
    listener = _Listener(home, server)
    await listener.open()
    chores = [asyncio.create_task(chore) for chore in (writer.run(), feed_watchdog())]
    log.info("Listening on %s", home.socket)
    notify("READY=1")
    fault, busy_at = None, time.monotonic()
    while not (server.stop_asked.is_set() or fault):
        with suppress(TimeoutError):
            await asyncio.wait_for(server.stop_asked.wait(), ROUND_SECONDS)
        # Nothing may be asked that could not be stored.
        fault = next(
            (t.exception() for t in (opening, *chores) if t.done() and t.exception()), None
        )
        if is_homeless():
            fault = Gone(f"The daemon's files in {home.folder} were deleted or moved.")
            listener.close()
            break
        await listener.mend()
        if opening.done() and not fault and opening.result().busy:
            busy_at = time.monotonic()
        if on_demand and min(time.monotonic() - busy_at, server.seconds_unused) > IDLE_SECONDS:
            break
    server.stop_asked.set()
    notify("STOPPING=1")
    if fault and not isinstance(fault, DoxaError):
        log.error("The daemon failed", exc_info=fault)
    message = str(fault or "")
    if opening.done() and not opening.exception():
        if message := await _finish(opening.result(), writer, server, is_homeless) or message:
            await server.fail_stop(message)
    elif message:
        # Clients are told why the database did not open. A stop is clean: nothing was held.
        await asyncio.sleep(PARTING_SECONDS)
    listener.close()
    log.info("Stopped")
    _leave(1 if message else 0, message)


async def _finish(
    scheduler: Scheduler, writer: Writer, server: Server, is_homeless: Callable[[], bool]
) -> str | None:
    """Stores the last replies, and does not return while they are in memory alone.

    Returns what the user must be told, if they are not in the database.
    """
    writer.hurry()
    async with writer.urgent():
        await scheduler.close()
        while True:
            try:
                await writer.release()
            except Exception as error:
                cause = str(error).rstrip(".")
            else:
                return None
            if not writer.uncommitted_calls:
                return f"{cause}. The daemon has stopped, and no reply is lost."
            replies = f"the replies to {count(len(writer.uncommitted_calls), 'request')}"
            if await writer.keep_calls():
                return (
                    f"{cause}. The daemon has stopped, and has kept {replies} in "
                    f"{writer.reserve.path.name}. The next daemon to open the database stores them."
                )
            if is_homeless():
                return f"{cause}. The daemon has stopped, with nowhere to keep {replies}."
            await server.fail_stop(
                f"{cause}. The daemon sends nothing more, but holds {replies} in memory. Make "
                "room on the disk: it then stores them, and exits."
            )


async def _open(writer: Writer) -> Scheduler:
    """Opening for writing brings an older file up to date."""
    async with writer.urgent():  # or nothing could be deleted on a full disk
        await writer.restore()
        stored = await writer.read(read_statuses)
    if not any(status.status == "running" for status in stored):
        await writer.release()
    return Scheduler(writer, stored)
