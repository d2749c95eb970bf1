"""Choosing one of a list, which typing narrows."""

from collections.abc import Mapping, Sequence
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from doxa.tui.widgets.styled import KEY, MUTED, line
from doxa.tui.widgets.text_table import TableView, TextColumn, TextTable

MAX_HEIGHT = 14
LONG = 60


class Chooser(ModalScreen[int]):
    """Gives the place of the label chosen."""

    BINDINGS = [
        Binding("escape", "dismiss", "Close"),
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("pageup", f"move(-{MAX_HEIGHT})"),
        Binding("pagedown", f"move({MAX_HEIGHT})"),
    ]

    def __init__(self, noun: str, labels: Sequence[str], current: int = 0) -> None:
        super().__init__()
        self._noun, self._labels, self._current = noun, labels, current
        self._places: list[int] = []

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.set_class(any(len(label) > LONG for label in self._labels), "roomy")
            dialog.border_subtitle = "enter chooses, esc closes"
            yield Input(placeholder="Type to narrow the list", compact=True)
            yield TableView(id="choices")

    def on_mount(self) -> None:
        self.query_one(TableView).styles.height = min(max(len(self._labels), 1), MAX_HEIGHT) + 1
        self._narrow("", self._current)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._narrow(event.value.casefold(), 0)

    def on_input_submitted(self) -> None:
        self.query_one(TableView).action_open()

    def on_table_view_opened(self, event: TableView.Opened) -> None:
        self.dismiss(self._places[event.row])

    def action_move(self, rows: int) -> None:
        self.query_one(TableView).action_move(rows)

    def _narrow(self, typed: str, cursor: int) -> None:
        self._places = [n for n, label in enumerate(self._labels) if typed in label.casefold()]
        rows = ([self._labels[place]] for place in self._places)
        table = TextTable([TextColumn(self._noun, elastic=True)], rows)
        self.query_one(TableView).show(table, cursor=cursor, note="There is none.")


class Picker(Static):
    """One of a page's choices, such as the model, with the key that changes it."""

    class Changed(Message):
        pass

    def __init__(self, key: str, noun: str) -> None:
        super().__init__(id=noun)
        self._key, self._noun = key, noun
        self._labels: Mapping[Any, str] = {}
        self.value: Any = None

    def offer(self, labels: Mapping[Any, str], wanted: Any = None) -> None:
        """The choice is `wanted` if `labels` has it, or else the first. With none, it is hidden."""
        value = wanted if wanted in labels else next(iter(labels), None)
        if (labels, value) != (self._labels, self.value):
            self._labels, self.value = labels, value
            name = line(labels.get(value), "bold" if value is not None else "")
            self.update(Content.assemble((self._key, KEY), (f" {self._noun} ", MUTED), name))
        self.display = bool(labels)

    def open(self) -> None:
        labels, values = self._labels, list(self._labels)

        def chosen(place: int | None) -> None:
            if place is not None:
                self.offer(labels, values[place])
                self.post_message(self.Changed())

        if self.value in values:
            chooser = Chooser(self._noun.title(), list(labels.values()), values.index(self.value))
            self.app.push_screen(chooser, chosen)

    def on_click(self) -> None:
        self.open()
