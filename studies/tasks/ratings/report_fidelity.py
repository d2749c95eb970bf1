"""A ratings study's errors along its two grids, overall and by subgroup."""

from doxa.report import charts
from doxa.report.blocks import Blocks, Figure, figures, first, left_out, table, titled
from doxa.report.charts import THE_MODEL, Point
from doxa.report.formats import across, bracketed, plain, point, size, spread, word
from doxa.report.report_data import SERIES, ReportData
from doxa.studies.config.task_type import EXAMPLES, Factor
from doxa.studies.tasks.ratings import KNOWN
from doxa.verdict.parts import ASKED, OVERALL, Row, grouped
from doxa.verdict.scoreboard import metric_name

GRIDS = {KNOWN: "known ratings shown", EXAMPLES: "examples shown"}
OTHER = {KNOWN: EXAMPLES, EXAMPLES: KNOWN}
MAX_CURVES = 4
MAX_PANELS = 12
MAX_MODELS = 3
"""In one panel. They are the best-ranked."""
MAX_SUBGROUP_LINES = 7
MAX_SUBGROUPS = 50
FLOOR = "The noise floor is the error that a perfect model would show, as cells hold few people."
COLUMNS = {
    "error": bracketed("error"),
    "noise floor": plain("noise_floor"),
    "excess": bracketed("excess_mse", "excess_low", "excess_high"),
    "usable": plain("answer_rate"),
    "cells": size("cells"),
}


def overall(report: ReportData) -> Blocks:
    rows = report.view("fidelity", OVERALL)
    for grid in GRIDS:
        if along := _along(report, grid, rows):
            yield _overall_curves(report, grid, along)
    yield from table(
        "Fidelity error at every grid point",
        "fidelity",
        [row for row in rows if not row["is_baseline"]],
        report.names(*SERIES),
        COLUMNS,
    )


def _overall_curves(report: ReportData, grid: Factor, rows: list[Row]) -> Figure:
    """A line for a few counts of the other grid, with the yardsticks at its least."""
    other, points = OTHER[grid], []
    own = first(report.best_first(row for row in rows if not row["is_baseline"]), MAX_PANELS)
    name = report.namer(own, "model", "setup")
    for (_, setup), same in grouped(own, "model", "setup").items():
        counts = sorted({row[other.name] for row in same})
        shown = {
            counts[round(at * (len(counts) - 1) / (MAX_CURVES - 1))] for at in range(MAX_CURVES)
        }
        panel, least = name(same[0]), [row for row in same if row[other.name] == counts[0]]
        points += [
            point(row, panel, report.spell(row, other), row[grid.name], "error")
            for row in same
            if row[other.name] in shown
        ]
        points += [
            point(row, panel, row["model"], row[grid.name], "error")
            for row in rows
            if row["is_baseline"] and (row["setup"], row[other.name]) == (setup, counts[0])
        ]
        points += [
            Point(panel, "noise floor", r[grid.name], r["noise_floor"], yardstick=True)
            for r in least
        ]
    return Figure(
        titled(f"Fidelity error by {GRIDS[grid]}", report.shared(own, "model", "setup")),
        f"Bands are 95% intervals. {FLOOR} It and the baselines are those with the fewest "
        f"{GRIDS[other]}.",
        charts.curves(points, GRIDS[grid], "fidelity error"),
    )


def by_subgroup(report: ReportData) -> Blocks:
    for grid, other in OTHER.items():
        rows = report.view("fidelity", "group_by <> 'all'", ASKED, report.conditions.least(other))
        few = [
            row
            for same in grouped(_along(report, grid, rows), "group_by").values()
            if len(grouped(same, "group_value")) <= MAX_SUBGROUP_LINES
            for row in same
        ]
        cases = report.best_first({"grid": grid} | row for row in few)
        if best := first(cases, 1):
            yield _subgroup_curves(report, best)
        yield from left_out(len(cases) - 1, "figure", "fidelity")
    rows = report.view("fidelity", ASKED, report.bare)
    if any(row["group_by"] != "all" for row in rows):
        names = report.names(*SERIES, "group_value")
        yield from table("Fidelity error by subgroup", "fidelity", rows, names, COLUMNS)


