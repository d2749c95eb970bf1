"""The sections of each task's report, in order."""

from collections.abc import Callable

from doxa.report import comparisons, fidelity, scores, subgroups
from doxa.report import distributions as shares
from doxa.report import known_failures as habits
from doxa.report.blocks import Aside, Blocks, Bullets, Section, section
from doxa.report.confusion import confusion
from doxa.report.kept_back import PROMISE
from doxa.report.methods import methods
from doxa.report.source import Source
from doxa.verdict import verdict

Part = Callable[[Source], Blocks]

INDIVIDUALS: dict[str, tuple[Part, ...]] = {
    "Scores": (scores.by_question, scores.by_model, scores.by_topic, scores.by_examples),
    "Comparisons": (comparisons.comparisons,),
    "For whom it fails": (subgroups.failures, subgroups.scores_by_subgroup),
    "Distributions": (shares.distributions, shares.subgroup_shares, shares.distances),
    "Corrected estimates": (shares.estimates,),
    "Confusion": (confusion,),
    "Known failures": (habits.gaps, habits.correlations, habits.calibration, habits.replies),
}
OUTLINES: dict[str, dict[str, tuple[Part, ...]]] = {
    "predict": {"Scores": (), "Shortcuts": (scores.associations,)} | INDIVIDUALS,
    "images": INDIVIDUALS,
    "ratings": {
        "Fidelity": (fidelity.overall, fidelity.by_item),
        "Subgroups": (fidelity.by_subgroup,),
        "Gains": (fidelity.gains,),
        "Comparisons": (comparisons.comparisons,),
        "For whom it fails": (subgroups.failures,),
        "Known failures": (habits.correlations,),
    },
}


def contents(source: Source) -> list[Section]:
    """A section with nothing to show is left out."""
    outline: dict[str, tuple[Part, ...]] = {
        "Verdict": (_verdict,),
        "Drift": (comparisons.drift,),
        **OUTLINES[source.status.task],
        "Methods": (methods,),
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
