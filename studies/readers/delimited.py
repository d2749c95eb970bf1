"""CSV, TSV and their kin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from doxa.errors import InputError
from doxa.studies.readers.grid import HEAD_ROWS, Row, open_grid
from doxa.studies.readers.source import Source, check_limit
from doxa.studies.readers.text import decode

MAX_MEGABYTES = 1_000
MAX_CELL_CHARACTERS = 1_000_000
SEPARATORS = "\t;,|"


def open_delimited(path: Path, encoding: str | None) -> Source:
    check_limit(path, path.stat().st_size // 10**6, MAX_MEGABYTES, "MB for a text file")
    content = decode(path.read_bytes(), encoding).encode()
    if b"\0" in content:
        raise InputError(
            f"{path.name} is not a text table. Doxa reads CSV, TSV, Excel, Parquet, SPSS, Stata "
            "and SAS files by their endings. For UTF-16 text, set data.encoding."
        )
    # Excel reads the separator from such a first line.
    content = re.sub(rb'\A"?sep=."?(?=[\r\n])', b"", content)
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    separator = max(SEPARATORS, key=lambda candidate: _regularity(content, candidate))
    return open_grid(path, lambda: _rows(path, content, separator), separator)


def _lines(content: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline=None)


def _regularity(content: bytes, separator: str) -> tuple[int, int]:
    """How many of the first rows this separator cuts into one number of cells, and that number."""
    head = csv.reader(_lines(content[:MAX_CELL_CHARACTERS].decode(errors="ignore").encode()),
                      delimiter=separator, skipinitialspace=True)  # fmt: skip
    widths = Counter(len(row) for row in islice(filter(None, head), HEAD_ROWS))
    split = [(rows, width) for width, rows in widths.items() if width > 1]
    return max(split, default=(0, 0))


def _rows(path: Path, content: bytes, separator: str) -> Iterator[Row]:
    reader = csv.reader(_lines(content), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path.name}, line {line}: a quotation mark is out of place or never closed "
            f'({error}). Inside a quoted cell, write it twice: "".'
        ) from None
