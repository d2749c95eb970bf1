"""Tables: rows and columns laid out as lines that fit a width, and a view of them with a cursor."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Region, Size, clamp
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style

from doxa.tui.widgets.styled import MUTED, line

GAP = 2
NARROWEST = 10
FAR = 10**9
"""More rows than any table has."""


class TextColumn(NamedTuple):
    name: str
    right: bool = False
    elastic: bool = False
    """It is cut short where room is scarce."""
    spare: bool = False
    """It is left out where room is scarce, the last such column first."""
    least: int = NARROWEST
    """How short an elastic column may be cut."""


class TextTable:
    """It measures its cells when it is made, so make a large one in a worker."""

    def __init__(
        self, columns: Sequence[TextColumn] = (), rows: Iterable[Sequence[object]] = ()
    ) -> None:
        self.columns = columns
        self.header = [line(column.name) for column in columns]
        self.rows = [[c if isinstance(c, Content) else line(c) for c in row] for row in rows]
        self.natural = [
            max(cell.cell_length for cell in cells)
            for cells in zip(self.header, *self.rows, strict=True)
        ]

    def fit(self, room: int) -> list[int]:
        """Each column's width, or 0 if it is left out. The rest may still need scrolling."""
        least = [
            min(width, column.least) if column.elastic else width
            for column, width in zip(self.columns, self.natural, strict=True)
        ]
        for place, column in reversed(list(enumerate(self.columns))):
            if column.spare and span(least) > room:
                least[place] = 0
        widths, left = list(least), room - span(least)
        short = sorted(
            (self.natural[place] - width, place) for place, width in enumerate(least) if width
        )
        for served, (wanted, place) in enumerate(short):
            given = max(0, min(wanted, left // (len(short) - served)))
            widths[place] += given
            left -= given
        return widths

    def lay(self, cells: Sequence[Content], widths: Sequence[int], gap: int = GAP) -> Content:
        parts = []
        for column, cell, width in zip(self.columns, cells, widths, strict=True):
            if width:
                cut = cell.truncate(width, ellipsis=True)
                room = width - cut.cell_length
                parts.append(cut.pad_left(room) if column.right else cut.pad_right(room))
        return Content(" " * gap).join(parts)

    def block(self, widths: Sequence[int] = (), gap: int = GAP) -> Content:
        """All its lines, by default at their natural width."""
        widths = widths or self.natural
        header, *rows = (self.lay(row, widths, gap) for row in (self.header, *self.rows))
        return Content("\n").join([header.stylize("bold"), *rows])


def span(widths: Sequence[int]) -> int:
    return max(0, sum(width + GAP for width in widths if width) - GAP)


def packed(widths: Sequence[int], room: int) -> list[list[int]]:
    """The places of items, in order, in as few lines of `room` columns as will hold them."""
    lines: list[list[int]] = []
    for place, width in enumerate(widths):
        if not lines or span([*(widths[other] for other in lines[-1]), width]) > room:
            lines.append([])
        lines[-1].append(place)
    return lines


class TableView(ScrollView, can_focus=True):
    """Textual's DataTable measures and renders each cell apart, which holds up keys when all rows
    change every second, and it cannot fit its columns to a narrow terminal."""

    COMPONENT_CLASSES = {"table-view--header", "table-view--cursor"}
    BINDINGS = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", f"move(-{FAR})", show=False),
        Binding("end", f"move({FAR})", show=False),
        Binding("left", "slide(-1)", show=False),
        Binding("right", "slide(1)", show=False),
        Binding("enter", "open", show=False),
    ]

    @dataclass
    class Moved(Message):
        view: "TableView"
        row: int

    @dataclass
    class Opened(Message):
        view: "TableView"
        row: int

    def __init__(self, title: str = "", *, id: str, note: str = "") -> None:
        """With a title it has a frame."""
        super().__init__(id=id, classes="panel" if title else "")
        self.border_title = title
        self.table, self.cursor, self.note = TextTable(), 0, note
        self._widths: list[int] = []
        self._strips: dict[tuple[int, bool], Strip] = {}

    def show(self, table: TextTable, *, cursor: int | None = None, note: str = "") -> None:
        """`note` stands in for the rows if there are none."""
        self.table, self.note = table, note
        self._fit()
        self._place(self.cursor if cursor is None else cursor)

    def clear(self, note: str) -> None:
        self.show(TextTable(), note=note)

    def render_line(self, y: int) -> Strip:
        (left, top), width = self.scroll_offset, self.scrollable_content_region.width
        row = y + top - 1 if y else -1
        if not self.table.rows and y == 1:
            note = line(f" {self.note}", MUTED).render_segments(self.visual_style)
            return Strip(note).crop_extend(0, width, self.rich_style)
        if row >= len(self.table.rows) or not self.table.columns:
            return Strip.blank(width, self.rich_style)
        key, style = (row, row == self.cursor), self._style(row)
        if key not in self._strips:
            cells = self.table.rows[row] if y else self.table.header
            laid = self.table.lay(cells, self._widths).pad_left(1)
            self._strips[key] = Strip(laid.render_segments(style))
        return self._strips[key].crop_extend(left, left + width, style.rich_style)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()

    def on_resize(self) -> None:
        self._fit()

    def on_click(self, event: events.Click) -> None:
        spot = event.get_content_offset(self)
        if spot and 0 < spot.y <= len(self.table.rows) - self.scroll_offset.y:
            self.action_move(spot.y + self.scroll_offset.y - 1 - self.cursor)
            if event.chain > 1:
                self.action_open()

    def action_move(self, rows: int) -> None:
        before = self.cursor
        self._place(before + rows)
        if self.cursor != before:
            self.post_message(self.Moved(self, self.cursor))

    def action_page(self, pages: int) -> None:
        self.action_move(pages * (self.size.height - 2))

    def action_slide(self, direction: int) -> None:
        self.scroll_relative(x=direction * self.size.width // 4, animate=False)

    def action_open(self) -> None:
        if self.table.rows:
            self.post_message(self.Opened(self, self.cursor))

    def _style(self, row: int) -> Style:
        if row in (-1, self.cursor):
            return self.get_visual_style("table-view--header" if row < 0 else "table-view--cursor")
        return self.visual_style

    def _fit(self) -> None:
        self._widths = self.table.fit(self.size.width - 2)  # a margin, and the scroll bar
        self._strips.clear()
        self.virtual_size = Size(span(self._widths) + 1, len(self.table.rows) + 1)
        self.refresh()

    def _place(self, cursor: int) -> None:
        before, self.cursor = self.cursor, clamp(cursor, 0, max(0, len(self.table.rows) - 1))
        if self.cursor != before:
            self.refresh_lines(before + 1)
            self.refresh_lines(self.cursor + 1)
            # Two lines, since the header covers the first.
            spot = Region(self.scroll_offset.x, self.cursor, 1, 2)
            self.scroll_to_region(spot, animate=False, force=True, immediate=True)
