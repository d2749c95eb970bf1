"""One spelling for each code, whichever program wrote it."""

import re
from collections.abc import Iterable, Mapping
from string import ascii_letters
from typing import TypeVar

import polars as pl

Cells = TypeVar("Cells", pl.Series, pl.Expr)

_DECIMAL = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)$"
# An id such as 12e3 is text. Programs write an exponent with a sign or after a point.
_SCIENTIFIC = r"^[+-]?[0-9](\.[0-9]+[eE][+-]?|[eE][+-])[0-9]{1,2}$"
_NUMBER = re.compile(f"{_DECIMAL}|{_SCIENTIFIC}")
_PLAIN_NUMBER = r"^(?:0|-?[1-9][0-9]*|-?(?:0|[1-9][0-9]*)\.[0-9]*[1-9])$"
# Qualtrics masks a cell with seven stars. Fewer may be a rating.
_BLANK = re.compile(r"\.[a-z_]?|-+|\?|na|n/a|nan|null|<na>|#n/a|#null!|\\n|\*{7,}", re.IGNORECASE)
_NUMBERED = re.compile(r"[(\[]?(-?[0-9]{1,9})(?:_|[.:)\]] | ?= ?)(.+)")
EXTENDED_MISSING = frozenset(f".{letter}" for letter in f"{ascii_letters}_")
"""The missing values of Stata and SAS that carry a reason, such as .d for "don't know"."""


def canonical(cells: Cells) -> Cells:
    """Cells as text: 1, 1.0, "01" and "1 " are all "1", and a cell of spaces is null.

    Letter case is kept, and so is every digit of a long id.
    """
    if isinstance(cells, pl.Series):
        return _respelt(cells.cast(pl.String))
    text = cells.cast(pl.String).str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars()
    text = text.str.replace(r"^\u2212", "-")
    expanded = text.cast(pl.Float64, strict=False).cast(pl.String)
    text = pl.when(text.str.contains(_SCIENTIFIC)).then(expanded).otherwise(text)
    trimmed = (
        text.str.replace(r"^(?:\+|(-))?0*([0-9]*)(?:\.|\.0+|(\.[0-9]*[1-9])0*)?$", "${1}0${2}${3}")
        .str.replace(r"^(-?)0([0-9])", "${1}${2}")
        .replace("-0", "0")
    )
    return pl.when(text.str.contains(_DECIMAL)).then(trimmed).otherwise(text).replace("", None)


def _respelt(cells: pl.Series) -> pl.Series:
    """Respelling is slow, so it is done once for each distinct cell that could need it."""
    written = cells.filter(~cells.str.contains(_PLAIN_NUMBER)).unique()
    if written.is_empty():
        return cells
    return cells.replace(written, written.to_frame("cell").select(canonical(pl.col("cell")))[:, 0])


def canonical_codes(codes: Iterable[object]) -> list[str]:
    """The same for the few codes of a study or a codebook."""
    spelled = canonical(pl.Series([str(code) for code in codes], dtype=pl.String))
    return spelled.fill_null("").to_list()


def labels_by_code(values: Mapping[str, str]) -> dict[str, str]:
    """A variable's `values`, by their canonical codes."""
    return dict(zip(canonical_codes(values), values.values(), strict=True))


def as_number(code: str) -> float | None:
    return float(code) if _NUMBER.match(code) else None


def are_numbers(codes: pl.Series) -> pl.Series:
    return codes.str.contains(_NUMBER.pattern)


def as_numbers(codes: pl.Series) -> pl.Series:
    """Null for a text."""
    return codes.set(~are_numbers(codes), None).cast(pl.Float64)


def is_blank(code: str) -> bool:
    """Whether this is what R, Stata, pandas or a spreadsheet writes for an empty cell."""
    return _BLANK.fullmatch(code) is not None


def without_code(label: str, code: str) -> str:
    """Archives repeat the code in its label: "1. Male", "(1) Male", "1_male"."""
    label = " ".join(label.split())
    numbered = _NUMBERED.fullmatch(label)
    return numbered[2] if numbered and str(int(numbered[1])) == code else label
