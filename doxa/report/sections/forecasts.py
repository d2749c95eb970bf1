"""Forecasts of new questions. No figure here has a sample size, which would suggest a poll."""

from collections.abc import Iterator
from functools import partial

from doxa.report import charts
from doxa.report.blocks import Blocks, Figure, left_out, table, titled
from doxa.report.charts import Point
from doxa.report.report_data import CASE, SERIES, ReportData
from doxa.verdict.effects import NOT_VALIDATED
from doxa.verdict.forecasts import FEWEST_QUESTIONS, has_forecasts, ranged
from doxa.verdict.parts import Row, grouped

MAX_FIGURES = 4
MAX_SUBGROUPS = 16
MAX_OPTIONS = 8


def forecasts(report: ReportData) -> Blocks:
    if not has_forecasts(report.results) or not (rows := report.view("forecasts")):
        return
    said = "Nobody was asked these questions. The figures are a model's, and are not a poll."
    if any(row["level"] for row in rows):
        said += (
            " A range is as wide as the model's misses on the questions that people did answer, "
            "and holds if the new question is like those."
        )
    if not all(row["level"] for row in rows):
        said += (
            f" A figure that is {NOT_VALIDATED} has fewer than {FEWEST_QUESTIONS} such answered "
            "questions behind it, and may be off by any amount."
        )
    yield said
    best_first = [row for own in report.best_first(rows).values() for row in own]
    cases = list(grouped(best_first, *CASE).values())
    yield from (_figure(report, own) for own in cases[:MAX_FIGURES])
    yield from left_out(len(cases) - MAX_FIGURES, "forecast", "forecasts")
    yield from table(
        "Forecasts by a model (not a poll)",
        "forecasts",
        sorted(rows, key=lambda row: row["group_by"] != "all"),
        report.names("question", *SERIES, "group_value") | {"option": report.option},
        {
            "forecast": ranged,
            "calibrated": partial(ranged, calibrated=True),
            "level": lambda row: f"{row['level']:.0%}" if row["level"] else NOT_VALIDATED,
            "answered questions": lambda row: f"{row['validated_on']:,}",
        },
    )


def sentences(report: ReportData) -> Iterator[str]:
    """For the methods."""
    if has_forecasts(report.results):
        yield (
            "New questions were put to models only. A forecast's range is split conformal, from "
            "the model's largest miss on each answered question of the same kind, in the same "
            "condition and subgroup. Calibration rescales shares and gaps by least squares, is "
            "fitted with each question left out in turn, and is shown only where it surely helped."
        )


def _figure(report: ReportData, rows: list[Row]) -> Figure:
    """Options are panels and subgroups rows, so that gaps are seen beside their ranges."""
    options = list(grouped(rows, "position").values())
    if len(options) == 2:  # The second mirrors the first.
        options = options[:1]
    points = []
    for row in (row for own in options[:MAX_OPTIONS] for row in own[:MAX_SUBGROUPS]):
        panel, place = report.option(row), report.spell(row, "group_value")
        series, slot = ("forecast", 0) if row["level"] else (NOT_VALIDATED, 2)
        ends = row["low"], row["high"]
        points.append(Point(panel, series, place, row["predicted"], *ends, slot=slot))
        if row["calibrated"] is not None:
            ends = row["calibrated_low"], row["calibrated_high"]
            points.append(Point(panel, "calibrated", place, row["calibrated"], *ends, slot=1))
    is_share, is_validated = rows[0]["position"] > 0, any(row["level"] for row in rows)
    # A figure is often copied out by itself, so its axis carries the warning too.
    axis = f"a model's forecast of the {'share' if is_share else 'mean'} (not a poll)"
    return Figure(
        titled(
            "Forecast" if is_validated else f"Forecast, {NOT_VALIDATED}",
            report.shared(rows, "question", *SERIES),
        ),
        "Lines are ranges from the model's misses on answered questions, not sampling error."
        if is_validated
        else "There is no range, as nothing shows how far off the model may be.",
        charts.dots(points, axis, percent=is_share),
    )
