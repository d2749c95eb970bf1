"""Plots with a row for each option: the shares, and the confusion matrix."""

from collections.abc import Iterator

from rich.bar import Bar
from rich.color import Color as RichColor
from rich.table import Column, Table
from rich.text import Text
from textual.color import Color

from doxa.tui.marks import line
from doxa.verdict.parts import Row, grouped

MAX_LABEL = 24
UNUSABLE = "unusable"
DEEPEST = 0.75
"""How far a full cell goes towards its colour, such that its figure can still be read."""


def shares_table(rows: list[Row], colours: dict[str, str], *, spaced: bool) -> Table:
    table = Table.grid(_labels(), Column(ratio=1), Column(justify="right"), Column(), expand=True)
    table.padding = (0, 1)
    most = max(row[side] or 0 for row in rows for side in ("truth", "predicted")) or 1
    ground = _rich(colours["surface"])
    for place, row in enumerate(rows):
        if place and spaced:
            table.add_row()
        notes = _plain(_range(row), "dim"), _plain(f"{row['difference'] or 0:+.0%}", "dim")
        sides = (("truth", "text-primary"), ("predicted", "text-accent"))
        for label, (side, colour), note in zip((row["option"], ""), sides, notes, strict=True):
            bar = Bar(most, 0, row[side] or 0, color=_rich(colours[colour]), bgcolor=ground)
            table.add_row(_plain(label), bar, f"{row[side] or 0:.0%}", note)
    return table


def confusion_table(rows: list[Row], colours: dict[str, str], width: int) -> Table:
    """Rows are the truth. Where the options' names would not fit above, numbers stand in."""
    options = rows[0]["options"]
    answers = [*options, *([None] if any(row["answer"] is None for row in rows) else [])]
    room = (width - min(MAX_LABEL, max(map(len, options)) + 4) - 8) // len(answers)
    numbered = room < min(8, max(map(len, options)) + 1)
    table = Table(_labels(), box=None, padding=0, header_style="none")
    for place, answer in enumerate(answers, 1):
        name = UNUSABLE if answer is None else place if numbered else answer
        table.add_column(_plain(name), justify="center", width=min(max(room, 4), 16), no_wrap=True)
    table.add_column("n", justify="right", width=7)
    by_truth = grouped(rows, "truth")
    for place, truth in enumerate(options, 1):
        found = by_truth.get((truth,), [])
        label = _plain(f"{place} {truth} " if numbered else f"{truth} ")
        cells = _cells(found, truth, answers, colours, table.columns[1].width or 0)
        table.add_row(label, *cells, _plain(f"{sum(row['answers'] for row in found):,}", "dim"))
    return table


def _cells(
    found: list[Row], truth: str, answers: list[str | None], colours: dict[str, str], width: int
) -> Iterator[Text]:
    for answer in answers:
        share = sum(row["share"] or 0 for row in found if row["answer"] == answer)
        full = Color.parse(colours["success" if answer == truth else "error"])
        shade = Color.parse(colours["surface"]).blend(full, share * DEEPEST)
        shown = f"{share:.0%}" if share else "·"
        # No-break spaces, since Rich drops others, with their colour, when it centres a cell.
        yield Text(
            shown.center(width, "\xa0"), f"{shade.get_contrast_text(1).hex6} on {shade.hex6}"
        )


def _labels() -> Column:
    return Column(max_width=MAX_LABEL, no_wrap=True, overflow="ellipsis")


def _range(row: Row) -> str:
    if row["truth_low"] is None:
        return ""
    return f"[{row['truth_low']:.0%}, {row['truth_high']:.0%}]"


def _plain(value: object, style: str = "") -> Text:
    return Text(line(value).plain, style)


def _rich(colour: str) -> RichColor:
    return Color.parse(colour).rich_color
