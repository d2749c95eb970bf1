"""Figures that plot the model's values against people's. On the diagonal, they agree."""

from collections.abc import Callable
from math import ceil

from doxa.report import charts
from doxa.report.blocks import Blocks, Figure, first, left_out, titled
from doxa.report.charts import Point
from doxa.report.report_data import SERIES, ReportData
from doxa.verdict.parts import Row, grouped

MAX_DIAGONALS = 6
MIN_POINTS = 2
"""One is read more easily in the table."""
MAX_POINTS = 1000
"""In one panel."""


def beside_people(
    report: ReportData,
    view: str,
    rows: list[Row],
    label: Callable[[Row], str],
    *,
    title: str,
    note: str,
    axes: tuple[str, str],
    percent: bool = False,
) -> Blocks:
    """Each row's `predicted` against its `truth`, in a panel for each of the best models."""
    cases = report.best_first(rows)
    drawn = first(cases, MAX_DIAGONALS)
    if len(set(map(label, drawn))) < MIN_POINTS:
        return
    name = report.namer(drawn, "model", "setup")
    points = [
        Point(name(row), "", row["truth"], row["predicted"], label=label(row))
        for own in grouped(drawn, "model", "setup").values()
        for row in thinned(own)
    ]
    svg = charts.agreement(points, *axes, percent=percent)
    yield Figure(titled(title, report.shared(drawn, *SERIES)), note, svg)
    yield from left_out(len(cases) - MAX_DIAGONALS, "panel", view)


def thinned(rows: list[Row]) -> list[Row]:
    """The furthest off, to be named, and an even selection of the rest. The furthest alone would
    leave the diagonal bare, as if the model were never right."""
    rows = sorted(rows, key=lambda row: -abs(row["predicted"] - row["truth"]))
    named, rest = rows[: charts.MAX_LABELS], rows[charts.MAX_LABELS :]
    return named + rest[:: ceil(len(rows) / MAX_POINTS)]
