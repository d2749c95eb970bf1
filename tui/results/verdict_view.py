"""The verdict that `doxa run` prints, as it stands so far."""

from collections.abc import Iterator, Sequence

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from doxa.tui.widgets.sheet import GAP, Column, Sheet, packed, span
from doxa.tui.widgets.styled import ACCENT, CAUTION, MUTED, joined, line, text
from doxa.verdict import Table, Verdict


class VerdictView(VerticalScroll):
    BORDER_TITLE = "Verdict"
    _verdict: Verdict | None = None
    _note = ""
    _width = 80

    def compose(self) -> ComposeResult:
        yield Static()

    def show(self, verdict: Verdict | None, note: str = "") -> None:
        self._verdict, self._note = verdict, note
        blocks = [text(note, MUTED)]
        if verdict:
            blocks += [_table(table, self._width - 1) for table in verdict.tables]
            blocks += _prose(verdict)
        self.query_one(Static).update(joined("\n\n", *blocks))

    def on_resize(self) -> None:
        if self.size.width not in (0, self._width):
            self._width = self.size.width
            self.show(self._verdict, self._note)


def _table(table: Table, width: int) -> Content:
    """Figures that find no room go on below, beside the same names."""
    columns = [Column(name, place >= table.labels) for place, name in enumerate(table.columns)]
    rows = (
        [line(cell, MUTED if row[0].startswith("baseline:") else "") for cell in row]
        for row in table.rows
    )
    sheet, blocks = Sheet(columns, rows), []
    names, figures = sheet.natural[: table.labels], sheet.natural[table.labels :]
    for places in packed(figures, width - span(names) - GAP):
        blocks.append(sheet.block([*names, *(w * (n in places) for n, w in enumerate(figures))]))
    return joined("\n", line(table.title, f"bold {ACCENT}"), *blocks)


def _prose(verdict: Verdict) -> Iterator[Content]:
    yield _section("Findings", verdict.findings, ACCENT)
    yield _section("Take care", verdict.cautions, CAUTION)
    if verdict.tables:
        yield text(verdict.legend, MUTED)


def _section(title: str, sentences: Sequence[str], tone: str) -> Content:
    points = [text("• ", tone) + text(sentence) for sentence in sentences]
    return joined("\n", text(title, f"bold {tone}"), *points) if points else Content()
