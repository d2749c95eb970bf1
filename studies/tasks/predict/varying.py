"""The variants of a study that asks one question at a time."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import cast

from doxa.errors import InputError
from doxa.studies.config import templates
from doxa.studies.config.schema import Study
from doxa.studies.config.variables import Measure
from doxa.studies.design.variants import Levels, Variants, Varied, listed_factors, worded_factors
from doxa.studies.replies.marks import clashes
from doxa.studies.tasks.predict.design import PredictDesign


def variants_of(
    study: Study, measures: Mapping[str, Measure], standard: Iterable[Varied]
) -> Variants:
    """Recorded replies were worded by someone else, so a study of those alone has none."""
    if study.is_all_recorded:
        return Variants()
    design = cast(PredictDesign, study.design)
    factors = [*(standard if study.vary == "standard" else listed_factors(study))]
    factors += worded_factors(study)
    by_name = {factor.name: factor for factor in factors}
    return Variants(factors, design.variants, partial(_bearing, study, measures, by_name))


def check_crossing(study: Study, variants: Variants) -> None:
    if not cast(PredictDesign, study.design).crossed or study.is_all_recorded:
        return
    if variants.count == 1:
        raise InputError(
            'design.crossed: the study varies no wording. Add vary = "standard" at the top of the '
            "file, or remove this key."
        )


def _bearing(
    study: Study,
    measures: Mapping[str, Measure],
    factors: Mapping[str, Varied],
    levels: Levels,
    question: str,
) -> Levels:
    """Leave out the levels that would not show in a prompt for this question. Otherwise two
    variants that read the same would seem to confirm each other."""
    if not levels:
        return levels
    chosen = {name: factors[name].levels[level] for name, level in levels.items()}
    asking = [cast(PredictDesign, arm) for arm in study.arms.values() if question in arm.ask]
    designs = [design.model_copy(update=chosen) for design in asking]
    options = measures[question].options

    def shown(*names: str) -> bool:
        """Whether some arm's templates have one of these. Doxa's own have them all."""
        return any(
            design.prompt is None
            or any(set(names) & templates.names_in(text or "") for text in _texts(study, design))
            for design in designs
        )

    lists_options = any(design.prompt or design.style == "interview" for design in designs)
    own = dict(levels)
    for name in levels:
        factor = factors[name]
        if factor.key == "labels":
            is_idle = not (options and lists_options)
        elif factor.key == "question_order":
            is_idle = not any(design.together for design in designs)
        elif factor.is_question:
            is_idle = not shown("question")
        elif factor.key == "says":
            used = any(factor.variable in design.persona for design in designs)
            is_idle = factor.variable == question or not (used and shown("persona"))
        else:
            is_idle = factor.key.startswith("persona") and not shown("persona")
        if is_idle:
            del own[name]
    if "labels" in own and clashes(chosen["labels"], options or ()):
        own["labels"] = "words"
    # Nobody goes on from "You are a Democrat" with "my answer is".
    if own.get("persona_form") == "second_person" and not lists_options:
        own["persona_form"] = "sentences"
    return own


def _texts(study: Study, design: PredictDesign) -> list[str | None]:
    return [design.prompt, design.system, *(study.steps[name].prompt for name in design.chain)]
