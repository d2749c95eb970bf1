"""`vary = "standard"`: wordings that a careful researcher might have chosen instead.

They depend on the study's design alone, so adding a model changes no prompt. Whatever the study
words for itself is held as it is, and so is all that would not suit one of its questions.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

from doxa.adapters.hosted.option_tokens import token_owners
from doxa.adapters.types import SetupError
from doxa.studies.config import templates
from doxa.studies.config.language import ENGLISH, Language
from doxa.studies.config.schema import Labels
from doxa.studies.config.variables import Measure
from doxa.studies.design.kinds.category import INSTRUCTIONS
from doxa.studies.design.persona import describe, in_second_person
from doxa.studies.design.variants import Varied
from doxa.studies.design.wording import spelt_options
from doxa.studies.replies.marks import clashes, marks
from doxa.studies.tasks.predict.design import PredictDesign

SYSTEMS = {
    "default": None,
    "role": "You are taking part in an opinion survey. Stay in the role of the person described "
    "below, and give their honest answer.",
    "prediction": "Below is the profile of a survey respondent. Predict the answer that this "
    "respondent gave.",
}
"""Role play and prediction are the two framings that the literature uses."""
HEADED = """Background:
{{ persona }}
{% if notes %}

{{ notes }}
{% endif %}

Survey question: {{ question }}
{% if options %}
{{ choices }}
{% endif %}
{{ instruction }}"""
"""The persona still comes first, so that a unit's questions share it."""


def standard_factors(
    designs: Sequence[PredictDesign], measures: Mapping[str, Measure], language: Language
) -> Iterator[Varied]:
    is_chat = all(design.style == "interview" for design in designs)
    is_english = not language.is_translated
    if is_chat and is_english and leave(designs, "system"):
        yield Varied("system", SYSTEMS)
    if all(_uses(design, "persona") for design in designs):
        shown = [measures[name] for design in designs for name in design.persona]
        if shown and leave(designs, "persona_form"):
            forms = ["sentences", "list"]
            text = describe({m.name: "x" for m in shown}, shown, language)
            if is_chat and is_english and in_second_person(text) != text:
                forms.append("second_person")
            yield Varied("persona_form", {form: form for form in forms})
        if len({m.name for m in shown}) > 1 and leave(designs, "persona_order"):
            yield Varied("persona_order", {order: order for order in ("listed", "reversed")})
    if is_chat and all(_uses(design, "choices", "instruction") for design in designs):
        yield label_factor(designs, measures, language, get_args(Labels))
    if is_chat and is_english and leave(designs, "prompt") and all(d.persona for d in designs):
        yield Varied("prompt", {"default": None, "headed": HEADED})


def leave(designs: Sequence[PredictDesign], key: str) -> bool:
    """Whether they all leave this key to Doxa."""
    return all(getattr(d, key) == type(d).model_fields[key].default for d in designs)


def label_factor(
    designs: Sequence[PredictDesign],
    measures: Mapping[str, Measure],
    language: Language,
    kinds: Sequence[Labels],
) -> Varied:
    """The first of `kinds` is the task's own."""
    asked = [(d, measures[name].options or ()) for d in designs for name in d.ask]

    def suits(labels: Labels) -> bool:
        key = INSTRUCTIONS[labels]
        if language.is_translated and getattr(language, key) == getattr(ENGLISH, key):
            return False
        scored = (options for design, options in asked if design.answer == "probabilities")
        return all(_can_be_scored(labels, options) for options in scored)

    others = filter(suits, kinds[1:]) if leave(designs, "labels") else ()
    return Varied("labels", {labels: labels for labels in (kinds[0], *others)})


def _uses(design: PredictDesign, *names: str) -> bool:
    return design.prompt is None or templates.names_in(design.prompt).issuperset(names)


def _can_be_scored(labels: Labels, options: tuple[str, ...]) -> bool:
    """By a hosted model too, which tells options apart by their first token."""
    shown = () if clashes(labels, options) else marks(labels, len(options))
    try:
        token_owners(spelt_options(options, shown, completion=False))
    except SetupError:
        return False
    # Words that start alike, as in "disagree" and "dislike", may share that token.
    return bool(shown) or len({option[:2].casefold() for option in options}) == len(options)
