"""An images study's report: a label is right or wrong, and there is no persona for shortcuts."""

from doxa.report.sections import distributions, subgroups
from doxa.studies.tasks.predict import report, report_scores

OUTLINE = report.OUTLINE._replace(
    opening={
        "Predicted and true": (distributions.distributions, report_scores.headlines),
        "For whom it fails": (subgroups.scores_by_subgroup, subgroups.failure_table),
    },
    sections={name: parts for name, parts in report.SECTIONS.items() if name != "Associations"},
)
