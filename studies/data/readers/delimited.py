"""CSV, TSV and their kin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import polars as pl

from doxa.errors import InputError
from doxa.studies.data.readers.decoding import UndecodableError, decode
from doxa.studies.data.readers.sheet_table import HEAD_ROWS, Lines, RawSheet, open_sheet
from doxa.studies.data.readers.source import MAX_COLUMNS, Source, check_limit

MAX_MEGABYTES = 1_000
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_HEAD_CHARACTERS = 1_000_000
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?(?=[\r\n])')  # Excel reads and writes such a first line


def open_delimited(path: Path, encoding: str | None) -> Source:
    check_limit(path, path.stat().st_size // 10**6, MAX_MEGABYTES, "MB for a text file")
    text, encoding = _text(path, encoding)
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    stated = _SEPARATOR_LINE.match(text)
    text = text[stated.end() :] if stated else text
    text = text.rstrip("\r\n") + "\n"
    if stated and stated[1] in SEPARATORS:
        separator = stated[1]
    else:
        separator = max(SEPARATORS, key=lambda candidate: _regularity(text, candidate))
    spaced = _is_spaced(text, separator)
    if spaced or not _is_regular(text, separator):
        text = _made_regular(path, text, separator, spaced or f'{separator} "' in text)
    content = text.encode()
    widths = _widths(content, separator)
    width = int(widths.to_numpy().max())
    check_limit(path, width, MAX_COLUMNS, "columns")
    # Polars takes the number of columns from the first line, which may be a title.
    content = separator.join(map(str, range(width))).encode() + b"\n" + content
    cells = pl.scan_csv(content, separator=separator, infer_schema=False)

    def line_of(row: int) -> int:
        reader = csv.reader(io.StringIO(content.decode(), newline=""), delimiter=separator)
        for _ in islice(reader, row + 1):
            pass
        return reader.line_num  # the line of numbers above makes up for counting from 1

    cut = f"with {SEPARATORS[separator]} between the cells" if width > 1 else "in one column"
    readings = [f"The file was read as {encoding} text, {cut}."]
    return open_sheet(path, RawSheet(cells, lines=Lines(separator, widths, line_of)), readings)


def _text(path: Path, encoding: str | None) -> tuple[str, str]:
    raw = path.read_bytes()
    try:
        decoded = decode(raw, encoding)
    except UndecodableError as error:
        if b"\0" in raw:
            raise _not_text(path, error.line) from None
        raise InputError(f"{path.name}, {error}") from None
    if (place := decoded.text.find("\0")) >= 0:
        raise _not_text(path, decoded.text.count("\n", 0, place) + 1)
    return decoded


def _not_text(path: Path, line: int) -> InputError:
    return InputError(
        f"{path.name} is not a text table: line {line} has a byte that no text has. Doxa knows "
        "Excel, Parquet, SPSS, Stata, SAS, R and zip files by their endings. For UTF-16 text, give "
        "--encoding utf-16, or set data.encoding."
    )


def _head(text: str, separator: str, *, skip_spaces: bool) -> list[list[str]]:
    lines = io.StringIO(text[:_HEAD_CHARACTERS], newline="")
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=skip_spaces)
    return list(islice(filter(None, rows), HEAD_ROWS))


def _regularity(text: str, separator: str) -> tuple[int, int, int]:
    """Of the first rows, how many it cuts into one number of cells, and at all; and that number."""
    rows = _head(text, separator, skip_spaces=True)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max([(n, widths.total(), width) for width, n in widths.items()], default=(0, 0, 0))


def _is_spaced(text: str, separator: str) -> bool:
    """Whether a space follows each separator. Otherwise a cell's first space is its own."""
    later = [cell for row in _head(text, separator, skip_spaces=False) for cell in row[1:] if cell]
    return bool(later) and all(cell.startswith(" ") for cell in later)


def _is_regular(text: str, separator: str) -> bool:
    """Whether quotation marks and line ends are as in RFC 4180. Polars may misread any others."""
    cell = f'(?:"(?:[^"]|"")*"|[^"{separator}\r\n]*)'
    return bool(pl.Series([text]).str.contains(f"\\A(?:{cell}(?:[{separator}]|\r?\n))*\\z").item())


def _made_regular(path: Path, text: str, separator: str, skip_spaces: bool) -> str:
    """A file that has an inch mark in a bare cell, say, or an old Mac's line ends."""
    # Where the rows end in a lone carriage return, so do the lines within a cell.
    lines = io.StringIO(text, newline="" if "\n" in text[:-1] else None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=skip_spaces, strict=True)

    def rows() -> Iterator[list[str]]:
        line = 1
        try:
            for cells in reader:
                yield cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{path.name}, line {line}: a quotation mark is out of place or never closed "
                f'({error}). Inside a quoted cell, write it twice: "".'
            ) from None

    regular = io.StringIO(newline="")
    csv.writer(regular, delimiter=separator).writerows(rows())
    return regular.getvalue()


def _widths(content: bytes, separator: str) -> pl.Series:
    """Each row's number of cells. Polars fills a short row up, and does not say so."""
    marks = content.translate(None, bytes(set(range(256)) - set(f'{separator}"\n'.encode())))
    # Most quoted cells hold no separator, and dropping those first is many times quicker.
    unquoted = re.sub(rb'"[^"]*"', b"", marks.replace(b'""', b""))
    return pl.Series([len(row) + 1 for row in unquoted.split(b"\n")[:-1]])
