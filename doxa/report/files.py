"""Where a report and its figures go."""

from pathlib import Path

from doxa.client.connection import Client
from doxa.client.status import RunStatus
from doxa.errors import InputError
from doxa.report.contents import contents
from doxa.report.page import SIGNATURE, figures_of, report_page
from doxa.report.source import Source
from doxa.saving import replacing, run_stem


def write(client: Client, status: RunStatus, target: Path | None, figures: Path | None) -> Path:
    stem, target = run_stem(status.study, status.run), target or Path()
    if target.is_dir():
        target /= f"{stem}.html"
    if target.is_file() and not _is_report(target):
        raise InputError(f"{target} exists, and is not a Doxa report. Choose another name.")
    source = Source(client, status)
    with replacing(target) as draft:
        sections = contents(source)
        names = {
            figure: f"{stem}-figure-{number}.svg"
            for number, figure in enumerate(figures_of(sections), 1)
        }
        draft.write_text(report_page(source, sections, names), encoding="utf-8")
    for figure, name in names.items() if figures else ():
        with replacing(Path(figures or "", name)) as draft:
            draft.write_text(figure.svg, encoding="utf-8")
    return target.absolute()


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return SIGNATURE.encode() in file.read(300)
