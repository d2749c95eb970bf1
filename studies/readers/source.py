"""What every reader returns, and the limits that they share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import polars as pl

from doxa.errors import InputError, suggest
from doxa.studies.readers.codes import as_number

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

    def __post_init__(self) -> None:
        if not self.columns:
            raise InputError(f"{self.path.name} is empty.")
        check_limit(self.path, len(self.columns), MAX_COLUMNS, "columns")

    def column(self, name: str) -> Column:
        """The column of this name, in any letter case."""
        alike = self._by_folded_name.get(_fold(name), [])
        found = [column for column in alike if column.name == name] or alike
        if len(found) > 1:
            raise InputError(f'{self.path.name} has {len(found)} columns "{name}". Rename one.')
        if not found:
            hint = suggest(name, [column.name for column in self.columns])
            raise InputError(f'{self.path.name} has no column "{name}". {hint} {_SEARCH}')
        return found[0]

    def read(self, names: Sequence[str]) -> pl.DataFrame:
        """These columns as text, with null for an empty cell and a point for a decimal comma."""
        with reading(self.path):
            frame = self.load(list(dict.fromkeys(names)))
        check_limit(self.path, frame.height, MAX_ROWS, "rows")
        return frame.select(pl.all().cast(pl.String).replace("", None))

    @cached_property
    def _by_folded_name(self) -> dict[str, list[Column]]:
        index: dict[str, list[Column]] = {}
        for column in self.columns:
            index.setdefault(_fold(column.name), []).append(column)
        return index


def _fold(name: str) -> str:
    return "_".join(name.casefold().split())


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
        raise InputError(f"{path.name} cannot be read: {cause}") from error
