"""The ways in which simulated respondents are known to differ from people."""

from functools import partial

from doxa.report import charts
from doxa.report.blocks import Blocks, Figure, first, left_out, table, titled
from doxa.report.formats import across, bracketed, plain, point, size, spread, word
from doxa.report.privacy.subtraction import MIN_PEOPLE
from doxa.report.report_data import CASE, SERIES, ReportData
from doxa.report.sections.diagonal import beside_people
from doxa.verdict.parts import ASKED, OVERALL, Row, grouped
from doxa.verdict.scoreboard import metric_name

MAX_PANELS = 6
MAX_MODELS = 3
"""In one panel. They are the best-ranked."""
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
    spreads = [r | {"truth": r["true_spread"], "predicted": r["predicted_spread"]} for r in rows]
    known = [row for row in spreads if None not in (row["truth"], row["predicted"])]
    yield from beside_people(
        report,
        "gaps",
        # Each number has its own unit, so only shares are drawn together.
        [row for row in known if not report.is_number(row)],
        partial(_gap, report),
        title="Gaps between subgroups",
        note="A point is one question under one way of grouping people. Above the line the model "
        "exaggerates the gaps, and below it the model flattens them.",
        axes=("spread of people's shares", "spread of the model's"),
        percent=True,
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


def _gap(report: ReportData, row: Row) -> str:
    return f"{report.label(row['question'])} by {report.label(row['group_by'])}"


def _pair(report: ReportData, row: Row) -> str:
    return f"{report.label(row['a'])} with {report.label(row['b'])}"


def correlations(report: ReportData) -> Blocks:
    rows = report.view("correlations", ASKED, report.bare, "difference is not null")
    yield from beside_people(
        report,
        "correlations",
        rows,
        partial(_pair, report),
        title="Correlations between questions",
        note="A point is a pair of questions. On the line, the model's answers go together as "
        "people's do.",
        axes=("r among people's answers", "r among the model's answers"),
    )
    yield from table(
        "Correlations between questions, the largest differences first",
        "correlations",
        sorted(rows, key=lambda row: -abs(row["difference"])),
        {"questions": partial(_pair, report)} | report.names("setup", "model"),
        {
            "the model": plain("predicted"),
            "people": plain("truth"),
            "difference": bracketed("difference"),
            "n": size(),
        },
    )


def calibration(report: ReportData) -> Blocks:
    best = report.best_first(report.view("calibration", ASKED, report.bare))
    cases = grouped(first(best, MAX_MODELS), "question", "setup")
    if not (rows := first(cases, MAX_PANELS)):
        return
    name = report.namer(rows, "question", "setup")
    points = [point(row, name(row), row["model"], row["confidence"], "accuracy") for row in rows]
    yield Figure(
        titled("Calibration", report.shared(rows, *SERIES)),
        "How often the most probable option is right, by tenths of its probability, with 95% "
        "intervals. Below the line, the model is surer than it should be. A tenth of fewer than "
        f"{MIN_PEOPLE} units is left out.",
        charts.agreement(points, "confidence", "accuracy", joined=True, percent=True),
    )
    yield from left_out(len(cases) - MAX_PANELS, "panel", "calibration")
    yield from left_out(len(best) - MAX_MODELS, "model", "calibration")


def replies(report: ReportData) -> Blocks:
    """Whether replies could be used, and whether the order of the options moved them."""
    rows = report.view(
        "metrics", OVERALL, ASKED, report.bare, f"metric in {REPLIES}", "value is not null"
    )
    yield from table(
        "Replies: their shares by kind, and their spread beside people's",
        "metrics",
        spread(rows, CASE, "metric"),
        report.names("question", *SERIES[1:], "model"),
        {metric_name(metric): across(metric, bracketed("value")) for metric in REPLIES},
    )
