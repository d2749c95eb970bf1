"""A figure under each variant, in rising order, above a chart of the levels that make each."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from doxa.report.canvas import COLOURS, WIDTH, as_svg, percentages, short, wrapped

PANEL_HEIGHT, LEVEL_HEIGHT = 1.55, 0.155
"""Inches."""
MAX_NUMBERED = 30
"""Variants whose numbers fit below the chart."""

Estimate = tuple[float | None, float | None, float | None]
"""With the ends of its interval."""


class Curve(NamedTuple):
    title: str
    variants: Mapping[int, Estimate]
    overall: Estimate
    percent: bool = False
    yardstick: tuple[str, float] | None = None


@as_svg
def specification_curve(curves: Sequence[Curve], levels: Mapping[int, Mapping[str, str]]) -> Figure:
    """The first curve sets the order. `levels` has each variant's, by factor."""
    order = sorted(curves[0].variants, key=lambda number: curves[0].variants[number][0] or 0)
    rows = list(dict.fromkeys(pair for number in levels for pair in levels[number].items()))
    factors = list(dict.fromkeys(factor for factor, _ in rows))
    rows.sort(key=lambda row: factors.index(row[0]))
    heights = [*[PANEL_HEIGHT] * len(curves), LEVEL_HEIGHT * len(rows) + 0.1]
    figure = Figure((WIDTH, sum(heights) + 0.7))
    *panels, chart = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    for axes, curve in zip(panels, curves, strict=True):
        _curve(axes, curve, order)
    for at, (factor, level) in enumerate(rows):
        if factors.index(factor) % 2 == 0:
            chart.axhspan(at - 0.5, at + 0.5, color="#f3f3f3", linewidth=0, zorder=0)
        places = [x for x, number in enumerate(order) if levels[number].get(factor) == level]
        chart.plot(places, [at] * len(places), "s", color="#333333", markersize=4)
    names = [f"{short(factor, 28)}: {short(level, 16)}" for factor, level in rows]
    chart.set_yticks(range(len(rows)), names, size=8)
    numbered = order if len(order) <= MAX_NUMBERED else []
    chart.set_xticks(range(len(numbered)), map(str, numbered))
    chart.set(ylim=(len(rows) - 0.5, -0.5), xlim=(-0.6, len(order) - 0.4), xlabel="variant")
    chart.tick_params(length=0)
    return figure


def _curve(axes: Axes, curve: Curve, order: Sequence[int]) -> None:
    found = [curve.variants.get(number, (None, None, None)) for number in order]
    value, low, high = np.array(found, dtype=float).T
    mean, least, most = curve.overall
    if least is not None and most is not None:
        axes.axhspan(least, most, color=COLOURS[0], alpha=0.12, linewidth=0)
    if mean is not None:
        axes.axhline(mean, color=COLOURS[0], linewidth=0.8)
    if curve.yardstick:
        name, level = curve.yardstick
        axes.axhline(level, color="#333333", linewidth=0.9, linestyle="--")
        beside = axes.get_yaxis_transform()
        axes.annotate(name, (1, level), (4, 0), beside, "offset points", va="center", size=8)
    axes.vlines(range(len(order)), low, high, color=COLOURS[0], linewidth=1.1)
    axes.plot(value, "o", color=COLOURS[0])
    axes.set_title(wrapped(curve.title, 90))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if curve.percent:
        axes.yaxis.set_major_formatter(percentages())
    axes.tick_params(axis="x", length=0)
    axes.grid(axis="y")
