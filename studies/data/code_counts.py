"""A column's distinct codes, with the rows that hold them."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from doxa.errors import InputError
from doxa.studies.data.column_names import names_code, names_quantity
from doxa.studies.data.readers import Column, Source, canonical
from doxa.studies.data.readers.codes import are_numbers, as_number, is_blank
from doxa.studies.data.survey import name_rows
from doxa.text import some

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_BAND = re.compile(r"\d+ ?[-\u2013] ?\d+")
_DAY_AND_MONTH = re.compile(rf"(?=.*\d)(\d\d?[-. ]+)?({'|'.join(_MONTHS)})\.?([- ]\d\d?)?", re.I)
_DATE = re.compile(r"\d{4}-\d\d-\d\d( 00:00:00)?|\d\d?[/.]\d\d?[/.]\d{2,4}|\d\d?\. ?[^\W\d]{3}")


@dataclass(frozen=True, eq=False)
class CodeCounts:
    column: Column
    cells: pl.Series
    """Canonical codes."""
    rows: pl.Series
    """Their numbers in the file."""
    padded: Mapping[str, str] = field(default_factory=dict)
    """In a column of postcodes or the like, "02124" by its canonical code "2124"."""
    restored: int = 0
    """The cells that were bands before a spreadsheet made them dates."""

    @cached_property
    def counts(self) -> dict[str, int]:
        """Rows by code, the commonest first."""
        return dict(commonest_first(self.distinct).iter_rows())

    @cached_property
    def distinct(self) -> pl.DataFrame:
        """Each `code` with its `count`, in no order. Ids, weights and incomes have too many codes
        to go through in Python."""
        return self.cells.drop_nulls().alias("code").value_counts()

    @cached_property
    def texts(self) -> list[str]:
        """The codes that are no numbers."""
        return self.cells.filter(~are_numbers(self.cells)).unique().sort().to_list()

    @cached_property
    def missing(self) -> list[str]:
        """The codes of which `is_missing` holds. A number must be declared so."""
        declares = self.column.missing_codes or self.column.missing_ranges
        return list(filter(self.is_missing, self.counts if declares else self.texts))

    def held(self, codes: Iterable[str]) -> list[str]:
        """Those of these codes that some row holds."""
        own = self.distinct["code"]
        return own.filter(own.is_in(list(codes))).sort().to_list()

    def is_missing(self, code: str) -> bool:
        """Whether the file itself says so."""
        if self.column.declares_missing(code):
            return True
        return is_blank(code) and code not in self.column.values

    def describe(self, code: str) -> str:
        if label := self.column.values.get(code):
            return f'{code} "{label}"'
        return self.padded.get(code, code) if as_number(code) is not None else f'"{code[:60]}"'

    def cite(self, codes: Collection[str]) -> str:
        """The codes and where they are, to follow "holds"."""
        rows = self.rows.filter(self.cells.is_in(list(codes)))
        return f"{some([self.describe(code) for code in in_order(codes)])} on {name_rows(rows)}"

    def with_bands_restored(self) -> "CodeCounts":
        """Undo a spreadsheet's reading of the band 3-9 as the ninth of March."""
        if not any(map(_BAND.fullmatch, self.texts)):
            return self
        if dates := [code for code in self.counts if _DATE.fullmatch(code)]:
            raise InputError(
                f'column "{self.column.name}" holds {self.cite(dates)}. A spreadsheet has turned '
                "bands such as 3-9 into dates. Use the original file, or type the bands back as "
                "text."
            )
        bands = {}
        for code in self.counts:
            if found := _DAY_AND_MONTH.fullmatch(code):
                ends = _MONTHS.index(found[2].lower()) + 1, int(re.findall(r"\d+", code)[0])
                bands[code] = f"{min(ends)}-{max(ends)}"
        if not bands:
            return self
        restored = sum(self.counts[code] for code in bands)
        return replace(self, cells=self.cells.replace(bands), restored=restored)


def commonest_first(codes: pl.DataFrame) -> pl.DataFrame:
    return codes.sort(["count", "code"], descending=[True, False])


def count_codes(source: Source, columns: Sequence[Column]) -> dict[str, CodeCounts]:
    """Over all of a file's rows, by column name."""
    cells = source.read([column.name for column in columns])
    return {column.name: codes_in(column, cells[column.name]) for column in columns}


def codes_in(column: Column, written: pl.Series) -> CodeCounts:
    rows = pl.int_range(1, len(written) + 1, eager=True)
    return CodeCounts(column, canonical(written), rows, padded_codes(column, written))


def padded_codes(column: Column, written: pl.Series) -> dict[str, str]:
    """The codes whose leading zeros are part of them, by their canonical forms.

    Some programs pad quantities too, as in the age 09 or the income 025000.
    """
    held = written.drop_nulls().str.strip_chars()
    padded = held.filter(held.str.contains("^0[0-9]+$")).unique().sort(descending=True)
    if padded.is_empty() or column.values or held.str.contains(r"^-?[0-9]*\.[0-9]+$").any():
        return {}
    if not names_code(column.name, column.label):
        width = min(map(len, padded))
        is_uneven = held.str.contains(f"^[0-9]{{1,{width - 1}}}$").any()
        if width < 3 or is_uneven or names_quantity(column.name, column.label):
            return {}
    return dict(zip(canonical(padded), padded, strict=True))


def in_order(codes: Iterable[str]) -> list[str]:
    """Numbers by size, then text by the numbers in it and by alphabet: 3-9 before 10-19."""

    def key(code: str) -> tuple[bool, float, list[str]]:
        number = as_number(code)
        parts = re.split(r"([0-9]+)", code.casefold())
        return number is None, number or 0, [p.zfill(20) if p.isdigit() else p for p in parts]

    return sorted(codes, key=key)
