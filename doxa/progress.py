"""Following a run, for the commands and the Python API. Each draws its progress in its own way."""

import time
from collections.abc import Callable, Iterable

from doxa.client.connection import Client, NoDaemon, Tell
from doxa.client.status import RunStatus

LOG_SECONDS = 10
"""Between the lines in a log, where none can be written over."""

Draw = Callable[[Iterable[RunStatus]], RunStatus]
"""Shows each update, and returns the last."""


def follow(client: Client, run: int, draw: Draw | None, tell: Tell, resuming: str) -> RunStatus:
    """Until the run rests. An interrupt pauses it. `resuming` is what its user types to go on."""
    updates = (statuses[0] for statuses in client.watch(run))
    try:
        return draw(updates) if draw else _log(updates, tell)
    except KeyboardInterrupt:
        client.pause(run)
        tell(f"\nRun {run} is paused. {resuming} goes on.")
        raise
    except NoDaemon:
        raise NoDaemon(
            f"The daemon stopped during run {run}. Its committed replies are safe, and "
            f"{resuming} goes on."
        ) from None


def lines(status: RunStatus) -> list[str]:
    return [f"{model.model}: {model.summary()}" for model in status.asked]


def _log(updates: Iterable[RunStatus], tell: Tell) -> RunStatus:
    said = time.monotonic()
    for status in updates:
        if time.monotonic() - said > LOG_SECONDS:
            said = time.monotonic()
            for line in lines(status):
                tell(line)
    return status
