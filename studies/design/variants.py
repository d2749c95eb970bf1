"""Prompt variants: the ways in which a study's wording varies, and who is asked in which."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from math import lcm, prod
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl
from pydantic import ValidationError

from doxa.errors import InputError, suggest
from doxa.studies.config.schema import Design, Study
from doxa.studies.config.variables import Measure
from doxa.studies.data.draws import shuffled
from doxa.studies.design.balancing import Column, balanced_column
from doxa.text import in_words

D = TypeVar("D", bound=Design)

VARIANT = "_variant"
"""The column of units that holds each one's variant."""

Levels = Mapping[str, str]
"""For each factor that bears on a prompt, the name of its level."""


class Varied(NamedTuple):
    """A factor of the wording."""

    key: str
    """Of the design, or else of the variable."""
    levels: Mapping[str, Any]
    """The key's values, by name. A text goes by its number."""
    variable: str | None = None

    @property
    def name(self) -> str:
        return f"{self.variable}.{self.key}" if self.variable else self.key

    @property
    def is_question(self) -> bool:
        return self.key == "question"


class Variants:
    """They are numbered from 1. A question's own wordings bear on no other question, so variants
    that word a question alike count as one for it, under the first one's number."""

    def __init__(
        self,
        factors: Sequence[Varied] = (),
        most: int = 1,
        bearing: Callable[[Levels, str], Levels] = lambda levels, _: levels,
    ) -> None:
        """`bearing` gives, of some levels, those that make a difference to a question."""
        self.factors = {factor.name: factor for factor in factors if len(factor.levels) > 1}
        self._bearing = bearing
        common = [len(f.levels) for f in self.factors.values() if not f.is_question]
        own = [len(f.levels) for f in self.factors.values() if f.is_question]
        self.count = min(most, prod(common) * lcm(*own))
        self._of_question: dict[str, dict[int, Levels]] = {}
        self._stand_ins: dict[str, dict[int, int]] = {}

    def of(self, question: str) -> Mapping[int, Levels]:
        """Its distinct variants. None if it is worded in one way only."""
        if question not in self._of_question:
            foreign = {n for n, f in self.factors.items() if f.is_question}
            foreign.discard(f"{question}.question")
            firsts: dict[tuple[tuple[str, str], ...], int] = {}
            stand_ins = {}
            for number, levels in self.all.items():
                own = {name: level for name, level in levels.items() if name not in foreign}
                key = tuple(self._bearing(own, question).items())
                stand_ins[number] = firsts.setdefault(key, number)
            varies = len(firsts) > 1
            self._stand_ins[question] = stand_ins if varies else {}
            self._of_question[question] = {n: dict(key) for key, n in firsts.items() if varies}
        return self._of_question[question]

    def stand_ins(self, question: str) -> Mapping[int, int]:
        """For each variant that a unit may draw, the one of `of` that this question is asked in."""
        self.of(question)
        return self._stand_ins[question]

    @cached_property
    def all(self) -> dict[int, Levels]:
        columns: dict[str, Column] = {}
        common: tuple[Column, ...] = ()
        for factor in sorted(self.factors.values(), key=lambda factor: factor.is_question):
            columns[factor.name] = balanced_column(len(factor.levels), self.count, common)
            common += () if factor.is_question else (columns[factor.name],)
        names = {name: list(factor.levels) for name, factor in self.factors.items()}
        return {
            row + 1: {name: names[name][column[row]] for name, column in columns.items()}
            for row in range(self.count)
        }

    def drawn(self, units: int, seed: int) -> pl.Series:
        """The variants of so many units in sample order. Each run of `count` units has them all,
        so that any sample, and any number of whole waves, is balanced."""
        numbers, blocks = range(1, self.count + 1), range(-(-units // self.count))
        lots = [shuffled(numbers, seed, "variant", block) for block in blocks]
        return pl.Series(VARIANT, np.ravel(lots)[:units], pl.Int16)

    def applied(self, design: D, levels: Levels) -> D:
        """The design with the keys that these levels set."""
        keys = self._keys(levels, None)
        return design.model_copy(update=keys) if keys else design

    def worded(self, measure: Measure, levels: Levels, key: str) -> Measure:
        """The variable with its `question` or its `says` as these levels have it."""
        own = self._keys(levels, measure.name)
        return measure.model_copy(update={key: own[key]}) if key in own else measure

    def _keys(self, levels: Levels, variable: str | None) -> dict[str, Any]:
        chosen = ((self.factors[name], level) for name, level in levels.items())
        return {f.key: f.levels[level] for f, level in chosen if f.variable == variable}

    def unused(self) -> list[str]:
        """The factors that have more levels than there are variants."""
        return [name for name, factor in self.factors.items() if len(factor.levels) > self.count]


def listed_factors(study: Study) -> Iterator[Varied]:
    """Those of a `[vary]` table."""
    design = study.design
    for key, values in () if isinstance(study.vary, str) else study.vary.items():
        if key not in design.WORDING:
            raise InputError(
                f"vary.{key}: only {in_words(design.WORDING)} can vary. "
                f"{suggest(key, design.WORDING)} Other keys go into arms."
            )
        for arm, own in study.arms.items():
            if getattr(own, key) != getattr(design, key):
                raise InputError(
                    f'vary.{key}: arm "{arm}" has a {key} of its own, which the variants would '
                    "replace. Remove one of the two."
                )
        yield Varied(key, _named(f"vary.{key}", [_checked(design, key, v) for v in values]))


def worded_factors(study: Study) -> Iterator[Varied]:
    """Those of the variables that have a list of wordings, and that some prompt has."""
    uses = {"says": set(study.persona_variables), "question": set(study.questions)}
    for key, used in uses.items():
        for name, variable in study.variables.items():
            if name in used and isinstance(texts := getattr(variable, key), tuple):
                yield Varied(key, _named(f"variables.{name}.{key}", texts, numbered=True), name)


def _checked(design: Design, key: str, value: Any) -> Any:
    try:
        checked = getattr(type(design).model_validate({key: value}), key)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].replace("Input should", "each level should")
        raise InputError(f"vary.{key}: {cause} (one is {value!r}).") from None
    if key == "persona" and sorted(checked) != sorted(design.persona):
        raise InputError(
            "vary.persona: each level must list the variables of design.persona, in some order. "
            "A persona with other variables is an arm."
        )
    return checked


def _named(key: str, values: Sequence[Any], *, numbered: bool = False) -> dict[str, Any]:
    if len(set(values)) < len(values):
        raise InputError(f"{key}: two of its levels are the same. Remove one.")
    if numbered or key in ("vary.system", "vary.prompt", "vary.persona"):
        return {str(number): value for number, value in enumerate(values, 1)}
    return {value: value for value in values}
