"""What `doxa init` could not word, and the user has yet to fill in."""

import re
from collections.abc import Iterator, Mapping

from doxa.adapters.models import GgufModel, HostedModel
from doxa.errors import InputError
from doxa.studies.config import templates
from doxa.studies.config.schema import Design, Study
from doxa.studies.config.variables import Measure
from doxa.studies.data.column_names import names_large_quantity, names_quantity
from doxa.text import first_few, some

COLUMN = "COLUMN"
"""Stands for a column that `doxa init` could not choose."""
_MAX_LISTED = 12


def placeholders(study: Study, measures: Mapping[str, Measure]) -> list[str]:
    """A sentence for each thing to fill in. Recorded replies need no wording."""
    if study.is_all_recorded:
        return []
    found = [line for design in study.arms.values() for line in _wording(design, measures)]
    return [*dict.fromkeys(found), *_models(study)]


def refuse_placeholders(study: Study, measures: Mapping[str, Measure]) -> None:
    if found := placeholders(study, measures):
        lines = "".join(f"\n- {line}" for line in first_few(found, _MAX_LISTED))
        raise InputError(f"a model could make nothing of this study yet. Fill in:{lines}")


def default_question(label: str) -> str:
    label = _tidy(label)
    return label if "?" in label else f"{label}?"


def default_says(label: str) -> str:
    label = _tidy(label)
    return label.replace("{}", "") + (" {}." if label.endswith("?") else ": {}.")


def _tidy(label: str) -> str:
    label = " ".join(label.split()).rstrip(".: ") or "Answer"
    return label[0].upper() + label[1:]


def _wording(design: Design, measures: Mapping[str, Measure]) -> Iterator[str]:
    own = templates.names_in(design.prompt or "") | templates.names_in(design.system or "")

    def shows(*names: str) -> bool:
        """A prompt of the user's own may word all of this itself."""
        return design.prompt is None or not own.isdisjoint(names)

    for name in design.ask:
        if shows("question"):
            yield from question_gaps(measures[name], options=shows("choices", "options"))
    for name in design.persona if shows("persona") else ():
        yield from persona_gaps(measures[name])


def question_gaps(measure: Measure, *, options: bool = True) -> Iterator[str]:
    key, question = f"variables.{measure.name}", measure.question
    if question is None:  # `doxa init` always writes one
        return
    is_name = question == default_question(measure.column) and is_code(measure.column)
    if is_name:
        yield f'{key}.question: "{question}" is only the column\'s name. Write the question.'
    codes = _bare_codes(measure)
    explained = not is_name and (measure.ordered or _explains(question, codes))
    if options and codes and not explained:
        yield (
            f"{key}.values: the options {some(codes)} are only codes. Put words for them, or, if "
            "they are the points of a scale, set ordered = true."
        )


def persona_gaps(measure: Measure) -> Iterator[str]:
    key, says = f"variables.{measure.name}", measure.says
    if says not in (default_says(measure.label), default_says(measure.column)):
        return
    codes = _bare_codes(measure)
    # "Q1: Male." is clumsy, but "Q1: 45." says nothing.
    is_name = says == default_says(measure.column) and is_code(measure.column)
    if is_name and (codes or measure.options is None):
        yield f'{key}.says: "{says}" is only the column\'s name. Say what the value is.'
    if codes and not _explains(says or "", codes):
        yield (
            f"{key}.values: the persona would show the bare codes {some(codes)}. Put words for "
            "them, or say in `says` what the number means."
        )


def is_code(name: str) -> bool:
    """Such as Q23, V162062x and q3_vote, while "Vote" is a wording of sorts."""
    return " " not in name and bool(re.search(r"\d", name)) and not names_quantity(name)


def _bare_codes(measure: Measure) -> list[str]:
    """Options such as 2 or 1,4. Those between two worded ones are the inner points of a scale."""
    options = measure.options or ()
    # Longer numbers, and those with a leading zero, mean something: years, postcodes.
    bare = [o for o in options if re.fullmatch(r"-?(0|[1-9]\d?)|\d+([,; ] ?[1-9]\d{0,2})+", o)]
    worded = [place for place, option in enumerate(options) if option not in bare]
    if any(re.search(r"\d", options[place]) for place in worded):  # 1, 2, "3 or more"
        return []
    return [o for o in bare if not worded or not worded[0] < options.index(o) < worded[-1]]


def _explains(wording: str, codes: list[str]) -> bool:
    """Whether the wording asks for a number, or says what these stand for."""
    numbers = set(re.findall(r"(?<![\w.])\d+\b", wording))
    are_bands = names_large_quantity(wording) and "1" in codes
    are_lists = not all(code.lstrip("-").isdigit() for code in codes)
    is_quantity = names_quantity(wording) and not (are_bands or are_lists)
    return is_quantity or len(numbers.intersection(codes)) > 1


def _models(study: Study) -> Iterator[str]:
    for name, model in study.models.items():
        if isinstance(model, HostedModel) and model.model == "NAME":
            yield f'models.{name}.model: put the model\'s name in place of "NAME".'
        elif isinstance(model, GgufModel) and model.gguf == "models/MODEL.gguf":
            yield f'models.{name}.gguf: put the model\'s file in place of "{model.gguf}".'
