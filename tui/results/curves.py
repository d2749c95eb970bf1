"""Plots on two axes. Names stay out of Plotext, which reads escape sequences in them."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

from textual.app import RenderResult
from textual.color import Color
from textual_plotext import PlotextPlot

from doxa.studies.tasks.ratings.verdict import GRIDS
from doxa.text import count
from doxa.verdict.parts import Row, grouped, is_baseline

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
    """One subgroup's error along one grid, with a curve for each count on the other."""
    along, across = "known", "examples"
    if len(grouped(rows, along)) == 1 < len(grouped(rows, across)):
        along, across = across, along
    ticks = sorted({row[along] for row in rows})
    name = {"known": "known ratings", "examples": "examples"}[along]
    return Chart(name, "error", list(_fidelity_series(rows, along, across)), ticks)


def _fidelity_series(rows: list[Row], along: str, across: str) -> Iterator[Series]:
    def curve(found: list[Row], column: str) -> list[tuple[float, float]]:
        return sorted({r[along]: r[column] for r in found if r[column] is not None}.items())

    own = [row for row in rows if not is_baseline(row)]
    for ((shown,), found), colour in zip(grouped(own, across).items(), cycle(COLOURS)):
        yield Series(count(shown, GRIDS[across]), colour, curve(found, "error"))
    if rival := [row for row in rows if is_baseline(row)]:
        yield Series(rival[0]["model"], "foreground", curve(rival, "error"))
    if floor := curve(own, "noise_floor"):
        yield Series("noise floor", QUIET, floor)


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
