"""A dialog with more text than fits a cell, and the help that it shows."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from doxa.tui.widgets.styled import KEY, MUTED, joined, line, text

MOVING = """\
Arrows, j, k, Page Up, Page Down, Home and End move in a table, and Enter opens its row. Tab goes \
to the next panel. Ctrl+P opens the command palette. In the SQL editor letters are typed, so press \
Esc first."""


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
