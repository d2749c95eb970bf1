"""Whether the model's answers, taken together, are distributed like people's."""

from collections.abc import Iterator
from statistics import fmean

from doxa.report import charts
from doxa.report.blocks import Blocks, Figure, figures, first, left_out, table, titled
from doxa.report.charts import Point
from doxa.report.formats import bracketed, plain, point, size, word
from doxa.report.report_data import CASE, SERIES, ReportData
from doxa.verdict.parts import ASKED, OVERALL, Row, grouped
from doxa.verdict.scoreboard import metric_name

MAX_QUESTIONS = 12
MAX_SUBGROUPS = 40
MAX_POINTS = 1000
MAX_PANELS = 6
JUDGED = "not small and not splits_by_answer($run, {0}.group_by, {0}.question)"
"""SQL, for a view: subgroups that are large enough, and not defined by the very answer."""
YARDSTICKS = {
    "uniform": "equal shares",
    "marginal": "everyone's shares",
    "sampling": "sampling error alone",
}


def distributions(report: ReportData) -> Blocks:
    rows = report.view("distributions", OVERALL, ASKED, report.bare)
    # A question is drawn once, with the first few arms that ask it.
    arms = 1 if len(report.study.arms) > 3 else 3
    for means in (False, True):
        questions = grouped((r for r in rows if (r["position"] == 0) == means), "question")
        if drawn := [
            row
            for own in list(questions.values())[:MAX_QUESTIONS]
            for row in first(grouped(own, "arm"), arms)
        ]:
            yield _distribution(report, drawn, "mean" if means else "share")
        yield from left_out(len(questions) - MAX_QUESTIONS, "question", "distributions")
    yield from table(
        titled("Predicted and true shares and means", report.shared(rows, "counts")),
        "distributions",
        rows,
        report.names("question", "setup", "model") | {"option": word("option")},
        {
            "predicted": plain("predicted"),
            "people": bracketed("truth", "truth_low", "truth_high"),
            "difference": bracketed("difference"),
            "n": size(),
        },
    )


def _distribution(report: ReportData, rows: list[Row], what: str) -> Figure:
    several = len(grouped(rows, "question", "setup")) > len(grouped(rows, "question"))
    series = report.namer(rows, "model", *(["setup"] if several else []))
    points = []
    for same in list(grouped(rows, "question", "position").values())[: charts.MAX_LINES]:
        fullest = max(same, key=lambda row: row["n"])
        place = report.label(fullest["question"])
        place += "" if what == "mean" else f": {fullest['option']}"
        truth = fullest["truth"], fullest["truth_low"], fullest["truth_high"]
        points.append(Point("", "people", place, *truth, yardstick=True))
        points += [Point("", series(row), place, row["predicted"]) for row in same]
    return Figure(
        titled(f"Predicted against true {what}s", report.shared(rows, "setup", "counts")),
        f"People's {what}s have 95% intervals, and are those of the units with a usable answer. "
        + ("" if several or len(report.study.arms) == 1 else "A question is from its first arm."),
        charts.dots(points, what),
    )


def subgroup_shares(report: ReportData) -> Blocks:
    rows = report.view(
        "distributions", "group_by <> 'all'", JUDGED.format("distributions"), ASKED, report.bare
    )
    rows = [row for row in rows if row["position"] > 0]
    cases = grouped(rows, "model", "setup")
    if not (rows := first(cases, MAX_PANELS)):
        return
    name = report.namer(rows, "model", "setup")
    points = [
        Point(name(row), report.label(row["group_by"]), row["truth"], row["predicted"])
        for own in grouped(rows, "model", "setup").values()
        for row in own[:MAX_POINTS]
    ]
    yield Figure(
        titled("Predicted against true shares in subgroups", report.shared(rows, *SERIES)),
        "A point is one option in one subgroup, small ones aside. On the line, the model is right.",
        charts.agreement(points, "people's share", "predicted share"),
    )
    yield from left_out(len(cases) - MAX_PANELS, "panel", "distributions")


