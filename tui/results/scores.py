"""The figures as text: the verdict so far, how fresh it is, and the table of subgroups."""

from collections.abc import Collection, Iterator, Sequence
from itertools import compress

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from doxa.text import duration, figure, interval, stretch
from doxa.tui.results.figures import Figures, Freshness
from doxa.tui.results.plots import MAX_LABEL
from doxa.tui.widgets.styled import (
    ACCENT,
    BAD,
    CAUTION,
    GOOD,
    MUTED,
    hanging,
    joined,
    line,
    text,
    word,
)
from doxa.tui.widgets.text_table import GAP, TextColumn, TextTable, packed, span
from doxa.verdict import Card, Table, Verdict
from doxa.verdict.parts import Row
from doxa.verdict.scoreboard import NAMES

LEGEND = "▲ fails more than overall, * too few to judge"
MISS = "largest miss"
GRADES = {"good": f"bold {GOOD}", "bad": f"bold {BAD}", "plain": MUTED}
"""By the tone of a card's line."""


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
        parts = _parts(verdict, self._width - 1, baselines) if verdict else ()
        self.query_one(Static).update(joined("\n\n", text(note, MUTED), *parts))

    def on_resize(self) -> None:
        if self.size.width not in (0, self._width):
            self._width = self.size.width
            self.show(self._verdict, self._note, self._baselines)


def _parts(verdict: Verdict, width: int, baselines: Collection[str]) -> Iterator[Content]:
    # Many cards would push the ranking out of sight, so those that `doxa run` omits come later.
    opening = len(verdict.brief().cards)
    yield from (_card(card, width) for card in verdict.cards[:opening])
    if verdict.ranking:
        yield _table(verdict.ranking, width, baselines)
        yield text(verdict.ranking_legend, MUTED)
    yield _section("Take care", verdict.cautions, CAUTION, width)
    yield _section("Notes", verdict.notes, ACCENT, width)
    yield from (_card(card, width) for card in verdict.cards[opening:])
    yield from (_table(table, width, baselines) for table in verdict.tables)
    if verdict.tables:
        yield text(verdict.legend, MUTED)


def _card(card: Card, width: int) -> Content:
    cells = [[line(own.aspect), line(own.grade, GRADES[own.tone])] for own in card.lines]
    leads = TextTable([TextColumn(""), TextColumn("")], cells)
    # An aspect's name may be a question's, which must leave room for what is said of it.
    widths = [min(natural, width // 4) for natural in leads.natural]
    lines = (
        hanging(leads.lay(lead, widths).pad_right(GAP), text(own.text), width)
        for lead, own in zip(cells, card.lines, strict=True)
    )
    return joined("\n", text(card.headline, "bold"), *lines)


def _table(table: Table, width: int, baselines: Collection[str]) -> Content:
    """Figures that find no room go on below, beside the same names."""
    columns = [TextColumn(name, place >= table.labels) for place, name in enumerate(table.columns)]
    rows = (
        [line(cell, MUTED if row[0] in baselines else "") for cell in row] for row in table.rows
    )
    laid, title = TextTable(columns, rows), line(table.title, f"bold {ACCENT}")
    if sum(laid.natural) + len(columns) - 1 <= width < span(laid.natural):
        return joined("\n", title, laid.block(gap=1))  # tight reads better than split
    names, figures = laid.natural[: table.labels], laid.natural[table.labels :]
    blocks = (
        laid.block([*names, *(w * (n in places) for n, w in enumerate(figures))])
        for places in packed(figures, width - span(names) - GAP)
    )
    return joined("\n", title, *blocks)


def _section(title: str, sentences: Sequence[str], tone: str, width: int) -> Content:
    points = [hanging(text("• ", tone), text(sentence), width) for sentence in sentences]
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
    rival = next((row["rival"] for row in figures.subgroups if row["rival"]), None)
    has_misses = any("miss" in row for row in figures.subgroups)
    columns = [
        TextColumn("subgroup", elastic=True, least=MAX_LABEL),
        TextColumn("n", right=True),
        TextColumn(MISS, elastic=True, least=len(MISS)),
        TextColumn(NAMES[figures.case.metric], right=True),
        TextColumn("[95%]", spare=True),
        TextColumn(rival or "", right=True, spare=True),
        TextColumn("model is", spare=True),
    ]
    shown = [True, True, has_misses, True, True, bool(rival), bool(rival)]
    rows = (compress(_row(row), shown) for row in figures.subgroups)
    return TextTable(list(compress(columns, shown)), map(list, rows))


def _row(row: Row) -> list[Content]:
    tone = MUTED if row["small"] else "bold" if row["group_by"] == "all" else ""
    mark = line("▲", BAD) if row["flagged"] else line("*" if row["small"] else "", MUTED)
    value, _, ends = interval(row["value"], row["low"], row["high"]).partition(" ")
    return [
        joined(" ", mark, line(row["name"], tone)),
        line(f"{row['n']:,}", tone),
        line(_miss(row.get("miss")), BAD if row["flagged"] else tone),
        line(value, tone),
        line(ends, tone),
        line(figure(row["other_value"]), MUTED),
        word(None if row["small"] else row["outcome"]),
    ]


def _miss(row: Row | None) -> str:
    """Such as "+25 Clinton", in points, or for a mean "-3.200". The name may be cut short."""
    if row is None or row["difference"] is None:
        return ""
    if row["position"] == 0:
        return ("+" if row["difference"] > 0 else "") + figure(row["difference"])
    return f"{100 * row['difference']:+z3.0f} {row['option']}"
