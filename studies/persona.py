"""A unit's values as sentences."""

from collections.abc import Iterable, Mapping
from typing import Any

from doxa.studies.variables import Measure


def spell(value: str | float) -> str:
    """A value as a prompt shows it: 35, never 35.0 or 3.5e1."""
    return value if isinstance(value, str) else f"{value:.2f}".rstrip("0").rstrip(".")


def spell_range(limits: tuple[float, float]) -> str:
    return "from {} to {}".format(*map(spell, limits))


def spell_number(measure: Measure) -> str:
    """What a variable with no options holds."""
    return f"a number {spell_range(measure.range)}" if measure.range else "a number"


def sentence(measure: Measure, value: str | float) -> str:
    if measure.says:
        return measure.says.replace("{}", spell(value))
    if measure.question:
        return f'When I am asked "{measure.question}", my answer is {spell(value)}.'
    return f"{measure.label[:1].upper()}{measure.label[1:]}: {spell(value)}."


def describe(unit: Mapping[str, Any], measures: Iterable[Measure]) -> str:
    """The persona. A missing value leaves its sentence out."""
    return " ".join([sentence(m, value) for m in measures if (value := unit[m.name]) is not None])
