"""The figures as text: the verdict so far, how fresh it is, and the table of subgroups."""

from collections.abc import Collection, Sequence

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from doxa.text import duration, figure, interval, stretch
from doxa.tui.results.figures import Figures, Freshness
from doxa.tui.widgets.styled import (
    ACCENT,
    BAD,
    CAUTION,
    MUTED,
    joined,
    line,
    subgroup_name,
    text,
    word,
)
from doxa.tui.widgets.text_table import GAP, TextColumn, TextTable, packed, span
from doxa.verdict import Table, Verdict
from doxa.verdict.parts import Row
from doxa.verdict.scoreboard import NAMES

LEGEND = "▲ fails more than overall, * too few to judge"


class VerdictView(VerticalScroll):
    BORDER_TITLE = "Verdict"
    _verdict: Verdict | None = None
    _note = ""
    _baselines: Collection[str] = ()
    _width = 80

    def compose(self) -> ComposeResult:
        yield Static()

    def show(self, verdict: Verdict | None, note: str, baselines: Collection[str] = ()) -> None:
        self._verdict, self._note, self._baselines = verdict, note, baselines
        blocks = [text(note, MUTED)]
        if verdict:
            blocks += [_table(table, self._width - 1, baselines) for table in verdict.tables]
            blocks.append(_section("Findings", verdict.findings, ACCENT))
            blocks.append(_section("Take care", verdict.cautions, CAUTION))
            if verdict.tables:
                blocks.append(text(verdict.legend, MUTED))
        self.query_one(Static).update(joined("\n\n", *blocks))

    def on_resize(self) -> None:
        if self.size.width not in (0, self._width):
            self._width = self.size.width
            self.show(self._verdict, self._note, self._baselines)


def _table(table: Table, width: int, baselines: Collection[str]) -> Content:
    """Figures that find no room go on below, beside the same names."""
    columns = [TextColumn(name, place >= table.labels) for place, name in enumerate(table.columns)]
    rows = (
        [line(cell, MUTED if row[0] in baselines else "") for cell in row] for row in table.rows
    )
    laid, blocks = TextTable(columns, rows), []
    names, figures = laid.natural[: table.labels], laid.natural[table.labels :]
    for places in packed(figures, width - span(names) - GAP):
        blocks.append(laid.block([*names, *(w * (n in places) for n, w in enumerate(figures))]))
    return joined("\n", line(table.title, f"bold {ACCENT}"), *blocks)


def _section(title: str, sentences: Sequence[str], tone: str) -> Content:
    points = [text("• ", tone) + text(sentence) for sentence in sentences]
    return joined("\n", text(title, f"bold {tone}"), *points) if points else Content()


def freshness_line(freshness: Freshness, now: float) -> Content:
    """Empty for final figures."""
    parts = []
    if freshness.provisional and freshness.most != 0:
        parts.append("provisional")
        if freshness.most:
            extent = stretch(f"{freshness.fewest:,}", f"{freshness.most:,}")
            parts.append(f"from {extent} of {freshness.units:,} units")
        if freshness.settled_at is not None:
            parts.append(f"as of {duration(max(0, now - freshness.settled_at))} ago")
    warning = line("▲ updating failed", BAD) if freshness.stuck else None
    return joined("  ", line(", ".join(parts), CAUTION), warning)


def subgroup_table(figures: Figures) -> TextTable:
    columns = [
        TextColumn("subgroup", elastic=True),
        TextColumn("n", right=True),
        TextColumn(f"{NAMES[figures.case.metric]} [95%]", right=True),
    ]
    rival = next((row["rival"] for row in figures.subgroups if row["rival"]), None)
    if rival:
        columns += [TextColumn(rival, right=True), TextColumn("model is", spare=True)]
    return TextTable(columns, (_row(row)[: len(columns)] for row in figures.subgroups))


def _row(row: Row) -> list[Content]:
    tone = MUTED if row["small"] else "bold" if row["group_by"] == "all" else ""
    mark = line("▲", BAD) if row["flagged"] else line("*" if row["small"] else "", MUTED)
    return [
        joined(" ", mark, line(subgroup_name(row["group_by"], row["group_value"]), tone)),
        line(f"{row['n']:,}", tone),
        line(interval(row["value"], row["low"], row["high"]), tone),
        line(figure(row["other_value"]), MUTED),
        word(None if row["small"] else row["outcome"]),
    ]
