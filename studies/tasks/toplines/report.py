"""The sections of the report on a study of published results, and its sentences for the methods."""

from collections.abc import Iterator

from doxa.report import charts
from doxa.report.blocks import Blocks, Figure, first, left_out, table, titled
from doxa.report.charts import THE_MODEL, Point
from doxa.report.formats import across, bracketed, plain, size, spread, word
from doxa.report.outline import Outline, Part
from doxa.report.report_data import CASE, SERIES, ReportData
from doxa.report.sections import distributions, known_failures
from doxa.studies.tasks.predict.report import how_chosen
from doxa.verdict.parts import Row, grouped, points

MAX_PANELS, MAX_SUBGROUPS = 8, 40
DISTANCES = "metric in ('tvd', 'noise_floor')"


def _data(report: ReportData) -> Iterator[str]:
    yield "Each subgroup was put to the model as one persona, and counts once in every mean."


def _design(report: ReportData) -> Iterator[str]:
    if not report.study.is_all_recorded:
        yield how_chosen(report)


def _analysis(report: ReportData) -> Iterator[str]:
    yield (
        "Sampling noise is that of a simple random sample of each subgroup's base. Figures for all "
        "questions have 95% intervals over questions, on which models are paired too. A gap is a "
        "subgroup's share less the mean of its grouping, by their bases."
    )


def by_subgroup(report: ReportData) -> Blocks:
    rows = report.view("metrics", "question = 'all' and group_by <> 'all'", DISTANCES)
    cases = report.best_first(rows)
    subgroups = grouped(first(cases, MAX_PANELS), "group_by", "group_value")
    if not (drawn := first(subgroups, MAX_SUBGROUPS)):
        return
    name, dots = report.namer(drawn, "model", "setup"), []
    for row in drawn:
        place = report.spell(row, "group_value")
        if row["metric"] == "tvd":
            dots.append(Point(name(row), THE_MODEL, place, row["value"], row["low"], row["high"]))
        else:
            dots.append(Point(name(row), "noise floor", place, row["value"], yardstick=True))
    yield Figure(
        titled("Distance from each subgroup's shares", report.shared(drawn, *SERIES)),
        "Lines are 95% intervals over questions. The noise floor is what a perfect model would "
        "show, and is higher where the poll had fewer people.",
        charts.dots(dots, "mean TVD", line=0),
    )
    yield from left_out(len(cases) - MAX_PANELS, "model", "metrics")
    yield from left_out(len(subgroups) - MAX_SUBGROUPS, "subgroup", "metrics")


def failures(report: ReportData) -> Blocks:
    def error(column: str, row: Row) -> str:
        return points(max(row[column], 0) ** 0.5)

    rows = report.view("failures", "question = 'all' and rank is not null")
    yield from table(
        "Subgroups by the error that noise does not explain, in points, over all questions",
        "failures",
        sorted(rows, key=lambda row: (not row["flagged"], row["rank"])),
        report.names("group_value", *SERIES),
        {
            "rank": word("rank"),
            "flagged": lambda row: "yes" if row["flagged"] else "no",
            "error": lambda row: error("excess_mse", row),
            "all subgroups": lambda row: error("overall_excess_mse", row),
            "mean base": size(),
        },
    )


def by_question(report: ReportData) -> Blocks:
    rows = report.view("metrics", "question <> 'all'", DISTANCES)
    cells = spread(rows, [*CASE, "group_by", "group_value"], "metric")
    yield from table(
        "Distances by question and subgroup, the largest first",
        "distances",
        sorted(cells, key=lambda row: -row["across"]["tvd"]["value"]),
        report.names("question", "group_value", "setup", "model"),
        {
            "TVD": across("tvd", bracketed("value")),
            "noise floor": across("noise_floor", plain("value")),
            "base": size(),
        },
    )


OPENING: dict[str, tuple[Part, ...]] = {
    "Predicted and true": (distributions.distributions, distributions.subgroup_shares),
    "For whom it fails": (by_subgroup, failures),
}
SECTIONS: dict[str, tuple[Part, ...]] = {
    "Scores": (by_question,),
    "Known failures": (known_failures.gaps,),
}
OUTLINE = Outline(OPENING, SECTIONS, _data, _design, _analysis)
