"""The plots: the shares and the confusion matrix, with a row for each option, and the curves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple

from rich.align import Align
from rich.cells import cell_len
from rich.color import Color as RichColor
from rich.console import Console, ConsoleOptions
from rich.padding import Padding
from rich.style import Style
from rich.table import Column, Table
from rich.text import Text
from textual.app import RenderResult
from textual.color import Color
from textual.geometry import Size, clamp
from textual_plotext import PlotextPlot

from doxa.text import count
from doxa.tui.widgets.styled import line
from doxa.verdict.parts import Row, grouped
from doxa.verdict.scoreboard import NAMES

MAX_LABEL = 24
UNUSABLE = "unusable"
DEEPEST = 0.75
"""How far a full cell goes towards its colour, such that its figure can still be read."""
COLOURS = [f"text-{n}" for n in ("primary", "accent", "success", "error", "secondary", "warning")]
QUIET = "foreground-disabled"
TICKS = 5
SIDES = {"truth": "text-primary", "predicted": "text-accent"}
"""The columns of `distributions` for people and for the model, with their colours."""
SURE, UP_TO_ESTIMATE, PAST_ESTIMATE = "█", "▓", "░"


@dataclass(frozen=True)
class IntervalBar:
    """A bar whose end is shaded over its interval. The three are shares of the width."""

    low: float
    value: float
    high: float
    colour: RichColor

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        low, value, high = (round(options.max_width * x) for x in (self.low, self.value, self.high))
        bar = SURE * low + UP_TO_ESTIMATE * (value - low) + PAST_ESTIMATE * (high - value)
        yield Text(bar, Style(color=self.colour), no_wrap=True)


def shares_table(rows: list[Row], colours: dict[str, str], *, spaced: bool) -> Table:
    figures = (Column(justify="right", no_wrap=True) for _ in range(3))
    table = Table.grid(_labels(), Column(ratio=1), *figures, expand=True, padding=(0, 1))
    most = max(_ends(row, side)[-1] for row in rows for side in SIDES) or 1
    for place, row in enumerate(rows):
        if place and spaced:
            table.add_row()
        labels, notes = (row["option"], ""), ("", f"{100 * (row['difference'] or 0):+z.0f} points")
        for (side, colour), label, note in zip(SIDES.items(), labels, notes, strict=True):
            low, value, high = _ends(row, side)
            bar = IntervalBar(low / most, value / most, high / most, _rich(colours[colour]))
            ends = "" if row[f"{side}_low"] is None else f"[{low:z.0%}, {high:.0%}]"
            table.add_row(_plain(label), bar, f"{value:.0%}", _plain(ends, "dim"), _plain(note))
    return table


def _ends(row: Row, side: str) -> tuple[float, float, float]:
    """A share between the ends of its interval, or thrice if it has none."""
    value, low, high = row[side] or 0, row[f"{side}_low"], row[f"{side}_high"]
    return (value, value, value) if low is None or high is None else (low, value, high)


def confusion_table(rows: list[Row], colours: dict[str, str], size: Size) -> Table:
    """Rows are the truth. Where the options' names would not fit above, numbers stand in."""
    options = rows[0]["options"]
    names = dict(zip(options, rows[0]["names"], strict=True))
    answers = [*options, *([None] if any(row["answer"] is None for row in rows) else [])]
    longest = max(map(cell_len, names.values()))
    width = clamp((size.width - min(MAX_LABEL, longest + 4) - 8) // len(answers), 4, 16)
    numbered, margin = width < min(8, longest + 1), int(3 * len(options) + 3 <= size.height)
    table = Table(_labels(), box=None, padding=0, header_style="none")
    for place, answer in enumerate(answers, 1):
        name = _plain(UNUSABLE if answer is None else place if numbered else names[answer])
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
        label = _plain(f"{place} {names[truth]}" if numbered else names[truth])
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


def _plain(value: object, style: str = "") -> Text:
    return Text(line(value).plain, style)


def _rich(colour: str) -> RichColor:
    return Color.parse(colour).rich_color


class Series(NamedTuple):
    name: str
    colour: str
    """A variable of the theme."""
    points: Sequence[tuple[float, float]]
    marker: str = ""
    """For points that stand alone. Without one, they are joined in a line."""

    @property
    def sign(self) -> str:
        return self.marker or ("━" if len(self.points) > 1 else "●")


class Chart(NamedTuple):
    x: str
    y: str
    series: Sequence[Series]
    ticks: Sequence[int] = ()


class Curves(PlotextPlot):
    """Names stay out of Plotext, which reads escape sequences in them."""

    chart: Chart | None = None

    def show(self, chart: Chart) -> None:
        if chart != self.chart:
            self.chart = chart
            self.refresh()

    def render(self) -> RenderResult:
        plot = self.plt
        plot.clear_figure()
        if self.chart is None or min(self.size) < 4:
            return ""
        ground = Color.parse(self.app.theme_variables["surface"])
        for series in reversed(self.chart.series):  # the first is drawn on top
            x, y = zip(*series.points, strict=True)
            colour = (ground + Color.parse(self.app.theme_variables[series.colour])).rgb
            if series.sign == "━":
                plot.plot(x, y, marker="braille", color=colour)
            else:
                plot.scatter(x, y, marker=series.sign, color=colour)
        if self.chart.ticks:
            plot.xticks(list(self.chart.ticks), [str(tick) for tick in self.chart.ticks])
        plot.yfrequency(TICKS)
        plot.xlabel(self.chart.x)
        return super().render()


def fidelity_chart(rows: list[Row]) -> Chart:
    """One subgroup's headline along the first count that varies, and a curve for each other."""
    rows = sorted(rows, key=lambda row: [level.rank for level in row["counts"]])
    varies = [len(set(levels)) > 1 for levels in zip(*(r["counts"] for r in rows), strict=True)]
    along = varies.index(max(varies))

    def point(row: Row) -> Row:
        others = [count(int(c.level), c.counts) for n, c in enumerate(row["counts"]) if n != along]
        return row | {"x": int(row["counts"][along].level), "name": ", ".join(others)}

    def curve(found: list[Row], column: str) -> list[tuple[float, float]]:
        return sorted({r["x"]: r[column] for r in found if r[column] is not None}.items())

    points = [point(row) for row in rows]
    own = [row for row in points if not row["is_baseline"]]
    series = [
        Series(name or found[0]["model"], colour, curve(found, "headline"))
        for ((name,), found), colour in zip(grouped(own, "name").items(), cycle(COLOURS))
    ]
    if rival := [row for row in points if row["is_baseline"]]:
        series.append(Series(rival[0]["model"], "foreground", curve(rival, "headline")))
    if floor := curve(own, "noise_floor"):
        series.append(Series("noise floor", QUIET, floor))
    metric, noun = rows[0]["metric"], rows[0]["counts"][along].counts
    y = "error" if metric == "mae" else NAMES[metric]
    return Chart(f"{noun}s", y, series, sorted({row["x"] for row in points}))


def means_chart(rows: list[Row], chosen: list[Row]) -> Chart:
    """Each subgroup's mean, by the model against by its people."""

    def points(found: list[Row]) -> list[tuple[float, float]]:
        return [(row["truth"], row["predicted"]) for row in found]

    means = [mean for point in points(rows) for mean in point]
    diagonal = [(end, end) for end in (min(means), max(means))]
    series = [
        Series("chosen", COLOURS[1], points(chosen), "◆"),
        Series("subgroups", COLOURS[0], points(rows), "●"),
        Series("a perfect model", QUIET, diagonal),
    ]
    return Chart("people's mean", "the model's mean", series)
