"""The sections of each task's report, in order."""

from functools import partial
from pkgutil import resolve_name

from doxa.report import comparisons
from doxa.report.blocks import Aside, Blocks, Bullets, Section, section
from doxa.report.kept_back import PROMISE
from doxa.report.methods import methods
from doxa.report.outline import Outline, Part
from doxa.report.source import Source
from doxa.verdict import verdict


def contents(source: Source) -> list[Section]:
    """A section with nothing to show is left out."""
    own: Outline = resolve_name(source.study.type.report)
    outline: dict[str, tuple[Part, ...]] = {
        "Verdict": (_verdict,),
        "Drift": (comparisons.drift,),
        **own.sections,
        "Methods": (partial(methods, own=own),),
    }
    sections = (section(title, *(part(source) for part in outline[title])) for title in outline)
    return [made for made in sections if made.blocks]


def _verdict(source: Source) -> Blocks:
    found = verdict(source.client, source.status)
    if found.findings:
        yield Bullets("", found.findings, "findings")
    if found.cautions:
        yield Bullets("Take care", found.cautions, "cautions")
    if source.kept_back:
        yield Bullets("Kept back, to protect respondents", source.kept_back, "plain")
    yield from found.tables
    if not found.tables:
        yield "There are too few answers for a verdict."
    yield Aside(
        f"{found.legend if found.tables else ''} {PROMISE} Where a study is large, a figure shows "
        "its first questions, arms and subgroups, and `doxa export` has them all."
    )
