"""The ways in which simulated respondents are known to differ from people."""

from doxa.report import charts
from doxa.report.blocks import Blocks, Figure, first, left_out, table, titled
from doxa.report.charts import Point
from doxa.report.formats import across, bracketed, plain, point, size, spread, word
from doxa.report.privacy.subtraction import MIN_PEOPLE
from doxa.report.report_data import CASE, SERIES, ReportData
from doxa.verdict.parts import ASKED, OVERALL, grouped
from doxa.verdict.scoreboard import metric_name

MAX_PANELS = 6
MAX_DRAWN = 30
REPLIES = (
    "answer_rate",
    "off_target_rate",
    "refusal_rate",
    "option_mass",
    "order_effect",
    "sd_ratio",
)


def gaps(report: ReportData) -> Blocks:
    rows = report.view("gaps", ASKED, report.bare)
    known = [row for row in rows if None not in (row["true_spread"], row["predicted_spread"])]
    for means in (False, True):
        same = [row for row in known if report.is_number(row) == means]
        if drawn := first(grouped(same, "setup"), MAX_PANELS):
            points = [
                point(
                    r, report.shared([r], "setup"), r["model"], r["true_spread"], "predicted_spread"
                )
                for r in drawn
            ]
            yield Figure(
                f"Gaps between subgroups, in {'means' if means else 'shares'}",
                "A point is one question under one way of grouping people. Above the line the "
                "model exaggerates the gaps, and below it the model flattens them.",
                charts.agreement(points, "people's spread", "the model's spread"),
            )
    yield from table(
        "Gaps between subgroups. An exaggeration of 1 and a structure (their order) of 1 are right",
        "gaps",
        rows,
        report.names("question", "setup", "model", "group_by"),
        {
            "people's spread": plain("true_spread"),
            "the model's": plain("predicted_spread"),
            "exaggeration": plain("exaggeration"),
            "structure": plain("structure"),
            "subgroups": word("subgroups"),
        },
    )


def correlations(report: ReportData) -> Blocks:
    rows = report.view("correlations", ASKED, report.bare, "difference is not null")
    if not rows:
        return
    points = [
        Point(report.shared([r], "setup"), r["model"], r["truth"], r["predicted"], slot=r["slot"])
        for r in first(grouped(rows, "setup"), MAX_PANELS)
    ]
    yield Figure(
        "Correlations between questions",
        "A point is a pair of questions. On the line, the model's answers go together as people's "
        "do.",
        charts.agreement(points, "among people's answers", "among the model's answers"),
    )
    yield from table(
        "Correlations between questions, the largest differences first",
        "correlations",
        sorted(rows, key=lambda row: -abs(row["difference"])),
        {"questions": lambda row: f"{report.label(row['a'])}, {report.label(row['b'])}"}
        | report.names("setup", "model"),
        {
            "the model": plain("predicted"),
            "people": plain("truth"),
            "difference": bracketed("difference"),
            "n": size(),
        },
    )


def calibration(report: ReportData) -> Blocks:
    cases = grouped(report.view("calibration", ASKED, report.bare), "question", "setup")
    if not (rows := first(cases, MAX_PANELS)):
        return
    name = report.namer(rows, "question", "setup")
    points = [point(row, name(row), row["model"], row["confidence"], "accuracy") for row in rows]
    yield Figure(
        titled("Calibration", report.shared(rows, "setup", "counts")),
        "How often the most probable option is right, by tenths of its probability, with 95% "
        "intervals. Below the line, the model is surer than it should be. A tenth of fewer than "
        f"{MIN_PEOPLE} units is left out.",
        charts.agreement(points, "confidence", "accuracy", joined=True),
    )
    yield from left_out(len(cases) - MAX_PANELS, "panel", "calibration")


def replies(report: ReportData) -> Blocks:
    """Whether replies could be used, and whether the order of the options moved them."""
    rows = report.view(
        "metrics", OVERALL, ASKED, report.bare, f"metric in {REPLIES}", "value is not null"
    )
    effects = [row for row in rows if row["metric"] == "order_effect"]
    cases = grouped(sorted(effects, key=lambda row: -row["value"]), "question", "setup")
    if drawn := first(cases, MAX_DRAWN):
        name = report.namer(drawn, "question", "setup")
        yield Figure(
            titled(
                "Order effects, the largest first",
                report.shared(drawn, "question", "setup", "counts"),
            ),
            "The share of answers that moves when the options are reversed, with 95% intervals.",
            charts.dots([point(r, "", r["model"], name(r)) for r in drawn], "order effect", line=0),
        )
        yield from left_out(len(cases) - MAX_DRAWN, "row", "metrics")
    yield from table(
        "Replies: their shares by kind, and their spread beside people's",
        "metrics",
        spread(rows, CASE, "metric"),
        report.names("question", *SERIES[1:], "model"),
        {metric_name(metric): across(metric, bracketed("value")) for metric in REPLIES},
    )
