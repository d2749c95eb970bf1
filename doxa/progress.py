"""A run's progress as plain lines, where there is no screen to draw on."""

import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from doxa.client.status import RunStatus

LOG_SECONDS = 10


def lines(status: "RunStatus") -> list[str]:
    return [f"{model.model}: {model.summary()}" for model in status.asked]


def log(updates: Iterable["RunStatus"], say: Callable[[str], None]) -> "RunStatus":
    """Says how each model stands now and then. Returns the last update."""
    said = time.monotonic()
    for status in updates:
        if time.monotonic() - said > LOG_SECONDS:
            said = time.monotonic()
            for line in lines(status):
                say(line)
    return status
