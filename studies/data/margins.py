"""A population's margins, as a census gives them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from doxa.errors import InputError, suggest
from doxa.studies.config.variables import Variable
from doxa.studies.data.readers.codes import as_number, labels_by_code
from doxa.studies.data.summary_table import Row, SummaryTable, whole_of
from doxa.text import fold_answer, fold_name, some

CROSS = " x "
"""Joins the variables of a crossed margin, and their values, as in a subgroup's name."""

Cell = tuple[str | float, ...]
"""A value for each of a margin's variables."""
Options = Mapping[str, Sequence[str] | None]


class Margin(NamedTuple):
    variables: tuple[str, ...]
    shares: dict[Cell, float]
    """They add up to 1."""

    @property
    def name(self) -> str:
        return CROSS.join(self.variables)

    def spell(self, cell: Cell) -> str:
        values = (value if isinstance(value, str) else f"{value:g}" for value in cell)
        return f'{self.name} = "{CROSS.join(values)}"'


class MarginsFile:
    """`options` has those of each variable whose values are settled, and None for a number. Any
    other variable takes its values from this file."""

    def __init__(self, path: Path, variables: Mapping[str, Variable], options: Options) -> None:
        self.table = table = SummaryTable(path)
        self._variables, self._options = variables, options
        self._spellings: dict[tuple[str, str], str] = {}
        self._labels: dict[str, dict[str, str]] = {}
        """By variable, and then by a code or a label as it is compared."""
        columns = {name: table.require(name) for name in ("variable", "value")}
        figure = table.require("share", "percent", "proportion", "count", "population")
        self._are_counts = figure == table.find("count", "population")
        by_margin: dict[tuple[str, ...], list[Row]] = {}
        for row in table.read({**columns, "share": figure}, ["share"]):
            by_margin.setdefault(self._names(row), []).append(row)
        self.margins = [self._margin(names, rows) for names, rows in by_margin.items()]
        if self._are_counts:
            self._check_totals(list(by_margin.values()))

    def _names(self, row: Row) -> tuple[str, ...]:
        declared = self._variables
        known = {fold_name(own.column): name for name, own in declared.items() if own.column}
        known |= {fold_name(name): name for name in declared}
        text = self.table.text(row, "variable")
        names = []
        for part in [text] if fold_name(text) in known else text.split(CROSS):
            name = part if part in declared else known.get(fold_name(part))
            if name is None:
                hint = suggest(part, declared)
                self.table.refuse(row, f"the study has no [variables.{part}]. {hint}")
            if declared[name].new:
                self.table.refuse(row, f'"{name}" is a new question, so it can have no margin.')
            if declared[name].quantiles:
                self.table.refuse(
                    row, f'"{name}" is cut at quantiles, which the weights move. Give it bands.'
                )
            names.append(name)
        if len(set(names)) < len(names):
            self.table.refuse(row, f'"{text}" crosses a variable with itself.')
        return tuple(names)

    def _margin(self, names: tuple[str, ...], rows: list[Row]) -> Margin:
        margin, seen = Margin(names, {}), set()
        for row in rows:
            text = self.table.text(row, "value")
            parts = text.split(CROSS) if len(names) > 1 else [text]
            if len(parts) != len(names):
                self.table.refuse(
                    row, f'"{text}" needs a value for each of {margin.name}, joined by "{CROSS}".'
                )
            cell = tuple(self._value(row, *own) for own in zip(names, parts, strict=True))
            # Two codes may share a label, and then their shares add up.
            if fold_answer(text) in seen:
                self.table.refuse(row, f"{margin.spell(cell)} is given twice.")
            seen.add(fold_answer(text))
            margin.shares[cell] = margin.shares.get(cell, 0) + self.table.figure(row, "share")
        total = sum(margin.shares.values())
        if not total or not (self._are_counts or whole_of(margin.shares.values())):
            listed = some([f"{row['value']} {row['share']}" for row in rows])
            raise InputError(
                f"{self.table.name}: the shares of {margin.name} add up to {total:g}, and not to 1 "
                f'or 100 ({listed}). Head the column "count" if it holds numbers of people.'
            )
        return Margin(names, {cell: share / total for cell, share in margin.shares.items()})

    def _value(self, row: Row, name: str, text: str) -> str | float:
        if name not in self._options:
            return self._spellings.setdefault((name, fold_answer(text)), text)
        options, variable = self._options[name], self._variables[name]
        if options is None:
            low, high = variable.range or (float("-inf"), float("inf"))
            if (number := as_number(text)) is None or not low <= number <= high:
                self.table.refuse(
                    row, f'{name} is a number, and cannot be "{text}". For classes, give it bands.'
                )
            return number
        if name not in self._labels:
            self._labels[name] = {
                fold_answer(code): label
                for values in (variable.values or {}, {option: option for option in options})
                for code, label in labels_by_code(values).items()
            }
        if (label := self._labels[name].get(fold_answer(text))) is None:
            self.table.refuse(row, f'{name} has no value "{text}". {suggest(text, options)}')
        return label

    def _check_totals(self, margins: list[list[Row]]) -> None:
        """Counts of one population agree, so a total that does not has lost or gained a row."""
        totals = [sum(self.table.figure(row, "share") for row in rows) for rows in margins]
        for margin, total in zip(self.margins, totals, strict=True):
            if abs(total / totals[0] - 1) > 0.01:
                raise InputError(
                    f"{self.table.name}: the counts of {margin.name} add up to {total:,.0f}, and "
                    f"those of {self.margins[0].name} to {totals[0]:,.0f}. If they are of "
                    "different populations, give shares."
                )
