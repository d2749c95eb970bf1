"""One trial per subgroup, arm, question and repeat. The prompts are those of the predict task."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import orjson
import polars as pl

from doxa.errors import InputError
from doxa.studies.config.variables import Measure
from doxa.studies.data.published import COLUMNS, Subgroup, is_total
from doxa.studies.data.survey import UNIT
from doxa.studies.design.trials import Slot
from doxa.studies.tasks.predict.design import PredictDesign
from doxa.studies.tasks.predict.task import Predict
from doxa.studies.tasks.toplines.subgroups import RESULTS

EVERYONE = "all"
"""Its unit."""


class Toplines(Predict):
    def applies(self, slot: Slot) -> pl.Expr:
        question = self.measures[slot.question or ""]
        units = [
            unit
            for unit, own in self._results.items()
            if (own if question.new else question.name in own)
        ]
        return pl.col(UNIT).is_in(units or [EVERYONE] * question.new)

    def everyone(self) -> pl.Expr:
        return pl.col(UNIT) == EVERYONE

    def groups(self) -> Sequence[Sequence[str]]:
        return [(name,) for name in self.measures if self.units[name].count()]

    def headline(self, design: PredictDesign, question: str) -> str:
        return "tvd"

    def is_answered(self, question: Measure) -> bool:
        return any(question.name in own for own in self._results.values())

    def notes(self) -> dict[str, int]:
        return {}

    def tables(self) -> Mapping[str, pl.DataFrame]:
        rows = [
            (unit, name, place, people.get(option, 0) / base, base)
            for unit, results in self._results.items()
            for name, own in results.items()
            if (base := sum((people := own["people"]).values()))
            for place, option in enumerate(self.measures[name].options or (), 1)
        ]
        columns = {"unit": str, "variable": str, "option": int, "share": float, "base": float}
        return {"published": pl.DataFrame(rows, columns, orient="row")}

    def named_by(self, has_column: Callable[[str], object]) -> tuple[str, ...]:
        found = (next(filter(has_column, COLUMNS[key]), None) for key in Subgroup._fields)
        return tuple(filter(None, found)) if any(map(has_column, COLUMNS["group_value"])) else ()

    def in_own_terms(self, recorded: pl.DataFrame) -> pl.DataFrame:
        """A subgroup may go by its value alone, and an option by its code in that subgroup."""
        names = []
        for (name,) in self.groups():
            labels = self.study.variables[name].values or {}
            for spelling, label in [*labels.items(), *((v, v) for v in labels.values())]:
                names += [(own, f"{name}-{label}") for own in (spelling, f"{name}-{spelling}")]
        uses = Counter(spelling for spelling, _ in set(names))
        units = {spelling: unit for spelling, unit in names if uses[spelling] == 1}
        totals = {
            own: EVERYONE
            for own in recorded["unit"].unique()
            if is_total(own.rpartition("-")[2]) and own not in self._results
        }
        recorded = recorded.with_columns(pl.col("unit").replace(totals | units))
        if "option" not in recorded.columns:
            return recorded
        codes = [
            (unit, name, code, label)
            for unit, results in self._results.items()
            for name, own in results.items()
            for code, label in own["codes"].items()
            if code not in (self.measures[name].options or ())
        ]
        keys = ["unit", "question", "option"]
        labelled = pl.DataFrame(codes, dict.fromkeys([*keys, "_label"], pl.String), orient="row")
        recorded = recorded.join(labelled, on=keys, how="left", maintain_order="left")
        return recorded.with_columns(option=pl.coalesce("_label", "option")).drop("_label")

    def check(self) -> None:
        groupings = {name for (name,) in self.groups()}
        for arm, design in self.arms.items():
            key = self.study.key_of(arm)
            for name in groupings.intersection(design.ask):
                raise InputError(f'{key}.ask: "{name}" is a group_by of the table, not a question.')
            for name in (name for name in design.persona if self.is_answered(self.measures[name])):
                raise InputError(f'{key}.persona: "{name}" is a question, not a group_by.')
            if design.answer == "text" and design.repeats == 1:
                raise InputError(
                    f"{key}.repeats: one written reply gives a subgroup no shares. Set repeats to "
                    '30 or so, or answer = "distribution".'
                )
        super().check()

    @cached_property
    def _results(self) -> dict[str, dict[str, Any]]:
        """By unit and question. The made-up units of a report's sample prompt have none."""
        cells = self.units.get_column(RESULTS, default=pl.repeat("{}", len(self.units), eager=True))
        return dict(zip(self.units[UNIT], map(orjson.loads, cells), strict=True))
