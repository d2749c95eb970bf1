"""The columns of the models' answers: one for each way in which a unit was asked a question."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from doxa.planning.bundle import Bundle
from doxa.studies.config.task_type import ARM
from doxa.studies.config.variables import Measure
from doxa.studies.data.survey import UNIT
from doxa.verdict.parts import Row, grouped
from doxa.wide.codes import option_codes
from doxa.wide.column import NOT_VALIDATED, Column
from doxa.wide.people import beside, coded

KEYS = ("question", "model", "condition", "variant", "repeat")
"""A unit has at most one answer for each combination of these."""


class Part(NamedTuple):
    """Of what tells a column from the others of its question."""

    name: str
    label: str


class ModelColumns:
    def __init__(self, bundle: Bundle, units: pl.DataFrame, factors: list[Row]) -> None:
        """`factors` has the run's rows of that view."""
        self._bundle, self._units = bundle, units
        self._treatments = bundle.prepared.study.design.experiment().treatments
        self._repeated = any(arm.repeats > 1 for arm in bundle.prepared.study.arms.values())
        varying = {row["factor"] for row in factors if row["rank"] > 1}
        self._levels = grouped((row for row in factors if row["factor"] in varying), "condition")

    def of(self, measure: Measure, answers: pl.DataFrame) -> Iterator[Column]:
        """`answers` has all of this question's, sorted by KEYS."""
        codes = option_codes(self._bundle.prepared, measure)
        for parts, own in [*self._as_seen(answers), *self._as_asked(answers)]:
            yield from _columns(measure, codes, parts, beside(self._units, own))

    def _as_asked(self, answers: pl.DataFrame) -> Iterator[tuple[list[Part], pl.DataFrame]]:
        for own in answers.partition_by(KEYS):
            yield self._parts(own.row(0, named=True), with_treatments=True), own

    def _as_seen(self, answers: pl.DataFrame) -> Iterator[tuple[list[Part], pl.DataFrame]]:
        """An experiment asks each unit under every treatment. Only the answer under the one that
        the person saw can be set beside theirs, so it gets the plainest name."""
        seen: dict[tuple[Part, ...], list[pl.DataFrame]] = {}
        for own in answers.partition_by(KEYS):
            first = own.row(0, named=True)
            levels = self._levels.get((first["condition"],), [])
            shown = {r["factor"]: r["level"] for r in levels if r["factor"] in self._treatments}
            if shown:
                saw = self._units.filter(pl.col(name) == level for name, level in shown.items())
                parts = tuple(self._parts(first, with_treatments=False))
                seen.setdefault(parts, []).append(own.join(saw.select(unit=UNIT), on="unit"))
        for parts, own_rows in seen.items():
            yield [*parts, Part("", "under the treatment seen")], pl.concat(own_rows)

    def _parts(self, answer: Row, *, with_treatments: bool) -> list[Part]:
        parts = [Part(answer["model"], answer["model"])]
        for row in self._levels.get((answer["condition"],), []):
            factor, level = row["factor"], row["level"]
            if factor in self._treatments and not with_treatments:
                continue
            name = level if factor == ARM.name else f"{factor} {level}"
            parts.append(Part(name, f"{factor} {level}"))
        if variant := answer["variant"]:
            parts.append(Part(f"v{variant}", f"variant {variant}"))
        if self._repeated:
            parts.append(Part(f"r{answer['repeat']}", f"repeat {answer['repeat']}"))
        return parts


def code_in_name(code: int) -> str:
    return f"p{code}".replace("-", "m")


def _columns(
    measure: Measure, codes: dict[str, int], parts: list[Part], rows: pl.DataFrame
) -> Iterator[Column]:
    """`rows` has one for each unit, in their order."""
    name = (measure.name, *(part.name for part in parts))
    whose = (NOT_VALIDATED.upper() if measure.new else "", *(part.label for part in parts))
    # What an unusable reply left behind must never pass for an answer.
    given = rows.select(
        pl.when(pl.col("status") == "ok").then(pl.col("answer", "value", "probabilities"))
    )
    field = "answer" if codes else "value"
    column = coded(name, (*whose, measure.label), given[field], measure, codes)
    yield replace(column, status=rows["status"], validated=not measure.new)
    if (fallback := rows[f"fallback_{field}"]).count():
        label = (*whose, "fallback for an unread reply", measure.label)
        yield coded((*name, "fallback"), label, fallback, measure, codes)
    if given["probabilities"].count():
        for place, (option, code) in enumerate(codes.items()):
            label = (*whose, f"probability of {option}", measure.label)
            yield Column((*name, code_in_name(code)), label, given["probabilities"].list.get(place))
