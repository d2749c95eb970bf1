"""Queries off the thread that answers keys, and no more often than a run can afford."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Generic, TypeVar

from textual.dom import DOMNode
from textual.worker import Worker

from doxa.client.connection import Client
from doxa.client.home import Home
from doxa.client.status import RunStatus
from doxa.errors import cause_of

T = TypeVar("T")
Work = Callable[[Client], T]

DUTY = 0.1
"""The share of the time that a view may spend waiting for the queries that keep it up to date."""
RETRY_SECONDS = 3

_THREADS = ThreadPoolExecutor(8, "query")


class Loader(Generic[T]):
    """One query at a time. A new one ends the one before it, in the daemon too."""

    def __init__(
        self,
        owner: DOMNode,
        home: Home,
        show: Callable[[T], object],
        fail: Callable[[str], object],
        seconds: float = 1,
    ) -> None:
        self._owner, self._home, self._show, self._fail = owner, home, show, fail
        self._seconds = seconds
        self._worker: Worker[None] | None = None
        self._stamp: object = None
        self._due = 0.0

    @property
    def busy(self) -> bool:
        return self._worker is not None

    def load(self, work: Work[T], status: RunStatus | None = None) -> None:
        self.cancel()
        self._stamp = status and _stamp(status)
        self._worker = self._owner.run_worker(partial(self._load, work))

    def keep_up(self, work: Work[T], status: RunStatus) -> None:
        """Load again if the run has moved, and a pause has passed or the run has come to rest."""
        resting = not status.active and self._stamp is not None
        moved = _stamp(status) != self._stamp
        if moved and not self.busy and (resting or time.monotonic() > self._due):
            self.load(work, status)

    def forget(self) -> None:
        """Load again soon, even if the run stands still."""
        self._stamp, self._due = None, time.monotonic() + RETRY_SECONDS

    def cancel(self) -> None:
        if self._worker:
            self._worker.cancel()
        self._worker = None

    async def _load(self, work: Work[T]) -> None:
        began = time.monotonic()
        try:
            found = await _interruptible(Client(self._home), work)
        except Exception as error:  # no failed query is a reason to close the monitor
            self._worker = None
            self.forget()
            outcome = partial(self._fail, cause_of(error))
        else:
            self._worker = None
            self._due = began + max(self._seconds, (time.monotonic() - began) / DUTY)
            outcome = partial(self._show, found)
        if self._owner.app.is_running:  # else the widgets are being taken down
            outcome()


def _stamp(status: RunStatus) -> object:
    """An active run can store errors and metrics while its counts stand still."""
    counts = [(model.done, model.failed) for model in status.models]
    return status.status, counts, status.active and time.monotonic()


async def _interruptible(client: Client, work: Work[T]) -> T:
    job = _THREADS.submit(work, client)

    def insist() -> None:
        # An interrupt is lost if it comes before a query has begun.
        while not job.done():
            client.interrupt()
            time.sleep(0.02)

    try:
        return await asyncio.wrap_future(job)
    except asyncio.CancelledError:
        threading.Thread(target=insist).start()
        raise
