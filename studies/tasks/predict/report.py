"""The sections of a predict study's report, and its sentences for the methods."""

from collections.abc import Iterator
from typing import cast

from doxa.report.outline import Outline, Part
from doxa.report.report_data import ReportData
from doxa.report.sections import (
    comparisons,
    distributions,
    effects,
    known_failures,
    questionnaires,
    subgroups,
)
from doxa.report.sections.confusion import confusion
from doxa.studies.config.task_type import EXAMPLES
from doxa.studies.tasks.predict import report_scores as scores
from doxa.studies.tasks.predict.design import PredictDesign
from doxa.text import in_words
from doxa.verdict.parts import listed

WAYS = {
    "probabilities": "read from the probabilities of the options",
    "text": "read from the written reply",
    "distribution": "the shares that the model stated",
}
CONSTANTS = {"majority", "median", "mean"}


def _data(report: ReportData) -> Iterator[str]:
    weight = report.study.data.weight
    if weight or not report.study.design.precision:
        yield f"Figures are {f'weighted by {weight}' if weight else 'unweighted'}."


def how_chosen(report: ReportData) -> str:
    ways = (WAYS[cast(PredictDesign, design).answer] for design in report.study.arms.values())
    return f"Choices were {' or '.join(dict.fromkeys(ways))}."


def _design(report: ReportData) -> Iterator[str]:
    designs = cast(list[PredictDesign], list(report.study.arms.values()))
    asked = [report.prepared.measures[name] for name in report.study.questions]
    if any(model.done for model in report.status.asked) and any(m.options for m in asked):
        yield how_chosen(report)
        if all(design.counterbalance for design in designs):
            yield "The order of the options was counterbalanced."
    yield from questionnaires.methods(report)
    if report.conditions.varies(EXAMPLES):
        counts = in_words(report.conditions.levels(EXAMPLES), "or")
        yield f"Prompts showed {counts} examples with their true answers."
    if any(design.fallback for design in designs):
        yield (
            "For a reply that stayed off-target or cut short, and never for a refusal, CLIP chose "
            "the nearest option. Its choices count only in the figures marked as with fallback."
        )


def _analysis(report: ReportData) -> Iterator[str]:
    data = report.study.data
    parts = {"weights": data.weight, "strata": data.strata, "clusters": data.cluster}
    design = [f"{what} ({column})" for what, column in parts.items() if column]
    yield (
        "Accuracy counts a refused, empty, truncated or off-target reply as wrong, and other "
        "metrics use the usable replies. Intervals are 95%, by Taylor linearisation"
        f"{f' with {listed(design)}' if design else ''}, and Wilson's for shares."
    )
    yield from effects.methods(report)
    if any(report.results.baselines.get(m.model) in CONSTANTS for m in report.status.models):
        yield "A majority, median or mean is the population's, with the unit itself included."


OPENING: dict[str, tuple[Part, ...]] = {
    "Effects": (effects.effects,),
    "Regressions": (effects.coefficients,),
    "Predicted and true": (distributions.distributions,),
    "For whom it fails": (
        subgroups.failures,
        distributions.subgroup_shares,
        subgroups.failure_table,
    ),
}
SECTIONS: dict[str, tuple[Part, ...]] = {
    "Effects by subgroup": (effects.subgroup_effects,),
    "Marginal means": (effects.marginal_means,),
    "Scores": (
        scores.by_question,
        scores.person_by_person,
        scores.by_model,
        scores.by_topic,
        scores.by_count,
        subgroups.score_table,
        distributions.distances,
    ),
    "Scales": (questionnaires.scales,),
    "Multiple selections": (questionnaires.selections,),
    "Comparisons": (comparisons.comparisons, comparisons.against_fewest),
    "Associations": (scores.patterns, scores.associations),
    "Corrected estimates": (distributions.estimates,),
    "Confusion": (confusion,),
    "Known failures": (
        known_failures.gaps,
        known_failures.correlations,
        known_failures.calibration,
        known_failures.replies,
    ),
}
OUTLINE = Outline(OPENING, SECTIONS, _data, _design, _analysis)
