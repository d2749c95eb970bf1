"""For whom a model fails."""

from doxa.report import charts
from doxa.report.blocks import INTERVALS, Blocks, Figure, first, left_out, table, titled
from doxa.report.charts import THE_MODEL, Point
from doxa.report.formats import bracketed, plain, point, size, word
from doxa.report.report_data import SERIES, ReportData
from doxa.verdict.parts import ASKED, Row, grouped
from doxa.verdict.scoreboard import metric_name

MAX_RANKED = 12
MAX_PANELS = 12
MAX_SCALES = 2
MAX_SUBGROUPS = 30
MAX_QUESTIONS = 2


def failures(report: ReportData) -> Blocks:
    # Shares and numbers have errors on different scales.
    rows = [{"scale": _scale(report, row)} | row for row in _ranked(report)]
    scales = grouped(sorted(rows, key=lambda row: bool(row["scale"])), "scale")
    # After the first, one with no flag would show only noise.
    drawn = [own for at, own in enumerate(scales.values()) if not at or own[0]["flagged"]]
    for own in drawn[:MAX_SCALES]:
        yield _worst(report, first(report.best_first(own), MAX_PANELS))
    yield from left_out(len(drawn) - MAX_SCALES, "figure", "failures")


def failure_table(report: ReportData) -> Blocks:
    yield from table(
        "Subgroups by the error that noise does not explain, the flagged and the worst first",
        "failures",
        _ranked(report),
        report.names("group_value", *SERIES, *report.questions),
        {
            "rank": word("rank"),
            "flagged": lambda row: "yes" if row["flagged"] else "no",
            "excess": plain("excess_mse"),
            "everyone": plain("overall_excess_mse"),
            "n": size(),
        },
    )


def _ranked(report: ReportData) -> list[Row]:
    rows = report.view("failures", report.bare, "rank is not null")
    return sorted(rows, key=lambda row: (not row["flagged"], row["rank"], -row["excess_mse"]))


def _scale(report: ReportData, row: Row) -> str:
    return str(row["question"]) if report.is_number(row) else ""


def _worst(report: ReportData, rows: list[Row]) -> Figure:
    """Each model's worst, beside how the other models do for the same people."""
    name, several = report.namer(rows, "model", "setup"), len(grouped(rows, "question")) > 1
    worst = sorted(rows, key=lambda row: (not row["flagged"], -row["excess_mse"]))
    cases = list(grouped(worst, "question", "group_by", "group_value").values())[:MAX_RANKED]
    panels = list(dict.fromkeys(map(name, rows)))
    unit = 1 if rows[0]["scale"] else 100
    points = []
    for row in (row for case in cases for row in case):
        place = report.spell(row, "group_value") + f" ({report.label(row['question'])})" * several
        own, everyone = (unit * max(row[c], 0) ** 0.5 for c in ("excess_mse", "overall_excess_mse"))
        series = "flagged" if row["flagged"] else "not flagged"
        points += [
            Point(name(row), series, place, own, slot=int(row["flagged"])),
            Point(name(row), "everyone together", place, everyone, yardstick=True),
        ]
    points.sort(key=lambda point: panels.index(point.panel))
    if report.task.pooled:
        axis = "typical miss of a rating"
    elif rows[0]["scale"]:
        axis = f"miss of the mean of {report.label(rows[0]['question'])}"
    else:
        axis = "error of the shares, in points"
    return Figure(
        titled("Where the error is largest", report.shared(rows, *report.questions, *SERIES)),
        "Errors are net of sampling noise. A subgroup is flagged if its error is surely larger "
        "than everyone's, allowing for the number compared. Small subgroups are left out.",
        charts.dots(points, axis, line=0),
    )


def scores_by_subgroup(report: ReportData) -> Blocks:
    questions = grouped(_subgroup_scores(report), "question", "metric")
    for own in list(questions.values())[:MAX_QUESTIONS]:
        yield _scores(report, first(report.best_first(own), MAX_PANELS))
    yield from left_out(len(questions) - MAX_QUESTIONS, "question", "metrics")


def score_table(report: ReportData) -> Blocks:
    yield from table(
        "Scores by subgroup",
        "metrics",
        _subgroup_scores(report),
        report.names("question", "setup", "model", "group_value")
        | {"metric": lambda row: metric_name(row["metric"])},
        {"value": bracketed("value"), "n": size()},
    )


def _subgroup_scores(report: ReportData) -> list[Row]:
    rows = report.view("metrics", report.headline, report.bare, ASKED, "value is not null")
    return [] if all(row["group_by"] == "all" for row in rows) else rows


def _scores(report: ReportData, rows: list[Row]) -> Figure:
    rows = first(grouped(rows, "group_by", "group_value"), MAX_SUBGROUPS)
    name, metric = report.namer(rows, "model", "setup"), rows[0]["metric"]
    points = [point(row, name(row), THE_MODEL, report.subgroup(row)) for row in rows]
    return Figure(
        titled("Scores by subgroup", report.shared(rows, "question", *SERIES)),
        INTERVALS + " * marks a subgroup too small to judge." * any(r["small"] for r in rows),
        charts.dots(points, metric_name(metric), percent=metric == "accuracy"),
    )
