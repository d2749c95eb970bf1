"""What a prompt shows besides the persona: a condition's stimulus, a conjoint's profiles, and the
respondent's own values in the text of a question."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from doxa.studies.config.variables import Measure
from doxa.studies.design.persona import spell

Unit = Mapping[str, Any]

STIMULUS = "stimulus"
"""What a template calls all that the treatments show."""
RIVALS = "_rivals"
"""The column of units that holds the other profiles of each one's choice set."""
_PIPED = re.compile(r"\{\{\s*([^{}]+?)\s*\}\}")


def piped_names(*texts: str | None) -> list[str]:
    """The variables that these texts name, as in "Would you pay {{ price }}?"."""
    return list(dict.fromkeys(name for text in texts for name in _PIPED.findall(text or "")))


class Stimuli:
    """For one wording of one question."""

    def __init__(
        self,
        treatments: Sequence[Measure],
        question: str | None,
        used: Collection[str],
        profiles: Sequence[str] | None = None,
    ) -> None:
        """`used` holds the names in the arm's templates. `profiles` is None but in a conjoint,
        where it holds the headings of those that stand side by side."""
        self._treatments = {measure.name: measure for measure in treatments}
        self._profiles = profiles
        named = {*used, *(piped_names(question) if "question" in used else ())}
        self.unplaced = [m for m in treatments if profiles or m.name not in named]
        """The treatments that make up the stimulus, as no text gives them a place of their own."""
        self._precedes_question = STIMULUS not in used
        self.is_shown = not self.unplaced or STIMULUS in used or "question" in used

    def values(self, unit: Unit) -> dict[str, str]:
        """For templates: each treatment, and the stimulus."""
        if not self._treatments:
            return {}
        own = {name: self._value(name, unit) for name in self._treatments}
        return {STIMULUS: self._stimulus(unit), **own}

    def before(self, asked: str, unit: Unit) -> str:
        """The stimulus and then this text, unless a template gives the stimulus another place."""
        stimulus = self._stimulus(unit) if self._precedes_question else ""
        return f"{stimulus}\n\n{asked}" if stimulus else asked

    def _stimulus(self, unit: Unit) -> str:
        if self._profiles is None:
            return "\n\n".join(filter(None, (self._line(m, unit) for m in self.unplaced)))
        # A row's own profile comes first. Its rivals' rows show the other orders.
        shown = [unit, *({**unit, **rival} for rival in unit.get(RIVALS) or ())]
        profiles = [
            "\n".join(filter(None, (self._line(measure, own) for measure in self.unplaced)))
            for own in shown
        ]
        if not self._profiles:
            return profiles[0]
        return "\n\n".join(map("{}:\n{}".format, self._profiles, profiles))

    def _line(self, measure: Measure, unit: Unit) -> str:
        value = self._value(measure.name, unit)
        if measure.shows or not value:
            return value
        if measure.says:
            return measure.says.replace("{}", value)
        return f"{measure.label[:1].upper()}{measure.label[1:]}: {value}"

    def _value(self, name: str, unit: Unit) -> str:
        value, treatment = unit.get(name), self._treatments.get(name)
        if treatment and value in treatment.shows:
            return self.filled(treatment.shows[value].text, unit, plainly=True)
        return "" if value is None else spell(value)

    def filled(self, text: str, unit: Unit, *, plainly: bool = False) -> str:
        """In one pass, so that braces in a respondent's value stay as they are. Within a stimulus,
        a treatment is `plainly` its value, as two stimuli could otherwise hold each other."""

        def value(found: re.Match[str]) -> str:
            if not plainly:
                return self._value(found[1], unit)
            return "" if unit.get(found[1]) is None else spell(unit[found[1]])

        return _PIPED.sub(value, text)
