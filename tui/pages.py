"""What the pages have in common: they follow one run, and load what they show of it."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Generic, TypeVar

from textual.containers import Vertical
from textual.worker import Worker

from doxa.client.connection import Client
from doxa.client.home import Home
from doxa.client.status import RunStatus
from doxa.errors import cause_of
from doxa.tui.dialogs.chooser import Picker
from doxa.verdict import Results

T = TypeVar("T")

NO_RUNS = "There are no runs yet. Try `doxa demo` in another terminal."
DUTY = 0.1
"""The share of the time that a view may spend waiting for the queries that keep it up to date."""
RETRY_SECONDS = 3

_THREADS = ThreadPoolExecutor(8, "query")


class Page(Vertical):
    def __init__(self, home: Home, id: str) -> None:
        super().__init__(id=id)
        self.home = home
        self.status: RunStatus | None = None

    def follow(self, status: RunStatus | None) -> None:
        """The chosen run, about twice a second. A hidden page is not told, and so asks nothing."""
        before, self.status = self.status, status
        if (before and before.run) != (status and status.run):
            self.change_run()
        elif status:
            self.keep_up(status)

    def change_run(self) -> None:
        """Forget the run that was shown, and load `status` if there is one."""

    def keep_up(self, status: RunStatus) -> None:
        """The same run may have moved."""

    def take_focus(self) -> None:
        next(widget for widget in self.query(".panel") if widget.display).focus()

    def action_pick(self, noun: str) -> None:
        self.query_one(f"#{noun}", Picker).open()


class Loader(Generic[T]):
    """Queries off the thread that answers keys, and no more often than a run can afford.

    One runs at a time. A new one ends the one before it, in the daemon too.
    """

    def __init__(
        self, page: Page, show: Callable[[T], None], fail: Callable[[str], None], seconds: float = 1
    ) -> None:
        self._page, self._show, self._fail, self._seconds = page, show, fail, seconds
        self._worker: Worker[None] | None = None
        self._stamp: object = None
        self._due = 0.0

    @property
    def busy(self) -> bool:
        return self._worker is not None

    def start(self, work: Callable[[Client], T]) -> None:
        self.cancel()
        self._worker = self._page.run_worker(partial(self._load, work))

    def load(self, read: Callable[[Results], T]) -> None:
        """Read from the page's run, if it has one."""
        self.cancel()
        if status := self._page.status:
            self._stamp = _stamp(status)
            self.start(lambda client: read(Results(client, status)))

    def keep_up(self, read: Callable[[Results], T], status: RunStatus) -> None:
        """Load again if the run has moved, and a pause has passed or the run has come to rest."""
        resting = not status.active and self._stamp is not None
        moved = _stamp(status) != self._stamp
        if moved and not self.busy and (resting or time.monotonic() > self._due):
            self.load(read)

    def forget(self) -> None:
        """Load again soon, even if the run stands still."""
        self._stamp, self._due = None, time.monotonic() + RETRY_SECONDS

    def cancel(self) -> None:
        if self._worker:
            self._worker.cancel()
        self._worker = None

    async def _load(self, work: Callable[[Client], T]) -> None:
        began, client = time.monotonic(), Client(self._page.home)
        try:
            found = await asyncio.wrap_future(_THREADS.submit(work, client))
        except asyncio.CancelledError:
            client.interrupt()
            raise
        except Exception as error:  # no failed query is a reason to close the monitor
            self._worker = None
            self.forget()
            outcome = partial(self._fail, cause_of(error))
        else:
            self._worker = None
            self._due = began + max(self._seconds, (time.monotonic() - began) / DUTY)
            outcome = partial(self._show, found)
        if self._page.app.is_running:  # else the widgets are being taken down
            outcome()


def _stamp(status: RunStatus) -> object:
    """An active run can store errors and metrics while its counts stand still."""
    counts = [(model.done, model.failed) for model in status.models]
    return status.status, counts, status.active and time.monotonic()
