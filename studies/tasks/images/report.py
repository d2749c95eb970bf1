"""An images study's report: a picture has no persona in which to find shortcuts."""

from doxa.studies.tasks.predict import report

OUTLINE = report.OUTLINE._replace(
    sections={title: parts for title, parts in report.SECTIONS.items() if title != "Shortcuts"}
)
