"""The report's charts. Each takes plain points, and gives SVG."""

from collections.abc import Iterable, Sequence
from math import dist
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from doxa.report.canvas import (
    WIDTH,
    Style,
    as_svg,
    legend,
    panels,
    percentages,
    short,
    styles,
    wrapped,
)

MAX_TOGETHER = 24
"""Lines of a figure that several arms share. Past it, each arm has its own."""
MAX_LINES = 80
"""Down the side of a figure."""
THE_MODEL = "the model"
"""The series where panels or rows already name the models. Alone, it needs no legend."""
MAX_LABELS = 6
"""Points that are named in a panel with a diagonal."""
MAX_WRITTEN_CELLS = 450
MAX_WRITTEN_COLUMNS = 22
"""Past these, numbers would not fit a matrix's cells, and it gets a colour bar."""


class Point(NamedTuple):
    panel: str
    series: str
    place: Any
    """A row's name among dots, and x on a curve."""
    value: float | None
    low: float | None = None
    high: float | None = None
    yardstick: bool = False
    floor: float | None = None
    """On a curve, drawn dotted in the same colour."""
    slot: int | None = None
    """Which colour and marker, for a series that looks the same in every figure."""
    label: str = ""
    """Its name, beside a diagonal."""
    place_low: float | None = None
    place_high: float | None = None


class Matrix(NamedTuple):
    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    values: Sequence[Sequence[float | None]]


