"""What the monitor tells its user: briefly in a corner, or at length in a dialog, as the help."""

import logging
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from doxa.errors import cause_of
from doxa.text import literal
from doxa.tui.widgets.styled import KEY, MUTED, joined, line, text

ERROR_SECONDS = 12
MOVING = """\
Arrows, j, k, Page Up, Page Down, Home and End move in a table, and Enter opens its row. Tab goes \
to the next panel. Ctrl+P opens the command palette. In the SQL editor letters are typed, so press \
Esc first."""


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


class Viewer(ModalScreen[None]):
    BINDINGS = [
        Binding("escape,q,enter,question_mark", "dismiss"),
        Binding("j", "scroll(1)"),
        Binding("k", "scroll(-1)"),
    ]

    def __init__(self, title: str, body: Content) -> None:
        super().__init__()
        self._heading, self._body = title, Static(body)

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog viewer") as dialog:
            dialog.border_title = line(self._heading)
            dialog.border_subtitle = "↑↓ scroll, esc closes"
            yield self._body

    def show(self, body: Content) -> None:
        self._body.update(body)

    def action_scroll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)


def described(bindings: Iterable[BindingType]) -> list[Binding]:
    """Those with a tooltip, each under its first key."""
    found = (key for key in bindings if isinstance(key, Binding) and key.tooltip)
    return [replace(key, key=key.key.split(",")[0]) for key in found]


def key_list(
    sections: Mapping[str, Iterable[BindingType]], name: Callable[[Binding], str]
) -> Content:
    """The help, made from the bindings so that it cannot fall behind them."""
    blocks = [text(MOVING, MUTED)]
    for title, bindings in sections.items():
        rows = [
            Content.assemble((f"{name(key):>5}  ", KEY), key.tooltip) for key in described(bindings)
        ]
        blocks += [joined("\n", text(title, "bold"), *rows)] if rows else []
    return joined("\n\n", *blocks)
