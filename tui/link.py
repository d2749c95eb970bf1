"""Follow the daemon, through its stops and restarts."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from textual.message import Message

from doxa.client.connection import Client, NoDaemon
from doxa.client.home import Home
from doxa.client.status import RunStatus
from doxa.errors import cause_of

KNOCK_SECONDS = 0.5
DRAW_SECONDS = 0.45
"""The least time between two updates in which only figures changed."""


@dataclass
class Update(Message):
    statuses: list[RunStatus]
    live: bool
    trouble: str | None = None
    """Why the statuses may be out of date."""


class Link(threading.Thread):
    """Never starts a daemon. With none, it reads the database again only if the file changes."""

    def __init__(self, home: Home, post: Callable[[Update], object]) -> None:
        super().__init__(name="link", daemon=True)
        self._client, self._post = Client(home), post
        self._closed = threading.Event()
        self._statuses: list[RunStatus] = []
        self._read_at: int | None = None

    def run(self) -> None:
        while not self._closed.is_set():
            try:
                with suppress(NoDaemon):
                    self._watch()
                self._browse()
            except NoDaemon:
                pass  # it is on its way out
            except Exception as error:
                self._post(Update(self._statuses, live=False, trouble=cause_of(error)))
            self._closed.wait(KNOCK_SECONDS)

    def close(self) -> None:
        self._closed.set()
        self._client.interrupt()
        if self.is_alive():
            self.join()

    def _watch(self) -> None:
        drawn = 0.0
        for statuses in self._client.watch():
            news = _states(statuses) != _states(self._statuses)
            self._statuses, self._read_at = statuses, None
            if news or time.monotonic() - drawn > DRAW_SECONDS:
                drawn = time.monotonic()
                self._post(Update(statuses, live=True))

    def _browse(self) -> None:
        if self._closed.is_set():
            return
        file = self._client.home.database
        changed_at = file.stat().st_mtime_ns if file.exists() else 0
        if changed_at != self._read_at:
            self._statuses = self._client.statuses() if changed_at else []
            self._read_at = changed_at
        self._post(Update(self._statuses, live=False))


def _states(statuses: list[RunStatus]) -> list[tuple[object, ...]]:
    return [(status.run, status.status, status.active, status.budget) for status in statuses]
