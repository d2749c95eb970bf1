"""Recorded cells that hold the survey's own codes, where a reply would hold words."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import polars as pl

from doxa.adapters.types import Reply
from doxa.studies.config.schema import Study
from doxa.studies.config.variables import Measure
from doxa.studies.data.joining import open_data
from doxa.studies.data.readers import canonical
from doxa.studies.data.readers.codes import as_number, canonical_codes, is_blank, without_code
from doxa.studies.data.ticks import TickList
from doxa.studies.design.wording import Wording
from doxa.text import fold_answer

MAX_CODE_CHARACTERS = 40
"""Longer cells are prose, and need not be looked at one by one."""


class Codes:
    """What the codes of one question mean."""

    def __init__(self, study: Study, measure: Measure, base: Path) -> None:
        self._data, self._base = study.data, base
        self._variable, self._measure = study.variables[measure.name], measure
        self._labels = {fold_answer(label): label for label in measure.options or ()}
        self._missing = set(_spelt(self._variable.missing))
        recode = self._variable.recode
        self._recoded = dict(zip(_spelt(recode), canonical_codes(recode.values()), strict=True))

    def named(self, name: str) -> str | None:
        """The option that has this label or, failing that, this code."""
        (code,) = _spelt([name])
        return (
            self._labels.get(fold_answer(name.strip()))
            or self._labels.get(code)
            or self.option(code)
        )

    def without_gaps(self, rows: pl.DataFrame, *, as_survey: bool) -> pl.DataFrame:
        """Cells that are coded like the survey's own column have its gaps, and its recoding."""
        listed = {*self._labels, *_spelt(self._variable.values or ())}
        if not as_survey:  # An empty reply is the model's own, but R writes a gap as NA.
            return rows if "na" in listed else rows.filter(pl.col("text").ne_missing("NA"))
        gaps = [
            cell
            for cell, code in _short_cells(rows).items()
            if code in self._missing or (_is_empty(code) and code not in listed)
        ]
        rows = rows.filter(pl.col("text").is_not_null(), ~pl.col("text").is_in(gaps))
        if self._measure.options or not self._recoded:
            return rows
        new = {cell: self._recoded.get(code, cell) for cell, code in _short_cells(rows).items()}
        return rows.with_columns(pl.col("text").replace(new))

    def option(self, code: str) -> str | None:
        """The option that a code stands for. A label is no code."""
        if code in self._missing:
            return None
        if self._measure.several:
            return self._ticks.read(code)
        code = self._recoded.get(code, code)
        if not (bands := self._variable.bands):
            return self._values.get(fold_answer(code))
        number = as_number(code)
        holding = (
            k for k, (low, high) in bands.items() if number is not None and low <= number <= high
        )
        return next(holding, None)

    def options(
        self, rows: pl.DataFrame, wording: Wording, *, as_survey: bool
    ) -> tuple[dict[str, str], str | None]:
        """The option of each cell that is a code; and a doubt, if the cells have two readings.

        "2" may be the code of the option "1 child", and also the option "2 children". The cells
        that fit only one reading decide for all. Failing those, a column like the survey's
        holds codes, and a written reply does not.
        """
        cells, listed = _short_cells(rows), self._measure.options or ()
        numeric = any(as_number(code) is not None for code in cells.values())
        if self._variable.values is None and not numeric:
            return {}, None
        by_code = {cell: label for cell, code in cells.items() if (label := self.option(code))}
        bare = [
            cell for cell, code in cells.items() if cell in by_code or as_number(code) is not None
        ]
        by_rules = {
            cell: label for cell in bare if (label := wording.read(Reply(cell), listed).answer)
        }
        coded = {
            cell: label for cell, label in by_code.items() if cells[cell] != fold_answer(label)
        }
        clashes = sorted(cell for cell in coded if by_rules.get(cell, coded[cell]) != coded[cell])
        if not clashes:
            return coded, None
        only_codes, only_replies = by_code.keys() - by_rules, by_rules.keys() - by_code
        if bool(only_codes) != bool(only_replies):
            return coded if only_codes else {}, None
        cell = clashes[0]
        taken, other = (coded, by_rules) if as_survey else (by_rules, coded)
        return coded if as_survey else {}, (
            f'"{cell}" for {self._measure.name} is read as "{taken[cell]}", though as '
            f'{"a written reply" if as_survey else "a code"} it would be "{other[cell]}"'
        )

    @cached_property
    def _ticks(self) -> TickList:
        options = self._measure.options or ()
        return TickList({o: o for o in options} if self._variable.columns else self._values)

    @cached_property
    def _values(self) -> dict[str, str]:
        if self._variable.quantiles:  # its `values` number the classes, and are not in the data
            return {}
        if (values := self._variable.values) is not None:
            return dict(zip(_spelt(values), values.values(), strict=True))
        source = open_data(self._data, self._base)
        in_file = source.column(self._measure.column).values
        known = {
            code: self._labels.get(fold_answer(without_code(label, code)))
            for code, label in in_file.items()
        }
        return {fold_answer(code): label for code, label in known.items() if label}


def _is_empty(code: str) -> bool:
    """A spreadsheet's error, such as #DIV/0!, is no reply of the model's either."""
    return not code or is_blank(code) or (code.startswith("#") and code.endswith(("!", "?")))


def _spelt(codes: Iterable[object]) -> list[str]:
    return [fold_answer(code) for code in canonical_codes(codes)]


def _short_cells(rows: pl.DataFrame) -> dict[str, str]:
    """Each distinct cell that could be a code, with its spelling as one."""
    cells = rows["text"].drop_nulls().unique()
    cells = cells.filter(cells.str.len_chars() <= MAX_CODE_CHARACTERS)
    return dict(zip(cells, map(fold_answer, canonical(cells).fill_null("")), strict=True))
