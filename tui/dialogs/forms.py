"""Dialogs that ask the user: yes or no, or a few fields."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Button, Input, Static

from doxa.errors import InputError
from doxa.tui.widgets.styled import BAD, MUTED, line, text


class Confirm(ModalScreen[bool]):
    """Asks before something that cannot be undone."""

    AUTO_FOCUS = "#no"
    BINDINGS = [
        Binding("y", "dismiss(True)"),
        Binding("n,escape", "dismiss(False)"),
        Binding("left,right", "app.focus_next"),
    ]

    def __init__(self, question: str, yes: str, no: str) -> None:
        super().__init__()
        self._question, self._yes, self._no = question, yes, no

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog danger"):
            yield Static(text(self._question))
            with Horizontal(classes="buttons"):
                yield Button(f"{self._yes} (y)", "error", id="yes", compact=True)
                yield Button(f"{self._no} (n)", id="no", compact=True)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.id == "yes")


class Field(NamedTuple):
    label: str
    value: str
    read: Callable[[str], Any]
    """Raises `InputError`."""
    if_empty: str = ""


class Form(ModalScreen[dict[str, Any]]):
    """Stays open until its fields make sense."""

    BINDINGS = [
        Binding("escape", "dismiss"),
        Binding("up", "app.focus_previous"),
        Binding("down", "app.focus_next"),
    ]

    def __init__(self, title: str, hint: str, fields: Mapping[str, Field]) -> None:
        super().__init__()
        self._heading, self._hint, self._fields = title, hint, fields

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = line(self._heading)
            dialog.border_subtitle = "enter applies, esc closes"
            for name, field in self._fields.items():
                with Horizontal(classes="field"):
                    yield Static(field.label)
                    yield Input(field.value, field.if_empty, id=name, compact=True)
            yield Static(text(self._hint, MUTED), id="hint")

    def on_input_submitted(self) -> None:
        values = {}
        for name, field in self._fields.items():
            entry = self.query_one(f"#{name}", Input)
            try:
                values[name] = field.read(entry.value.strip())
            except InputError as error:
                self.query_one("#hint", Static).update(text(f"{field.label}: {error}", BAD))
                entry.focus()
                return
        self.dismiss(values)
