"""Excel and OpenDocument workbooks."""

import re
import zipfile
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from doxa.errors import InputError, suggest
from doxa.studies.data.readers.sheet_table import RawSheet, open_sheet
from doxa.studies.data.readers.source import Source, check_limit, quoted, several_tables

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

MAX_MEGABYTES = 1_000
ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_CHART = re.compile(r"xl/(chart|dialog)sheets/[^/]+\.(bin|xml)")


def open_excel(path: Path, sheet: str | None) -> Source:
    import fastexcel

    parts = _parts(path)
    check_limit(path, sum(parts.values()) // 10**6, MAX_MEGABYTES, "MB unpacked for a workbook")
    book = fastexcel.read_excel(path)
    names = [name for name in book.sheet_names if not sheet or name.casefold() == sheet.casefold()]
    if sheet and not names:
        raise InputError(f'{path.name} has no sheet "{sheet}". {suggest(sheet, book.sheet_names)}')
    sheets = _sheets(book, names, charts=sum(bool(_CHART.fullmatch(part)) for part in parts))
    shown = [each for each in sheets if each.height and (sheet or each.visible == "visible")]
    # A cover or a page of notes has one column.
    tables = [each for each in shown if each.width > 1] or shown
    if len(tables) > 1:
        raise several_tables(path, "sheets", ", ".join(each.name for each in tables))
    if not tables:
        raise InputError(f"{path.name} is empty.")
    name, cells = tables[0].name, tables[0].to_polars()
    cells.columns = [str(place) for place in range(cells.width)]

    @cache
    def stored_as_numbers() -> pl.DataFrame:
        # fastexcel makes a number true or false, and text null.
        truths = book.load_sheet(name, header_row=None, dtypes="boolean").to_polars()
        return truths.select(pl.all().is_not_null())

    reading = f"The sheet {quoted(name)} was read."
    if not sheet and len(book.sheet_names) > 1:
        reading = f"Of {len(book.sheet_names)} sheets, {quoted(name)} was read, as the only table."
    return open_sheet(path, RawSheet(cells.lazy(), stored_as_numbers=stored_as_numbers), [reading])


def _sheets(book: "ExcelReader", names: list[str], charts: int) -> "list[ExcelSheet]":
    """A chart has no cells to load. If more sheets fail than are charts, one is damaged."""
    from fastexcel import CalamineError

    sheets = []
    for name in names:
        try:
            sheets.append(book.load_sheet(name, header_row=None, dtypes="string"))
        except CalamineError:
            charts -= 1
            if charts < 0:
                raise
    return sheets


def _parts(path: Path) -> dict[str, int]:
    """The unpacked size of each."""
    if not zipfile.is_zipfile(path):
        return {path.name: path.stat().st_size}
    with zipfile.ZipFile(path) as archive:
        return {member.filename: member.file_size for member in archive.infolist()}
