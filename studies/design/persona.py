"""A unit's values as sentences."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from math import floor, log10
from typing import Any, Literal

from doxa.studies.config.language import ENGLISH, Language, filled
from doxa.studies.config.variables import Measure

Form = Literal["sentences", "list", "second_person"]

_NOISE = 1e-12
"""Anything smaller is what arithmetic leaves of a zero."""
_VALUE = "\0"
"""Keeps the value's place, so that a sentence is rendered once and not for each unit."""
_YOU = {
    "i": "you", "i'm": "you're", "i was": "you were", "i wasn't": "you weren't", "am": "are",
    "me": "you", "my": "your", "mine": "yours", "myself": "yourself", "we": "you", "our": "your",
}  # fmt: skip
_SELF = re.compile(
    r"""
    ["“].*?["”]  # a quotation, which is left alone
    | (?:Type|War|Class|Stage|Grade|Level|Title)\ I\b | (?:\d\ ?)am\b | (?:a|the|coal)\ mine\b
    | \b(?P<self>I\ wasn['’]t|I\ was|I['’]m|I(?=[ '’])|am|[Mm]e|[Mm]y|mine|myself|[Ww]e|[Oo]ur)\b
    """,
    re.VERBOSE,
)


@lru_cache(maxsize=1 << 14)
def spell(value: str | float) -> str:
    """A value as a prompt shows it: 35, never 35.0 or 3.5e1."""
    return value if isinstance(value, str) else _rounded(value, decimals_for(value))


def decimals_for(size: float) -> int:
    """Two, or as many as show two digits of a small number: 0.33, and 0.0042."""
    return 1 - floor(log10(abs(size))) if _NOISE < abs(size) < 0.1 else 2


def spell_apart(values: Collection[float]) -> dict[float, str]:
    """As `spell`, with more decimals if two of the values would read the same."""
    for more in range(17):  # A float has no more digits.
        names = {value: _rounded(value, decimals_for(value) + more) for value in values}
        if len(set(names.values())) == len(names):
            break
    return names


def _rounded(value: float, decimals: int) -> str:
    return f"{value:z.{decimals}f}".rstrip("0").rstrip(".")


def spell_range(limits: tuple[float, float], language: Language = ENGLISH) -> str:
    return filled(language.scale, low=spell(limits[0]), high=spell(limits[1]))


def spell_number(measure: Measure) -> str:
    """What a variable with no options holds."""
    return f"a number {spell_range(measure.range)}" if measure.range else "a number"


def sentence(measure: Measure, value: str | float, language: Language, form: Form) -> str:
    turned = in_second_person if form == "second_person" else str
    if measure.says:
        return turned(measure.says.replace("{}", spell(value)))
    if measure.question:
        says = filled(turned(language.says), question=measure.question, value=_VALUE)
        return says.replace(_VALUE, spell(value))
    stop = "" if form == "list" else "."
    return f"{measure.label[:1].upper()}{measure.label[1:]}: {spell(value)}{stop}"


def describe(
    unit: Mapping[str, Any],
    measures: Iterable[Measure],
    language: Language,
    form: Form = "sentences",
) -> str:
    """The persona. A missing value leaves its sentence out."""
    known = [measure for measure in measures if unit[measure.name] is not None]
    said = [sentence(measure, unit[measure.name], language, form) for measure in known]
    return "\n".join(f"- {line}" for line in said) if form == "list" else " ".join(said)


@lru_cache(maxsize=1 << 14)
def in_second_person(text: str) -> str:
    """English only: "I am a Democrat" becomes "You are a Democrat"."""

    def turned(found: re.Match[str]) -> str:
        if not found["self"]:
            return found[0]
        word = _YOU[found["self"].lower().replace("’", "'")]
        starts_sentence = text[: found.start()].rstrip()[-1:] in ("", ".", "!", "?")
        return word.capitalize() if starts_sentence else word

    return _SELF.sub(turned, text)
