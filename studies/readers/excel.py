"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from doxa.errors import InputError, suggest
from doxa.studies.readers.grid import Row, open_grid
from doxa.studies.readers.source import Source, check_limit

MAX_MEGABYTES = 1_000


def open_excel(path: Path, sheet: str | None) -> Source:
    import fastexcel

    check_limit(path, _unpacked_size(path) // 10**6, MAX_MEGABYTES, "MB unpacked for a workbook")
    book = fastexcel.read_excel(path)
    names = [name for name in book.sheet_names if not sheet or name.casefold() == sheet.casefold()]
    if sheet and not names:
        raise InputError(f'{path.name} has no sheet "{sheet}". {suggest(sheet, book.sheet_names)}')
    sheets = [book.load_sheet(name, header_row=None, dtypes="string") for name in names]
    shown = [each for each in sheets if each.height and (sheet or each.visible == "visible")]
    # A cover or a page of notes has one column.
    tables = [each for each in shown if each.width > 1] or shown
    if len(tables) > 1:
        raise InputError(
            f"{path.name} has several sheets: {', '.join(each.name for each in tables)}. "
            "Name one with data.sheet, or --sheet on the command line."
        )
    cells = tables[0].to_polars().fill_null("") if tables else pl.DataFrame()

    def rows() -> Iterator[Row]:
        return (Row(line, row) for line, row in enumerate(cells.iter_rows(), 1))

    return open_grid(path, rows, None)


def _unpacked_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())