def _subgroup_curves(report: ReportData, rows: list[Row]) -> Figure:
    grid = rows[0]["grid"]
    points = [
        point(
            row,
            report.label(row["group_by"]),
            report.results.shown(row["group_by"], row["group_value"]),
            row[grid.name],
            "error",
        )._replace(floor=row["noise_floor"])
        for row in first(grouped(rows, "group_by"), MAX_PANELS)
    ]
    return Figure(
        titled(f"Fidelity error of subgroups by {GRIDS[grid]}", report.shared(rows, *SERIES)),
        "Bands are 95% intervals. A dotted line is the subgroup's noise floor: a subgroup of "
        "smaller cells shows more error, however good the model.",
        charts.curves(points, GRIDS[grid], "fidelity error", apart=True),
    )


def gains(report: ReportData) -> Blocks:
    rows = [
        row
        for grid, other in OTHER.items()
        for row in report.view(
            "gains",
            f"more = '{grid.name}'",
            report.conditions.most(grid),
            report.conditions.least(other),
        )
    ]
    cases = report.best_first(rows)
    best = grouped(first(cases, MAX_MODELS), "setup")
    yield from figures(best, lambda own: _gains(report, own), "gains")
    yield from left_out(len(cases) - MAX_MODELS, "model", "gains")
    yield from table(
        "Gains by subgroup",
        "gains",
        rows,
        report.names("model", "setup", "group_value") | {"step": _step},
        {
            "error before": plain("error_before"),
            "after": plain("error"),
            "gain": bracketed("gain"),
            "effect": word("effect"),
            "cells": size("cells"),
        },
    )


def _gains(report: ReportData, rows: list[Row]) -> Figure:
    points = [
        point(r, _step(r), r["model"], report.subgroup(r), "gain")
        for r in first(grouped(rows, "group_by", "group_value"), MAX_SUBGROUPS)
    ]
    return Figure(
        titled("Whom showing more helps", report.shared(rows, "setup")),
        "Right of the line, the error fell. Lines are 95% intervals, paired on cells, and the "
        "other grid stays at its least.",
        charts.dots(points, "fall in fidelity error", line=0),
    )


def _step(row: Row) -> str:
    noun = {grid.name: grid.counts for grid in GRIDS}[row["more"]]
    return f"{row['fewest']} to {row[row['more']]} {noun}s"


def by_item(report: ReportData) -> Blocks:
    metrics = ("mae", "bias", "sd_ratio")
    rows = report.view("metrics", f"question <> 'all' and metric in {metrics}", report.bare, ASKED)
    rows.sort(key=lambda row: metrics.index(row["metric"]))

    cases = report.best_first(row for row in rows if row["metric"] == "bias")
    if drawn := first(cases, MAX_PANELS):
        name = report.namer(drawn, "model", "setup")
        points = [point(r, name(r), THE_MODEL, report.label(r["question"])) for r in drawn]
        yield Figure(
            titled("Predicted against true ratings", report.shared(drawn, *SERIES)),
            "Right of the line, the model rates an item higher than people do. Lines are 95% "
            "intervals, paired on cells.",
            charts.dots(points, "the model's mean rating less people's", line=0),
        )
        yield from left_out(len(cases) - MAX_PANELS, "panel", "metrics")
    yield from table(
        "Error by item",
        "metrics",
        spread(rows, ("question", *SERIES), "metric"),
        report.names("question", *SERIES),
        {metric_name(metric): across(metric, bracketed("value")) for metric in metrics},
    )


def _along(report: ReportData, grid: Factor, rows: list[Row]) -> list[Row]:
    """The rows of the arms that have this grid, once a model has any."""
    own = [row for row in rows if len([*grid.levels(report.study.arms[row["arm"]])]) > 1]
    return [] if all(row["is_baseline"] for row in own) else own
