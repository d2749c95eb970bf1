"""A ratings study's errors along its two grids, overall and by subgroup."""

from doxa.report import charts
from doxa.report.blocks import Blocks, Figure, figures, first, table, titled
from doxa.report.charts import Point
from doxa.report.formats import across, bracketed, plain, point, size, spread, word
from doxa.report.report_data import SERIES, ReportData
from doxa.studies.config.task_type import EXAMPLES, Factor
from doxa.studies.tasks.ratings import KNOWN
from doxa.verdict.parts import ASKED, OVERALL, Row, grouped
from doxa.verdict.scoreboard import metric_name

GRIDS = {KNOWN: "known ratings shown", EXAMPLES: "examples shown"}
OTHER = {KNOWN: EXAMPLES, EXAMPLES: KNOWN}
MAX_CURVES = 4
MAX_PANELS = 8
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
    own = first(
        grouped((row for row in rows if not row["is_baseline"]), "model", "setup"), MAX_PANELS
    )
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
        cases = grouped(({"grid": grid} | row for row in few), "model", "setup")
        yield from figures(cases, lambda own: _subgroup_curves(report, own), "fidelity")
    rows = report.view("fidelity", ASKED, report.bare)
    if any(row["group_by"] != "all" for row in rows):
        yield from figures(grouped(rows, "setup"), lambda own: _subgroups(report, own), "fidelity")
        names = report.names(*SERIES, "group_value")
        yield from table("Fidelity error by subgroup", "fidelity", rows, names, COLUMNS)


def _subgroup_curves(report: ReportData, rows: list[Row]) -> Figure:
    grid = rows[0]["grid"]
    points = [
        point(
            row, report.label(row["group_by"]), row["group_value"], row[grid.name], "error"
        )._replace(floor=row["noise_floor"])
        for row in first(grouped(rows, "group_by"), MAX_PANELS)
    ]
    return Figure(
        titled(f"Fidelity error of subgroups by {GRIDS[grid]}", report.shared(rows, *SERIES)),
        "Bands are 95% intervals. A dotted line is the subgroup's noise floor: a subgroup of "
        "smaller cells shows more error, however good the model.",
        charts.curves(points, GRIDS[grid], "fidelity error", apart=True),
    )


def _subgroups(report: ReportData, rows: list[Row]) -> Figure:
    points = []
    for row in first(grouped(rows, "group_by", "group_value"), MAX_SUBGROUPS):
        place = report.subgroup(row)
        excess = row["excess_mse"], row["excess_low"], row["excess_high"]
        points += [
            point(row, "fidelity error", row["model"], place, "error"),
            Point("fidelity error", "noise floor", place, row["noise_floor"], yardstick=True),
            Point("excess squared error", row["model"], place, *excess, slot=row["slot"]),
        ]
    return Figure(
        titled("Error by subgroup", report.shared(rows, *SERIES[1:])),
        "Lines are 95% intervals. Compare subgroups on the excess, which the size of their cells "
        "does not explain. * marks a subgroup too small to judge.",
        charts.dots(points, line=0),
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
    yield from figures(grouped(rows, "setup"), lambda own: _gains(report, own), "gains")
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

    def draw(own: list[Row]) -> Figure:
        points = [
            point(row, metric_name(row["metric"]), row["model"], report.label(row["question"]))
            for row in own
        ]
        return Figure(
            titled("Error by item", report.shared(own, *SERIES[1:])),
            "Lines are 95% intervals. A bias above 0 means ratings higher than people's, and a "
            "spread below 1 means that cells differ less than they really do.",
            charts.dots(points, line=0),
        )

    yield from figures(grouped(rows, "setup"), draw, "metrics")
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
