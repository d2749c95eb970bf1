"""A dialog with more text than fits a cell."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from doxa.tui.widgets.styled import line


class Reader(ModalScreen[None]):
    BINDINGS = [
        Binding("escape,q,enter,question_mark", "dismiss"),
        Binding("j", "scroll(1)"),
        Binding("k", "scroll(-1)"),
    ]

    def __init__(self, title: str, body: Content) -> None:
        super().__init__()
        self._heading, self._body = title, Static(body)

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog reader") as dialog:
            dialog.border_title = line(self._heading)
            dialog.border_subtitle = "↑↓ scroll, esc closes"
            yield self._body

    def show(self, body: Content) -> None:
        self._body.update(body)

    def action_scroll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)
