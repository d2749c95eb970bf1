"""The daemon's life: one to a home, from its start to a clean stop."""

import asyncio
import fcntl
import gc
import logging
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

import uvloop

from doxa.daemon.client import ALREADY_RUNNING
from doxa.daemon.holder import Holder
from doxa.daemon.home import Home
from doxa.daemon.notify import feed_watchdog, notify
from doxa.daemon.scheduler import Scheduler
from doxa.daemon.server import Server
from doxa.daemon.status import read_statuses
from doxa.daemon.writer import Writer
from doxa.errors import DoxaError

IDLE_SECONDS = 10
LAST_COMMIT_SECONDS = 30

log = logging.getLogger(__name__)


def main(*, on_demand: bool) -> NoReturn:
    """A daemon started `on_demand` exits when it has had nothing to do for a while."""
    os.umask(0o077)
    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "
    logging.basicConfig(format=f"{stamp}%(message)s")
    logging.getLogger("doxa").setLevel(logging.INFO)
    # Trials make many short-lived tuples and few cycles, so collecting often only costs time.
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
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
    sys.stderr.write(f"{message}\n" if message else "")
    sys.stderr.flush()
    os._exit(code)


async def _serve(home: Home, on_demand: bool) -> None:
    loop, holder = asyncio.get_running_loop(), Holder(home.database)
    writer = Writer(holder)
    opening = asyncio.create_task(_open(writer))
    server = Server(opening, writer, holder)
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, server.stop_asked.set)
    home.socket.unlink(missing_ok=True)  # the lock shows that it is stale
    listener = await asyncio.start_unix_server(server.serve, home.socket)
    chores = [asyncio.create_task(chore) for chore in (writer.run(), feed_watchdog())]
    log.info("Listening on %s", home.socket)
    notify("READY=1")
    idle = 0  # seconds
    while not server.stop_asked.is_set():
        with suppress(TimeoutError):
            await asyncio.wait_for(server.stop_asked.wait(), 1)
        for task in (opening, *chores):
            if task.done():
                task.result()  # nothing may be asked that could not be stored
        busy = opening.done() and opening.result().busy
        idle = 0 if busy else idle + 1
        if on_demand and min(idle, server.seconds_unused) > IDLE_SECONDS:
            server.stop_asked.set()
    notify("STOPPING=1")
    if opening.done():
        await opening.result().close()
        with suppress(TimeoutError):
            await asyncio.wait_for(writer.release(), LAST_COMMIT_SECONDS)
    listener.close()
    home.socket.unlink(missing_ok=True)
    log.info("Stopped")
    _leave(0)


async def _open(writer: Writer) -> Scheduler:
    """Opening for writing brings an older file up to date."""
    stored = await writer.read(read_statuses)
    if not any(status.status == "running" for status in stored):
        await writer.release()
    return Scheduler(writer, stored)
