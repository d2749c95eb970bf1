"""Plots with a row for each option: the shares, and the confusion matrix."""

from rich.align import Align
from rich.bar import Bar
from rich.cells import cell_len
from rich.color import Color as RichColor
from rich.padding import Padding
from rich.style import Style
from rich.table import Column, Table
from rich.text import Text
from textual.color import Color
from textual.geometry import Size, clamp

from doxa.tui.widgets.styled import line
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
        notes = (
            _plain(_range(row), "dim"),
            _plain(f"{100 * (row['difference'] or 0):+.0f} points", "dim"),
        )
        sides = (("truth", "text-primary"), ("predicted", "text-accent"))
        for label, (side, colour), note in zip((row["option"], ""), sides, notes, strict=True):
            bar = Bar(most, 0, row[side] or 0, color=_rich(colours[colour]), bgcolor=ground)
            table.add_row(_plain(label), bar, f"{row[side] or 0:.0%}", note)
    return table


def confusion_table(rows: list[Row], colours: dict[str, str], size: Size) -> Table:
    """Rows are the truth. Where the options' names would not fit above, numbers stand in."""
    options = rows[0]["options"]
    answers = [*options, *([None] if any(row["answer"] is None for row in rows) else [])]
    longest = max(map(cell_len, options))
    width = clamp((size.width - min(MAX_LABEL, longest + 4) - 8) // len(answers), 4, 16)
    numbered, margin = width < min(8, longest + 1), int(3 * len(options) + 3 <= size.height)
    table = Table(_labels(), box=None, padding=0, header_style="none")
    for place, answer in enumerate(answers, 1):
        name = _plain(UNUSABLE if answer is None else place if numbered else answer)
        name.truncate(width - 1, overflow="ellipsis")
        table.add_column(Align.center(name), width=width, no_wrap=True)
    table.add_column("n", justify="right", width=7)
    by_truth = grouped(rows, "truth")
    for place, truth in enumerate(options, 1):
        found = by_truth.get((truth,), [])
        shares = (sum(r["share"] or 0 for r in found if r["answer"] == a) for a in answers)
        cells = [
            _cell(share, colours, margin, right=answer == truth)
            for answer, share in zip(answers, shares, strict=True)
        ]
        label = _plain(f"{place} {truth}" if numbered else truth)
        total = _plain(f"{sum(row['answers'] for row in found):,}", "dim")
        table.add_row(Padding(label, (margin, 1, 0, 0)), *cells, Padding(total, (margin, 0, 0, 0)))
    return table


def _cell(share: float, colours: dict[str, str], margin: int, *, right: bool) -> Padding:
    full = Color.parse(colours["success" if right else "error"])
    shade = Color.parse(colours["surface"]).blend(full, share * DEEPEST)
    style = Style(color=shade.get_contrast_text(1).rich_color, bgcolor=shade.rich_color)
    return Padding(Align.center(f"{share:.0%}" if share else "·"), (margin, 0), style=style)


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