@as_svg
def dots(
    points: Sequence[Point], axis: str = "", line: float | None = None, *, percent: bool = False
) -> Figure:
    """A row for each place, in panels side by side, which share their scale if `axis` names it.

    `line` marks the value that means no effect.
    """
    rows = {name: at for at, name in enumerate(_by(points, "place"))}
    looks, by_panel = _styles(points), _by(points, "panel")
    solid = [point for point in points if not point.yardstick or point.low is not None]
    # Series make way for each other only if two share a row.
    is_crowded = len({(point.panel, point.place) for point in solid}) < len(solid)
    own = list(_by(solid, "series")) if is_crowded else []
    across = 5 if len(by_panel) in (5, 9, 10) else 3 if len(by_panel) == 6 else 4
    across = min(across, len(by_panel))
    names = [wrapped(name, 66 - 7 * across) for name in rows]
    lines = max(name.count("\n") + 1 for name in names)
    pitch = max(min(0.12 + 0.07 * len(own), 0.6), 0.04 + 0.145 * lines)
    figure, grid = panels(len(by_panel), across, len(rows) * pitch + 0.7, sharex=bool(axis))
    for at, (axes, (title, found)) in enumerate(zip(grid, by_panel.items(), strict=True)):
        for name, series in _by(found, "series").items():
            shift = 0.7 * ((own.index(name) + 0.5) / len(own) - 0.5) if name in own else 0
            y = [rows[point.place] + shift for point in series]
            value, low, high = _arrays(series, "value", "low", "high")
            _segments(axes, (low, high), (y, y), color=looks[name]["color"])
            axes.plot(value, y, linestyle="none", zorder=3 - series[0].yardstick, **looks[name])
        _rule(axes, names, labelled=at % across == 0)
        if line is not None:
            axes.axvline(line, color="#555555", linewidth=0.8, zorder=1)
        axes.set(title=wrapped(title, 80 // across), xlabel=axis if len(grid) == 1 else "")
        axes.xaxis.set_major_locator(MaxNLocator(8 if across == 1 else 3, steps=[1, 2, 5, 10]))
        axes.tick_params(labelbottom=True)
        if percent:
            axes.xaxis.set_major_formatter(percentages())
    if axis and len(grid) > 1:
        figure.supxlabel(axis, size=9)
    if list(looks) != [THE_MODEL]:
        legend(figure, looks)
    return figure


@as_svg
def curves(
    points: Sequence[Point], x: str, y: str, *, apart: bool = False, same_unit: bool = True
) -> Figure:
    """Lines along a grid of counts. Panels that are `apart` each have their own series."""
    by_panel, looks = _by(points, "panel"), _styles(points)
    across = 2 if apart or len(by_panel) in (2, 4) else 3
    height = 3.2 if len(by_panel) <= 2 else 2.5 if across == 2 else 2.1
    figure, grid = panels(len(by_panel), across, height, sharey=same_unit)
    for at, (axes, (title, found)) in enumerate(zip(grid, by_panel.items(), strict=True)):
        looks = _styles(found) if apart else looks
        for name, series in _by(found, "series").items():
            _curve(axes, series, looks[name])
        counts = sorted({point.place for point in found})
        axes.set_xticks(counts[:: -(-len(counts) // 12)])
        axes.set(title=wrapped(title, 100 // across), xlabel=x, ylabel="" if at % across else y)
        axes.grid(axis="y")
        if apart:
            names = {short(name, 22): look for name, look in looks.items()}
            names = names if len(names) == len(looks) else looks
            legend(axes, names, loc="upper left", bbox_to_anchor=(0.98, 1), fontsize=8)
    if not apart:
        legend(figure, looks)
    return figure


@as_svg
def agreement(
    points: Sequence[Point], x: str, y: str, *, joined: bool = False, percent: bool = False
) -> Figure:
    """Points that would lie on the diagonal if the model were right. Panels share one scale."""
    by_panel, looks = _by(points, "panel"), _styles(points)
    across = min(len(by_panel), 2 if len(by_panel) == 4 else 3)
    named = max(sum(bool(point.label) for point in found) for found in by_panel.values())
    side = {1: 4.0, 2: 3.7, 3: 2.7}[across] + 0.135 * min(named, MAX_LABELS)
    figure, grid = panels(len(by_panel), across, side, width=WIDTH if across > 1 else 4.4)
    ends = np.array(_arrays(points, "place", "place_low", "place_high", "value", "low", "high"))
    least, most = np.nanmin(ends), np.nanmax(ends)
    margin = 0.09 * (most - least or 1)
    span = least - margin, most + margin
    for at, (axes, (title, found)) in enumerate(zip(grid, by_panel.items(), strict=True)):
        for name, series in _by(found, "series").items():
            place, value, low, high = _arrays(series, "place", "value", "low", "high")
            faint = {"color": looks[name]["color"], "alpha": 0.5 if len(found) < 30 else 0.25}
            _segments(axes, (place, place), (low, high), **faint)
            left, right = _arrays(series, "place_low", "place_high")
            _segments(axes, (left, right), (value, value), **faint)
            look = {"linestyle": "-"} if joined else {"linestyle": "none", "alpha": 0.8, "mew": 0}
            axes.plot(place, value, **looks[name] | look)
        axes.plot(span, span, color="#555555", linewidth=0.8, zorder=1)
        axes.set(xlim=span, ylim=span, xlabel=x, ylabel="" if at % across else y)
        axes.set_title(wrapped(title, 100 // max(across, 2)))
        ticks = MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]).tick_values(*span)
        ticks = [t for t in ticks if span[0] <= t <= span[1] and (not percent or -1e-9 < t < 1.001)]
        axes.set(xticks=ticks, yticks=ticks)
        for axis in (axes.xaxis, axes.yaxis) if percent else ():
            axis.set_major_formatter(percentages())
        _label(axes, found, MAX_LABELS, 42 if across == 3 else 64)
    if len(looks) > 1:
        legend(figure, looks)
    return figure


@as_svg
def heat(matrices: Sequence[Matrix], x: str, y: str, *, middle: bool = False) -> Figure:
    """Values from 0 to 1. With `middle`, 0.5 is white and the two sides differ in hue."""
    tall = max(len(matrix.rows) for matrix in matrices)
    wide = max(len(matrix.columns) for matrix in matrices)
    across = min(len(matrices), 3 if wide <= 3 and len(matrices) != 4 else 2 if wide <= 10 else 1)
    longest = max(len(short(name, 24)) for matrix in matrices for name in matrix.columns)
    height = tall * (0.3 if tall <= 22 else 0.14) + 0.8 + 0.045 * longest
    width = min(WIDTH, across * (2.6 + 0.6 * wide))
    figure, grid = panels(len(matrices), across, height, width=width)
    colours = colormaps["RdBu" if middle else "Blues"].resampled(20)
    for axes, matrix in zip(grid, matrices, strict=True):
        values = np.array(matrix.values, dtype=float)
        mesh = axes.pcolormesh(values, cmap=colours, vmin=0, vmax=1)
        size = 8 if max(values.shape) <= 22 else 6.5
        if values.size <= MAX_WRITTEN_CELLS and len(matrix.columns) <= MAX_WRITTEN_COLUMNS:
            _write_cells(axes, values, middle, size if wide * across <= 14 else 6.5)
        else:
            figure.colorbar(mesh, ax=axes, shrink=0.4, aspect=25)
        _label_cells(axes, matrix, size, crowded=longest * wide * across > 60)
        axes.set(xlabel=x, ylabel=y)
        axes.set_title(wrapped(matrix.title, 75 // max(across, 2)), loc="center")
    return figure


def _label(axes: Axes, points: Sequence[Point], most: int, width: int) -> None:
    """Numbers the points furthest from the diagonal. Their names go below, and hide no point."""
    misses = [(p.value - p.place, p) for p in points if p.label and p.value is not None]
    misses.sort(key=lambda miss: -abs(miss[0]))
    left, right = axes.get_xlim()
    near = 0.09 * (right - left)
    marks: list[tuple[tuple[float, float], list[int]]] = []
    for number, (miss, point) in enumerate(misses[:most], 1):
        at = point.place, point.place + miss
        axes.plot(*at, "o", color="black", mfc="none", mew=0.7, markersize=5.5)
        # Points that nearly coincide share a mark, as their numbers would overprint.
        numbers = next((own for other, own in marks if dist(at, other) < near), [])
        if not numbers:
            marks.append((at, numbers))
        numbers.append(number)
    for at, numbers in marks:
        is_above = at[1] >= at[0]
        look: Style = {"ha": "right", "va": "bottom"} if is_above else {"ha": "left", "va": "top"}
        offset = (-3, 2) if is_above else (3, -2)
        if is_above and at[0] < left + 2 * near:  # It would hang over the axis.
            look["ha"], offset = "center", (0, 4)
        text = ",".join(map(str, numbers))
        axes.annotate(text, at, offset, textcoords="offset points", size=8, **look)
    key = [f"{n}  {short(point.label, width)}" for n, (_, point) in enumerate(misses[:most], 1)]
    if key:
        below: Style = {"xycoords": "axes fraction", "textcoords": "offset points", "va": "top"}
        axes.annotate("\n".join(key), (0, 0), (0, -33), size=7.5, linespacing=1.3, **below)


def _curve(axes: Axes, series: Sequence[Point], look: Style) -> None:
    series = sorted(series, key=lambda point: point.place)
    x, value, low, high, floor = _arrays(series, "place", "value", "low", "high", "floor")
    axes.plot(x, value, linestyle="--" if series[0].yardstick else "-", markersize=3.5, **look)
    if np.isfinite(low).any():
        axes.fill_between(x, low, high, color=look["color"], alpha=0.14, linewidth=0)
    if np.isfinite(floor).any():
        axes.plot(x, floor, linestyle=":", color=look["color"])


def _rule(axes: Axes, names: Sequence[str], *, labelled: bool) -> None:
    """Stripes and plain text, as ticks take most of the time of a long chart."""
    across = axes.get_yaxis_transform()
    for row in range(0, len(names), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f3f3f3", linewidth=0, zorder=0)
    for row, name in enumerate(names if labelled else ()):
        axes.annotate(name, (0, row), (-4, 0), across, "offset points", ha="right", va="center")
    axes.set(ylim=(len(names) - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def _segments(axes: Axes, x: tuple[Any, Any], y: tuple[Any, Any], **look: Any) -> None:
    """All the intervals of a series as one broken line, which keeps the file small."""
    gaps = np.full(len(x[0]), np.nan)
    axes.plot(*(np.column_stack([*ends, gaps]).ravel() for ends in (x, y)), linewidth=1.1, **look)


def _write_cells(axes: Axes, values: Any, middle: bool, size: float) -> None:
    for (row, column), value in np.ndenumerate(values):
        if np.isfinite(value):
            dark = abs(value - 0.5) > 0.3 if middle else value > 0.6
            look: Style = {"ha": "center", "va": "center", "color": "white" if dark else "black"}
            axes.text(column + 0.5, row + 0.5, f"{value:.2f}", size=size, in_layout=False, **look)


def _label_cells(axes: Axes, matrix: Matrix, size: float, *, crowded: bool) -> None:
    slant: Style = {"rotation": 90 if size < 8 else 40, "ha": "right", "rotation_mode": "anchor"}
    for axis, names, look in (
        (axes.xaxis, matrix.columns, slant | {"va": "center"} if crowded else {}),
        (axes.yaxis, matrix.rows, {}),
    ):
        labels = [short(name, 24 if axis is axes.xaxis or matrix.title else 36) for name in names]
        axis.set_ticks(np.arange(len(names)) + 0.5, labels, minor=False, size=size, **look)
    axes.invert_yaxis()
    axes.tick_params(length=0, pad=5)
    axes.spines[:].set_visible(False)


def _styles(points: Iterable[Point]) -> dict[str, Style]:
    return styles({point.series: (point.yardstick, point.slot) for point in points})


def _by(points: Iterable[Point], field: str) -> dict[str, list[Point]]:
    groups: dict[str, list[Point]] = {}
    for point in points:
        groups.setdefault(getattr(point, field), []).append(point)
    return groups


def _arrays(points: Sequence[Point], *fields: str) -> list[Any]:
    """None becomes NaN, which is not drawn."""
    return [np.array([getattr(point, field) for point in points], dtype=float) for field in fields]
