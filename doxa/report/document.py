"""A report's sections in order, and the files that it and its figures go to."""

from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from doxa.client.connection import Client
from doxa.client.status import RunStatus
from doxa.errors import InputError
from doxa.report.blocks import Figure, Section
from doxa.report.outline import Outline, Part
from doxa.report.page import SIGNATURE, report_page
from doxa.report.report_data import ReportData
from doxa.report.sections import comparisons, forecasts, scorecard, wording
from doxa.report.sections.methods import methods
from doxa.saving import ending_of, replacing, run_stem


def write(client: Client, status: RunStatus, target: Path | None, figures: Path | None) -> Path:
    stem, target = run_stem(status.study, status.run), target or Path()
    if target.is_dir():
        target /= f"{stem}.html"
    if target.is_file() and not _is_report(target):
        raise InputError(f"{target} exists, and is not a Doxa report. Choose another name.")
    ending_of(target, ["html", "htm"])
    with client.many_queries(), replacing(target) as draft:
        report = ReportData(client, status)
        sections = contents(report)
        drawn = [block for part in sections for block in part.blocks if isinstance(block, Figure)]
        names = {figure: f"{stem}-figure-{number}.svg" for number, figure in enumerate(drawn, 1)}
        draft.write_text(report_page(report.status, sections, names), encoding="utf-8")
    if figures:
        for figure, name in names.items():
            with replacing(figures / name) as draft:
                draft.write_text(figure.svg, encoding="utf-8")
    return target.absolute()


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return SIGNATURE.encode() in file.read(300)


def contents(report: ReportData) -> list[Section]:
    """A section with nothing to show is left out."""
    own: Outline = resolve_name(report.task.report)
    opening: dict[str, tuple[Part, ...]] = {
        "Verdict": (scorecard.opening,),
        "Forecasts": (forecasts.forecasts,),
        **own.opening,
        "Wording": (wording.wording,),
    }
    rest: dict[str, tuple[Part, ...]] = {
        "Drift": (comparisons.drift,),
        **own.sections,
        "The papers' tables": (scorecard.papers,),
        "Methods": (partial(methods, own=own), scorecard.small_print),
    }
    sections = (
        Section(title, [block for part in parts for block in part(report)], title in opening)
        for title, parts in (opening | rest).items()
    )
    return [section for section in sections if section.blocks]
