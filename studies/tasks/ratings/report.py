"""The sections of a ratings study's report, and its sentences for the methods."""

from collections.abc import Iterator

from doxa.report.blocks import Blocks
from doxa.report.outline import Outline, Part
from doxa.report.report_data import ReportData
from doxa.report.sections import comparisons, known_failures, subgroups
from doxa.studies.config.task_type import EXAMPLES
from doxa.studies.tasks.ratings import KNOWN, report_fidelity
from doxa.text import in_words


def _data(report: ReportData) -> Iterator[str]:
    yield (
        "A cell is one combination of the persona's variables, and its true rating is its "
        f"respondents' mean. These cells hold {report.sizes.respondents:,} respondents."
    )
    weight = report.study.data.weight
    yield f"Cell means are {f'weighted by {weight}' if weight else 'unweighted'}."


def _design(report: ReportData) -> Iterator[str]:
    shown = {KNOWN: "of the cell's own ratings", EXAMPLES: "examples with their true answers"}
    for factor, what in shown.items():
        if report.conditions.varies(factor):
            yield f"Prompts showed {in_words(report.conditions.levels(factor), 'or')} {what}."


def _analysis(report: ReportData) -> Iterator[str]:
    yield (
        "The fidelity error is the mean absolute error of the ratings that were not shown, "
        "averaged over draws and then over cells. Intervals are 95%, over cells."
    )


def _comparisons(report: ReportData) -> Blocks:
    """With the least that was shown, and with the most. The gains compare the counts."""
    fullest = report.conditions.most(KNOWN, EXAMPLES)
    return comparisons.comparisons(report, f"({report.bare} or {fullest})")


OPENING: dict[str, tuple[Part, ...]] = {
    "Predicted and true": (report_fidelity.by_item,),
    "For whom it fails": (subgroups.failures, subgroups.failure_table),
}
SECTIONS: dict[str, tuple[Part, ...]] = {
    "Fidelity": (report_fidelity.overall,),
    "Subgroups": (report_fidelity.by_subgroup,),
    "Gains": (report_fidelity.gains,),
    "Comparisons": (_comparisons,),
    "Known failures": (known_failures.correlations,),
}
OUTLINE = Outline(OPENING, SECTIONS, _data, _design, _analysis)
