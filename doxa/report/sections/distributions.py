"""Whether the model's answers, taken together, are distributed like people's."""

from math import ceil

from doxa.report import charts
from doxa.report.blocks import INTERVALS, Blocks, Figure, first, left_out, table, titled
from doxa.report.charts import THE_MODEL, Point
from doxa.report.formats import bracketed, plain, point, size
from doxa.report.report_data import CASE, SERIES, ReportData
from doxa.report.sections.diagonal import MAX_DIAGONALS, thinned
from doxa.verdict.parts import ASKED, OVERALL, Row, grouped
from doxa.verdict.scoreboard import metric_name

MAX_QUESTIONS = 12
MAX_PANELS = 12
MAX_TOGETHER = 3
"""Models that share a panel. Past it, each has its own."""
MAX_LINES = 36
"""Down the side of the figure of shares. Past it, they are plotted against each other."""
MAX_MEANS = 8
JUDGED = "not small and not splits_by_answer($run, distributions.group_by, distributions.question)"
"""SQL: subgroups that are large enough, and not defined by the very answer."""
YARDSTICKS = {"uniform": "equal shares", "sampling": "sampling error alone"}
SAME_UNITS = f"{INTERVALS} Both sides rest on the units with a usable answer."


def distributions(report: ReportData) -> Blocks:
    rows = report.view("distributions", OVERALL, ASKED, report.bare)
    for means, draw in ((False, _shares), (True, _means)):
        cases = report.best_first(row for row in rows if (row["position"] == 0) == means)
        if drawn := first(cases, MAX_PANELS):
            yield from draw(report, drawn)
        yield from left_out(len(cases) - MAX_PANELS, "model", "distributions")
    yield from table(
        titled("Predicted and true shares and means", report.shared(rows, "counts")),
        "distributions",
        rows,
        report.names("question", "setup", "model") | {"option": report.option},
        {
            "predicted": bracketed("predicted", "predicted_low", "predicted_high"),
            "people": bracketed("truth", "truth_low", "truth_high"),
            "difference": bracketed("difference"),
            "n": size(),
        },
    )


def _shares(report: ReportData, rows: list[Row]) -> Blocks:
    name, cases = report.namer(rows, "model", "setup"), len(grouped(rows, "model", "setup"))
    title = titled("Predicted against true shares", report.shared(rows, "question", *SERIES))
    several = len(grouped(rows, "question")) > 1

    def place(row: Row) -> str:
        return f"{report.label(row['question'])}: " * several + report.option(row)

    if len(grouped(rows, "question", "position")) * ceil(cases / 5) > MAX_LINES:
        points = [_against(row, name(row), place(row)) for row in rows]
        note = (
            f"A point is one option of one question, and the furthest off are named. {SAME_UNITS}"
        )
        yield Figure(title, note, _diagonal(points))
        return
    apart = cases > MAX_TOGETHER
    points = []
    for same in grouped(rows, *(SERIES if apart else ()), "question", "position").values():
        panel = name(same[0]) if apart else ""
        points.append(_truth(report, same, panel, place(same[0])))
        points += [_model(r, panel, THE_MODEL if apart else name(r), place(r)) for r in same]
    yield Figure(title, SAME_UNITS, charts.dots(points, "share of answers", percent=True))


def _means(report: ReportData, rows: list[Row]) -> Blocks:
    """Each number has its own unit, and so its own panel."""
    name, questions = report.namer(rows, "model", "setup"), grouped(rows, "question")
    points = []
    for (question,), own in list(questions.items())[:MAX_MEANS]:
        panel = f"mean of {report.label(question)}"
        points.append(_truth(report, own, panel, _whose(report)))
        points += [_model(row, panel, THE_MODEL, name(row)) for row in own]
    title = titled("Predicted against true means", report.shared(rows, "setup", "counts"))
    yield Figure(title, SAME_UNITS, charts.dots(points))
    yield from left_out(len(questions) - MAX_MEANS, "question", "distributions")


