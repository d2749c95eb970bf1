"""For whom a model fails."""

from doxa.report import charts
from doxa.report.blocks import Blocks, Figure, figures, first, left_out, table, titled
from doxa.report.charts import Point
from doxa.report.formats import bracketed, plain, point, size, word
from doxa.report.report_data import SERIES, ReportData
from doxa.verdict.parts import ASKED, Row, grouped
from doxa.verdict.scoreboard import metric_name

MAX_RANKED = 20
MAX_SUBGROUPS = 50
MAX_QUESTIONS = 4


def failures(report: ReportData) -> Blocks:
    rows = report.view("failures", report.bare, "rank is not null")
    rows.sort(key=lambda row: (not row["flagged"], row["rank"], -row["excess_mse"]))
    if not rows:
        return
    yield (
        "Subgroups are ranked on the squared error that sampling noise does not explain. One is "
        "flagged if its error is surely larger than everyone's, allowing for the number of "
        "subgroups compared. Small subgroups are not ranked."
    )
    # Shares and numbers have errors on different scales.
    scales = grouped(({"scale": _scale(report, row)} | row for row in rows), "model", "scale")
    yield from figures(scales, lambda own: _ranked(report, own[:MAX_RANKED]), "failures")
    yield from table(
        "Subgroups, the flagged and the worst first",
        "failures",
        rows,
        report.names("group_value", *SERIES, *report.questions),
        {
            "rank": word("rank"),
            "flagged": lambda row: "yes" if row["flagged"] else "no",
            "excess": plain("excess_mse"),
            "everyone": plain("overall_excess_mse"),
            "baseline": plain("baseline_excess_mse"),
            "n": size(),
        },
    )


def _scale(report: ReportData, row: Row) -> str:
    return str(row["question"]) if report.is_number(row) else ""


def _ranked(report: ReportData, rows: list[Row]) -> Figure:
    points = []
    columns = [c for c in ("question", "setup") if len(grouped(rows, c)) > 1]
    name = report.namer(rows, *columns) if columns else None
    for row in sorted(rows, key=lambda row: -row["excess_mse"]):
        place = report.spell(row, "group_value") + (f" ({name(row)})" if name else "")
        series = "flagged" if row["flagged"] else "not flagged"
        points += [
            Point("", series, place, row["excess_mse"], slot=int(row["flagged"])),
            Point("", "the model, for everyone", place, row["overall_excess_mse"], yardstick=True),
            Point("", "the baseline, here", place, row["baseline_excess_mse"], yardstick=True),
        ]
    return Figure(
        titled("Where the error is largest", report.shared(rows, *SERIES, *report.questions)),
        "Further right is worse. The baseline knows nothing about the unit.",
        charts.dots(points, "squared error beyond sampling noise", line=0),
    )


def scores_by_subgroup(report: ReportData) -> Blocks:
    rows = report.view("metrics", report.headline, report.bare, ASKED, "value is not null")
    if all(row["group_by"] == "all" for row in rows):
        return
    questions = grouped(rows, "question", "metric")
    for own in list(questions.values())[:MAX_QUESTIONS]:
        yield _scores(report, first(grouped(own, "arm"), 3))
    yield from left_out(len(questions) - MAX_QUESTIONS, "question", "metrics")
    yield from table(
        "Scores by subgroup",
        "metrics",
        rows,
        report.names("question", "setup", "model", "group_value")
        | {"metric": lambda row: metric_name(row["metric"])},
        {"value": bracketed("value"), "n": size()},
    )


def _scores(report: ReportData, rows: list[Row]) -> Figure:
    rows = first(grouped(rows, "group_by", "group_value"), MAX_SUBGROUPS)
    points = [
        point(row, report.shared([row], "setup"), row["model"], report.subgroup(row))
        for row in rows
    ]
    return Figure(
        titled("Scores by subgroup", report.shared(rows, "question", "counts")),
        "Lines are 95% intervals. * marks a subgroup too small to judge.",
        charts.dots(points, metric_name(rows[0]["metric"])),
    )
