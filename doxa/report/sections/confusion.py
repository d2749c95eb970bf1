"""Which answers a model gives for each true one."""

from collections import Counter
from functools import partial

from doxa.report import charts
from doxa.report.blocks import Blocks, Figure, figures, first, titled
from doxa.report.privacy.row_rules import REST
from doxa.report.report_data import CASE, ReportData
from doxa.verdict.parts import ASKED, OVERALL, Row, grouped

MAX_PANELS = 6
MAX_OPTIONS = 30
UNUSABLE = "(unusable)"


def confusion(report: ReportData) -> Blocks:
    questions = report.rows("select question, options from questions where run = $run")
    options = {row["question"]: row["options"] for row in questions}
    rows = [
        row
        for same in grouped(report.view("confusion", OVERALL, ASKED, report.bare), *CASE).values()
        if len(options[same[0]["question"]]) <= MAX_OPTIONS
        for row in _without_idle_fallback(same)
    ]
    yield from figures(
        grouped(rows, "question"),
        lambda own: _figure(report, own, options[own[0]["question"]]),
        "confusion",
    )


def _without_idle_fallback(rows: list[Row]) -> list[Row]:
    strict = [row for row in rows if not row["with_fallback"]]
    helped = [row for row in rows if row["with_fallback"]]
    unusable = [sum(r["answers"] for r in part if r["answer"] is None) for part in (strict, helped)]
    return strict + (helped if unusable[1] < unusable[0] else [])


def _figure(report: ReportData, rows: list[Row], options: list[str]) -> Figure:
    cases = report.best_first(rows)
    rows = first(cases, MAX_PANELS)
    shown = partial(report.results.shown, rows[0]["question"])
    name = report.namer(rows, "model", "setup")
    answers = [*options, *([None] if any(row["answer"] is None for row in rows) else [])]
    matrices = []
    for same in grouped(rows, "model", "setup", "with_fallback").values():
        truths = [truth for truth in (*options, REST) if any(r["truth"] == truth for r in same)]
        shares: Counter[tuple[str, str | None]] = Counter()
        for row in same:
            shares[row["truth"], row["answer"]] += row["share"]
        matrices.append(
            charts.Matrix(
                name(same[0]) + (", with fallback" if same[0]["with_fallback"] else ""),
                [shown(truth) for truth in truths],
                [shown(answer or UNUSABLE) for answer in answers],
                [[shares[truth, answer] for answer in answers] for truth in truths],
            )
        )
    note = "Each row gives the shares of answers for one true option."
    if len(cases) > MAX_PANELS:
        note += f" These are the {MAX_PANELS} best-ranked of {len(cases):,}."
    if any(row["truth"] == REST for row in rows):
        note += " The rest are the options that too few people gave, with the next if need be."
    if any(row["with_fallback"] for row in rows):
        note += " With fallback, an off-target reply counts as the option that CLIP found nearest."
    return Figure(
        titled("Confusion", report.shared(rows, "question", "setup", "counts")),
        note,
        charts.heat(matrices, "answer", "truth"),
    )