def distances(report: ReportData) -> Blocks:
    tvds = report.view(
        "distances", "metric = 'tvd'", JUDGED.format("distances"), ASKED, report.bare
    )
    overall = [row for row in tvds if row["group_by"] == "all"]
    groups = grouped(overall)
    if len(grouped(overall, "question", "setup")) > charts.MAX_TOGETHER:
        groups = grouped(first(grouped(overall, "arm"), 2), "setup")
    yield from figures(groups, lambda rows: _by_question(report, rows), "distances")
    if subgroups := [row for row in tvds if row["group_by"] != "all"]:
        yield _by_subgroup(report, first(grouped(subgroups, "arm"), 3))
    rows = report.view("distances", OVERALL, ASKED, report.bare)
    yield from table(
        "Distances from people's shares, beside their yardsticks",
        "distances",
        rows,
        report.names("question", "setup", "model") | {"metric": lambda r: metric_name(r["metric"])},
        {"the model": plain("value")}
        | {YARDSTICKS[column]: plain(column) for column in ("uniform", "sampling")},
    )


def _by_question(report: ReportData, rows: list[Row]) -> Figure:
    name = report.namer(rows, "question", "setup")
    points = [
        found
        for same in list(grouped(rows, "question", "setup").values())[: charts.MAX_LINES]
        for found in _mean_distances(same, "", name(same[0]), "uniform", "sampling")
    ]
    return Figure(
        titled("Distance from people's shares", report.shared(rows, "setup", "counts")),
        "0 is no distance. A useful model lies left of equal shares, and a perfect one would lie "
        "near sampling error.",
        charts.dots(points, "total variation distance", line=0),
    )


def _by_subgroup(report: ReportData, rows: list[Row]) -> Figure:
    rows = first(grouped(rows, "group_by", "group_value"), MAX_SUBGROUPS)
    points = [
        found
        for same in grouped(rows, "setup", "group_by", "group_value").values()
        for found in _mean_distances(
            same, report.shared(same, "setup"), report.spell(same[0], "group_value"), *YARDSTICKS
        )
    ]
    return Figure(
        "Distance from each subgroup's shares",
        "The mean over questions, small subgroups aside. A model that knows something about a "
        "subgroup does better than giving it everyone's shares.",
        charts.dots(points, "total variation distance", line=0),
    )


def _mean_distances(rows: list[Row], panel: str, place: str, *yardsticks: str) -> Iterator[Point]:
    def mean(among: list[Row], column: str) -> float | None:
        values = [row[column] for row in among if row[column] is not None]
        return fmean(values) if values else None

    for (model,), own in grouped(rows, "model").items():
        yield Point(panel, model, place, mean(own, "value"), slot=own[0]["slot"])
    for column in yardsticks:
        slot = list(YARDSTICKS).index(column)
        yield Point(panel, YARDSTICKS[column], place, mean(rows, column), yardstick=True, slot=slot)


def estimates(report: ReportData) -> Blocks:
    rows = report.view("estimates", OVERALL, ASKED)
    if not rows:
        return
    yield (
        "A random subsample's own answers correct the model's predictions for everyone else "
        "(PPI++). The corrected interval holds however wrong the model is."
    )
    for means in (False, True):
        same = [r for r in rows if report.is_number(r) == means]
        if drawn := first(grouped(same, *CASE), MAX_QUESTIONS):
            yield _estimates(report, drawn[: charts.MAX_LINES], "mean" if means else "share")
    yield from table(
        "Corrected estimates",
        "estimates",
        [*rows, *report.view("estimates", "group_by <> 'all'", ASKED)],
        report.names("question", *SERIES, "group_value") | {"option": word("option")},
        {
            "corrected": bracketed("estimate"),
            "people alone": plain("human_estimate"),
            "model alone": plain("model_estimate"),
            "reliance": plain("reliance"),
            "n": size(),
            "n gained": _gained,
        },
    )


def _gained(row: Row) -> str:
    """A pool of rare options has no figure for it."""
    return "-" if row["reliance"] is None else f"{max(0, round(row['n_gained'] or 0)):,}"


def _estimates(report: ReportData, rows: list[Row], what: str) -> Figure:
    name, points = report.namer(rows, "question", *SERIES), []
    for row in rows:
        place = name(row) + ("" if what == "mean" else f": {row['option']}")
        points += [
            point(row, "", "corrected", place, "estimate"),
            Point("", "people alone", place, row["human_estimate"], yardstick=True),
            Point("", "model alone", place, row["model_estimate"], yardstick=True),
        ]
    title = titled(f"Corrected {what}s", report.shared(rows, *CASE))
    return Figure(title, "Lines are 95% intervals.", charts.dots(points, what))
