"""One of a pane's choices, such as the model, with the key that changes it."""

from collections.abc import Mapping
from typing import Any

from textual.content import Content
from textual.message import Message
from textual.widgets import Static

from doxa.tui.dialogs.chooser import Chooser
from doxa.tui.widgets.styled import KEY, MUTED, line


class Picker(Static):
    class Changed(Message):
        pass

    def __init__(self, key: str, noun: str) -> None:
        super().__init__(id=noun)
        self._key, self._noun = key, noun
        self._labels: Mapping[Any, str] = {}
        self.value: Any = None

    def offer(self, labels: Mapping[Any, str], value: Any) -> None:
        """`labels` has each value that can be chosen. With none, the picker is hidden."""
        if (labels, value) != (self._labels, self.value):
            self._labels, self.value = labels, value
            name = line(labels.get(value), "bold" if value is not None else "")
            key = (self._key, KEY)
            self.update(Content.assemble(key, (f" {self._noun} ", MUTED), name))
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
