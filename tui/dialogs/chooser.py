"""A dialog to choose one of a list, which typing narrows."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input

from doxa.tui.widgets.grid import Grid
from doxa.tui.widgets.sheet import Column, Sheet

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
            yield Grid(id="choices", classes="")

    def on_mount(self) -> None:
        self.query_one(Grid).styles.height = min(max(len(self._labels), 1), MAX_HEIGHT) + 1
        self._narrow("", self._current)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._narrow(event.value.casefold(), 0)

    def on_input_submitted(self) -> None:
        self.query_one(Grid).action_open()

    def on_grid_opened(self, event: Grid.Opened) -> None:
        self.dismiss(self._places[event.row])

    def action_move(self, rows: int) -> None:
        self.query_one(Grid).action_move(rows)

    def _narrow(self, typed: str, cursor: int) -> None:
        self._places = [n for n, label in enumerate(self._labels) if typed in label.casefold()]
        sheet = Sheet([Column(self._noun, elastic=True)], ([self._labels[n]] for n in self._places))
        self.query_one(Grid).show(sheet, cursor=cursor, note="There is none.")
