"""The table within a sheet of cells: below any title, above any notes, without empty rows."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from doxa.errors import InputError
from doxa.studies.nonresponse import is_non_answer
from doxa.studies.readers.codes import as_number, is_blank
from doxa.studies.readers.numerals import decimal_mark, plain_numbers
from doxa.studies.readers.source import MAX_ROWS, Column, Source

HEAD_ROWS = 100
BATCH_ROWS = 20_000
_UNIT = re.compile(r"-*|\([^\d]*\)|\[[^\d]*\]")
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: Sequence[str]


def open_grid(path: Path, rows: Callable[[], Iterable[Row]], separator: str | None) -> Source:
    """`rows` gives the sheet from its top at each call. A workbook has no `separator`."""

    def filled() -> Iterator[Row]:
        return (row for row in rows() if any(map(str.strip, row.cells)))

    head = [row.cells for row in islice(filled(), HEAD_ROWS)]
    if not head:
        raise InputError(f"{path.name} is empty.")
    top = _header_position(head)
    header = head[top]
    labels, extra = _subheaders(head[top + 1 :])
    start = top + 1 + extra
    places = {place: " ".join(name.split()) for place, name in enumerate(header) if name.strip()}
    columns = [Column(name, labels.get(place)) for place, name in places.items()]

    def load(names: Sequence[str]) -> pl.DataFrame:
        place_of = {name: place for place, name in places.items()}
        body = _squared(path, _without_notes(islice(filled(), start, None), header), header)
        frame = _frame(islice(body, MAX_ROWS + 1), {name: place_of[name] for name in names})
        mark = decimal_mark((cell for cells in head[start:] for cell in cells), separator)
        return pl.DataFrame([plain_numbers(path, column, mark) for column in frame])

    return Source(path, columns, load)


def _count(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _header_position(head: Sequence[Sequence[str]]) -> int:
    """The first row that is nearly as full as the fullest ones, as a title is not."""
    # R and pandas leave the first name out, over their row names.
    counts = [_count(cells[1:]) + 1 for cells in head]
    full = sorted(counts)[len(counts) * 9 // 10]
    return next(place for place, count in enumerate(counts) if count >= 0.75 * full)


def _subheaders(below: Sequence[Sequence[str]]) -> tuple[dict[int, str], int]:
    """The question texts under the header, if any, and how many rows there hold no respondent."""
    if not below:
        return {}, 0
    # Qualtrics ends its header with a row of import ids.
    imports = [place for place, cells in enumerate(below[:2]) if "ImportId" in "".join(cells)]
    if imports == [0] or all(_UNIT.fullmatch(cell.strip()) for cell in below[0]):
        return {}, 1
    if imports or _is_wording(below[0], below[1:]):
        return dict(enumerate(below[0])), 1 + len(imports)
    return {}, 0


def _is_wording(cells: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row has a different text over each column of numbers, as no respondent has."""
    if any(cell.replace(" ", "").lower() == "responseid" for cell in cells):
        return True
    over_numbers = [
        cell.strip()
        for cell, *column in zip(cells, *below, strict=False)
        if any(column) and all(as_number(value.strip() or "0") is not None for value in column)
    ]
    texts = {c for c in over_numbers if c[:1].isalpha() and not (is_blank(c) or is_non_answer(c))}
    return len(texts) == len(over_numbers) > 1 and len(below) >= 5


def _without_notes(rows: Iterable[Row], header: Sequence[str]) -> Iterator[Row]:
    """Leave out a repeated header, and the totals and lines of prose that end the sheet."""
    first = next(place for place, name in enumerate(header) if name.strip())
    several = _count(header) > 1
    held: list[Row] = []
    for row in rows:
        if row.cells == header:
            continue
        lead = row.cells[first].strip() if len(row.cells) > first else ""
        if several and (_TOTAL.fullmatch(lead) or (" " in lead and _count(row.cells) == 1)):
            held.append(row)
            continue
        if held:
            yield from held
            held.clear()
        yield row


def _squared(path: Path, rows: Iterable[Row], header: Sequence[str]) -> Iterator[Sequence[str]]:
    """Rows as wide as the header.

    Some programs leave out a row's last cells when they are empty. In a file that writes them
    elsewhere, a short row has lost a cell, and those after it would be misread.
    """
    width = max(place for place, name in enumerate(header) if name.strip()) + 1
    short, writes_empty_ends = None, False
    for row in rows:
        cells = row.cells
        if len(cells) < width:
            short = short or row
            cells = [*cells, *[""] * (width - len(cells))]
        elif len(cells) > len(header) and _count(cells[len(header) :]):
            raise _ragged(path, row, width, "Put quotation marks round a cell with a separator.")
        elif not cells[width - 1]:
            writes_empty_ends = True
        if short and writes_empty_ends:
            raise _ragged(path, short, width, "Complete the row, or remove it.")
        yield cells


def _ragged(path: Path, row: Row, width: int, advice: str) -> InputError:
    return InputError(
        f"{path.name}, line {row.line}: the row has {len(row.cells)} cells, but the header has "
        f"{width}. {advice}"
    )


def _frame(rows: Iterator[Sequence[str]], places: dict[str, int]) -> pl.DataFrame:
    schema = dict.fromkeys(places, pl.String)
    wanted = list(places.values())
    batches = [pl.DataFrame(schema=schema)]
    while batch := [[cells[place] for place in wanted] for cells in islice(rows, BATCH_ROWS)]:
        batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
    return pl.concat(batches, rechunk=True)
