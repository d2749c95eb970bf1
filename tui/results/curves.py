"""Plots on two axes. Names stay out of Plotext, which reads escape sequences in them."""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

from textual.app import RenderResult
from textual.color import Color
from textual_plotext import PlotextPlot

from doxa.text import count
from doxa.verdict.parts import Row, grouped
from doxa.verdict.scoreboard import NAMES

COLOURS = (
    "text-primary",
    "text-accent",
    "text-success",
    "text-error",
    "text-secondary",
    "text-warning",
)
QUIET = "foreground-disabled"
TICKS = 5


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
