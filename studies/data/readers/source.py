"""What every reader returns, and the limits that they share."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from doxa.errors import InputError, suggest
from doxa.studies.data.readers.codes import as_number
from doxa.text import count, fold_name, some

MAX_ROWS = 5_000_000
MAX_COLUMNS = 50_000
_SEARCH = "`doxa variables FILE WORD` searches the columns and their labels."


@dataclass(frozen=True)
class Column:
    name: str
    label: str | None = None
    values: Mapping[str, str] = field(default_factory=dict)
    """Value labels, by canonical code."""
    missing_codes: frozenset[str] = frozenset()
    missing_ranges: Sequence[tuple[float, float]] = ()
    levels: Sequence[str] = ()
    """The texts that an R factor can hold, in its order."""
    ordered: bool = False
    heading: str | None = None
    """What the header calls it, where that alone may not tell it from other columns."""

    def declares_missing(self, code: str) -> bool:
        if code in self.missing_codes:
            return True
        number = as_number(code) if self.missing_ranges else None
        return number is not None and any(lo <= number <= hi for lo, hi in self.missing_ranges)


@dataclass(frozen=True)
class Source:
    path: Path
    columns: Sequence[Column]
    load: Callable[[Sequence[str]], pl.DataFrame]
    """The reader's part of `read`."""
    readings: list[str] = field(default_factory=list)
    """Each decision taken about the file, as a sentence. Reading its rows adds to them."""
    load_as_written: Callable[[Sequence[str]], pl.DataFrame] | None = None
    """For a format in which `load` respells numbers."""
    digest: Callable[[], str] | None = None
    """For a table that is no file, what takes the place of the file's hash."""

    def __post_init__(self) -> None:
        if not self.columns:
            raise InputError(f"{self.path.name} is empty.")
        check_limit(self.path, len(self.columns), MAX_COLUMNS, "columns")

    def column(self, name: str) -> Column:
        """The column of this name, in any letter case, or else of this heading or label."""
        found = self.matches(name)
        if len(found) > 1:
            choices = some([f'"{c.name}"' + (f" ({c.label})" if c.label else "") for c in found])
            raise InputError(
                f'{self.path.name} has {len(found)} columns "{name}". Name one of {choices}.'
            )
        if not found:
            hint = suggest(name, [column.name for column in self.columns])
            search = "" if self.digest else f" {_SEARCH}"
            raise InputError(f'{self.path.name} has no column "{name}". {hint}{search}')
        return found[0]

    def matches(self, name: str) -> list[Column]:
        folded = fold_name(name)
        alike = self._by_folded_name.get(folded, [])
        return (
            [column for column in alike if column.name == name]
            or alike
            or [c for c in self.columns if c.heading and fold_name(c.heading) == folded]
            or [c for c in self.columns if c.label and fold_name(c.label) == folded]
        )

    def read(self, names: Sequence[str], *, as_written: bool = False) -> pl.DataFrame:
        """These columns as text, with null for an empty cell and a point for a decimal comma."""
        load = (self.load_as_written if as_written else None) or self.load
        with reading(self.path):
            frame = load(list(dict.fromkeys(names)))
        check_limit(self.path, frame.height, MAX_ROWS, "rows")
        return frame.select(pl.all().cast(pl.String).replace("", None))

    def sha256(self) -> str:
        if self.digest:
            return self.digest()
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def decisions(self) -> tuple[str, ...]:
        """The readings so far, each once."""
        return tuple(dict.fromkeys(self.readings))

    @cached_property
    def _by_folded_name(self) -> dict[str, list[Column]]:
        index: dict[str, list[Column]] = {}
        for column in self.columns:
            index.setdefault(fold_name(column.name), []).append(column)
        return index


def told_apart(columns: Sequence[Column], readings: list[str]) -> list[Column]:
    """Two columns Q2 become Q2__1 and Q2__2. Neither keeps Q2, which could mean either."""
    shared = {name: n for name, n in Counter(column.name for column in columns).items() if n > 1}
    taken = {column.name for column in columns}
    seen: Counter[str] = Counter()
    renamed = []
    for column in columns:
        name = column.name
        while name in taken and column.name in shared:
            seen[column.name] += 1
            name = f"{column.name}__{seen[column.name]}"
        renamed.append(
            column if name == column.name else replace(column, name=name, heading=column.name)
        )
    if shared:
        readings.append(
            f"Columns that share a name were numbered from the left with __1, __2 and so on: "
            f"{some([f'{n} named {quoted(name)}' for name, n in shared.items()], 4)}."
        )
    return renamed


def quoted(name: str) -> str:
    """A column's name for a sentence. Some exports use a whole question as the name."""
    return f'"{name}"' if len(name) <= 60 else f'"{name[:57]}..."'


def rows_were(rows: int) -> str:
    return f"{count(rows, 'row')} {'was' if rows == 1 else 'were'}"


def several_tables(path: Path, kind: str, listed: str, hint: str = "") -> InputError:
    return InputError(
        f"{path.name} has several {kind}: {listed}. "
        f"Name one with data.sheet, or --sheet on the command line.{hint}"
    )


def check_limit(path: Path, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(
            f"{path.name} is past the limit of {limit:,} {unit}. "
            "Save the part that the study needs as a file of its own."
        )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report a damaged file as bad input. Each format's library has exceptions of its own."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{path.name} cannot be read: {cause or 'it is damaged.'}") from error
