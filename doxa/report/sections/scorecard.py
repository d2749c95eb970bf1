"""The verdict as a report opens with it, and the tables that the papers report."""

from doxa.report.blocks import Aside, Blocks, Bullets, Folded, Ranking
from doxa.report.privacy.omissions import NO_RESPONDENTS, PROMISE
from doxa.report.report_data import ReportData
from doxa.text import count
from doxa.verdict.parts import SCREEN_CARDS

OPEN_NOTES, OPEN_CAUTIONS = 2, 4
"""More would push the first figure far down the page."""


def opening(report: ReportData) -> Blocks:
    found = report.verdict
    if found.ranking:
        yield Ranking(found.ranking, found.ranking_legend)
    yield from found.cards[:SCREEN_CARDS]
    if rest := found.cards[SCREEN_CARDS:]:
        yield Folded(count(len(rest), "more card"), rest)
    if not found.cards:
        # A run that was scored without a scorecard has only these.
        yield from found.tables
        yield Aside(found.legend) if found.tables else "There are too few answers for a verdict."
    for block, most, noun in (
        (Bullets("Take care", found.cautions, "cautions"), OPEN_CAUTIONS, "caution"),
        (Bullets("", found.notes, "notes"), OPEN_NOTES, "note"),
    ):
        if block.lines:
            yield block._replace(lines=block.lines[:most])
        if more := block.lines[most:]:
            yield Folded(count(len(more), f"more {noun}"), [block._replace(title="", lines=more)])
    if report.omissions:
        title = "Some figures are kept back, to protect respondents"
        yield Folded(title, [Bullets("", report.omissions, "plain")])


def papers(report: ReportData) -> Blocks:
    found = report.verdict
    if found.cards and found.tables:
        yield from found.tables
        yield Aside(found.legend)


def small_print(report: ReportData) -> Blocks:
    promise = PROMISE if report.study.data.path else NO_RESPONDENTS
    yield Aside(
        f"{promise} Where a study is large, a figure shows its best-ranked models and its first "
        "questions and subgroups, and `doxa export` has them all."
    )
