"""Messages that appear in a corner for a while."""

import logging
from collections.abc import Awaitable
from typing import Any

from textual.app import App

from doxa.errors import cause_of
from doxa.text import literal

ERROR_SECONDS = 12


async def announce(app: App[Any], command: Awaitable[str | None]) -> None:
    """Show what a command has to say, or why it failed."""
    try:
        if outcome := await command:
            app.notify(literal(outcome), markup=False)
    except Exception as error:
        app.notify(literal(cause_of(error)), severity="error", timeout=ERROR_SECONDS, markup=False)


class Warnings(logging.Handler):
    """The client logs why the daemon keeps it waiting."""

    def __init__(self, app: App[Any]) -> None:
        super().__init__(logging.WARNING)
        self._app = app

    def emit(self, record: logging.LogRecord) -> None:
        message = literal(record.getMessage())
        self._app.notify(message, severity="warning", timeout=ERROR_SECONDS, markup=False)
