"""The verdict that `doxa run` prints, as it stands so far."""

from collections.abc import Iterator, Sequence

from textual.app import ComposeResult
from textual.containers import ScrollableContainer
from textual.content import Content
from textual.widgets import Static

from doxa.tui.marks import ACCENT, CAUTION, MUTED, joined, line, text
from doxa.tui.sheet import Column, Sheet
from doxa.verdict import Table, Verdict


class VerdictView(ScrollableContainer):
    BORDER_TITLE = "Verdict"

    def compose(self) -> ComposeResult:
        yield Static(id="scoreboard")
        yield Static(id="findings")

    def show(self, verdict: Verdict | None, note: str = "") -> None:
        tables = joined("\n\n", *map(_table, verdict.tables if verdict else ()))
        self.query_one("#scoreboard", Static).update(tables)
        self.query_one("#scoreboard").display = bool(tables)
        prose = joined("\n\n", text(note, MUTED), *(_prose(verdict) if verdict else ()))
        self.query_one("#findings", Static).update(prose)


def _table(table: Table) -> Content:
    columns = [Column(name, place >= table.labels) for place, name in enumerate(table.columns)]
    rows = (
        [line(cell, MUTED if row[0].startswith("baseline:") else "") for cell in row]
        for row in table.rows
    )
    return joined("\n", line(table.title, f"bold {ACCENT}"), Sheet(columns, rows).block())


def _prose(verdict: Verdict) -> Iterator[Content]:
    yield _section("Findings", verdict.findings, ACCENT)
    yield _section("Take care", verdict.cautions, CAUTION)
    if verdict.tables:
        yield text(verdict.legend, MUTED)


def _section(title: str, sentences: Sequence[str], tone: str) -> Content:
    points = [text("• ", tone) + text(sentence) for sentence in sentences]
    return joined("\n", text(title, f"bold {tone}"), *points) if points else Content()