def _whose(report: ReportData) -> str:
    return "true labels" if report.task.truth == "label" else "people"


def _truth(report: ReportData, rows: list[Row], panel: str, place: str) -> Point:
    row = max(rows, key=lambda row: row["n"])
    ends = row["truth_low"], row["truth_high"]
    return Point(panel, _whose(report), place, row["truth"], *ends, yardstick=True)


def _model(row: Row, panel: str, series: str, place: object) -> Point:
    ends = row["predicted_low"], row["predicted_high"]
    return Point(panel, series, place, row["predicted"], *ends)


def _against(row: Row, panel: str, label: str) -> Point:
    own = _model(row, panel, "", row["truth"])
    return own._replace(label=label, place_low=row["truth_low"], place_high=row["truth_high"])


def _diagonal(points: list[Point]) -> str:
    return charts.agreement(points, "true share", "the model's share", percent=True)


def subgroup_shares(report: ReportData) -> Blocks:
    rows = report.view(
        "distributions", "group_by <> 'all' and position > 0", JUDGED, ASKED, report.bare
    )
    # The second of two options mirrors the first.
    pairs = {name for name, own in report.prepared.measures.items() if len(own.options or ()) == 2}
    cases = report.best_first(r for r in rows if r["position"] == 1 or r["question"] not in pairs)
    if not (rows := first(cases, MAX_DIAGONALS)):
        return
    name, several = report.namer(rows, "model", "setup"), len(grouped(rows, "question")) > 1

    def label(row: Row) -> str:
        question = f"{report.label(row['question'])}: " * several
        return f"{report.spell(row, 'group_value')} ({question}{report.option(row)})"

    points = [
        _against(row, name(row), label(row))
        for own in grouped(rows, "model", "setup").values()
        for row in thinned(own)
    ]
    yield Figure(
        titled("Shares in subgroups", report.shared(rows, "question", *SERIES)),
        "A point is one option in one subgroup, small ones aside, with 95% intervals. On the line, "
        "the model is right. The furthest off are named.",
        _diagonal(points),
    )
    yield from left_out(len(cases) - MAX_DIAGONALS, "model", "distributions")


def distances(report: ReportData) -> Blocks:
    yield from table(
        "Distances from people's shares, beside their yardsticks",
        "distances",
        report.view("distances", OVERALL, ASKED, report.bare),
        report.names("question", "setup", "model") | {"metric": lambda r: metric_name(r["metric"])},
        {"the model": plain("value")} | {name: plain(key) for key, name in YARDSTICKS.items()},
    )


def estimates(report: ReportData) -> Blocks:
    if not (report.study.data.labelled and (rows := report.view("estimates", OVERALL, ASKED))):
        return
    yield (
        "A random subsample's own answers correct the model's predictions for everyone else "
        "(PPI++). The corrected interval holds however wrong the model is."
    )
    for means in (False, True):
        same = [r for r in rows if report.is_number(r) == means]
        # Two numbers would put two units on one axis.
        same = first(grouped(same, "question"), 1) if means else same
        if drawn := first(grouped(first(report.best_first(same), 3), *CASE), MAX_QUESTIONS):
            yield _estimates(report, drawn[: charts.MAX_LINES], "mean" if means else "share")
    yield from table(
        "Corrected estimates",
        "estimates",
        [*rows, *report.view("estimates", "group_by <> 'all'", ASKED)],
        report.names("question", *SERIES, "group_value") | {"option": report.option},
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
        place = name(row) + ("" if what == "mean" else f": {report.option(row)}")
        points += [
            point(row, "", "corrected", place, "estimate"),
            Point("", "people alone", place, row["human_estimate"], yardstick=True),
            Point("", "model alone", place, row["model_estimate"], yardstick=True),
        ]
    title = titled(f"Corrected {what}s", report.shared(rows, *CASE))
    return Figure(title, INTERVALS, charts.dots(points, what, percent=what == "share"))
