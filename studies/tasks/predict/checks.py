"""What a predict study's keys must not ask for, whatever its data."""

from collections.abc import Mapping, Sequence

from doxa.adapters import clip
from doxa.errors import InputError, suggest
from doxa.studies.config import templates
from doxa.studies.config.schema import Study
from doxa.studies.config.variables import Measure
from doxa.studies.design.task import Task
from doxa.studies.design.wording import TEMPLATE_NAMES
from doxa.studies.replies.marks import clashes
from doxa.studies.tasks.predict.blocks import check_together
from doxa.studies.tasks.predict.design import PredictDesign

MAX_FALLBACK_RANGE = 200
Measures = Mapping[str, Measure]


def check_arm(task: Task[PredictDesign], arm: str, stimuli: Sequence[str]) -> None:
    """As it is written, and as each variant words it."""
    design, variants = task.arms[arm], task.variants
    keys = {design: task.study.key_of(arm)}
    for question in design.ask:
        for levels in variants.of(question).values():
            keys.setdefault(variants.applied(design, levels), "vary")
    for worded, key in keys.items():
        check_together(worded, key)
        _check_design(worded, key, task.measures)
        _check_templates(worded, key, task.study, stimuli)
        _check_labels(worded, key, task.measures)


def _check_design(design: PredictDesign, key: str, measures: Measures) -> None:
    """`key` is where the study file gives this design, here and below."""
    if design.fallback and not clip.is_installed():
        raise InputError(
            "design.fallback: \"clip\" needs Doxa's clip extra. In Doxa's folder, run "
            "`make install EXTRAS=clip`; or remove this key."
        )
    if design.answer == "distribution" and design.style == "first_person":
        raise InputError(f'{key}.style: answer = "distribution" needs the interview style.')
    if design.persona_form == "second_person" and design.style == "first_person":
        raise InputError(f"{key}.persona_form: the second person needs the interview style.")
    if design.answer == "distribution" and any(design.examples):
        raise InputError(f"{key}.examples: one respondent's answer is no example of shares.")
    for measure in (measures[name] for name in design.ask):
        if measure.options is not None and len(measure.options) < 2:
            raise InputError(f"variables.{measure.name}: a question needs two or more options.")
        if design.fallback and measure.several:
            raise InputError(
                f'{key}.fallback: CLIP picks one option, and "{measure.name}" takes several.'
            )
        if design.fallback and measure.range:
            low, high = measure.range
            if high - low > MAX_FALLBACK_RANGE:
                raise InputError(
                    f'{key}.fallback: CLIP picks among decades, and "{measure.name}" spans '
                    f"more than {MAX_FALLBACK_RANGE}. Give it bands."
                )


def _check_labels(design: PredictDesign, key: str, measures: Measures) -> None:
    if design.labels in (None, "words"):
        return
    if design.style == "first_person" and not design.prompt:
        raise InputError(
            f"{key}.labels: the first-person style lists no options, so {design.labels} would "
            "stand for nothing. Remove this key, or write a prompt that uses {{ choices }}."
        )
    # Doxa's own list drops marks that clash. A list in the study's prompt keeps them.
    if design.prompt and "choices" not in templates.names_in(design.prompt):
        for name in design.ask:
            if clashes(design.labels, measures[name].options or ()):
                raise InputError(
                    f'{key}.labels: the options of "{name}" are {design.labels} themselves, '
                    'so a reply could mean two of them. Ask it with labels = "words".'
                )


def _check_templates(design: PredictDesign, key: str, study: Study, stimuli: Sequence[str]) -> None:
    """`stimuli` are the names by which a template may show the treatments."""
    known = ["persona", *design.persona, *stimuli]
    # An export of `calls` tells Doxa's own steps by these names.
    own_steps = ["answer", "reversed", "fallback", *(["reader"] if design.reader else [])]
    for name in design.chain:
        if name in (*known, *TEMPLATE_NAMES, *own_steps):
            raise InputError(f"steps.{name}: this name is taken. Choose another.")
        templates.check(study.steps[name].prompt, f"steps.{name}.prompt", known)
        known.append(name)
    known += TEMPLATE_NAMES
    templates.check(design.prompt or "", f"{key}.prompt", known)
    templates.check(design.system or "", f"{key}.system", known)
    if name := design.explain or "":
        templates.check(study.steps[name].prompt, f"steps.{name}.prompt", known)


def check_aliases(study: Study, measures: Measures) -> None:
    for name, variable in study.variables.items():
        options = measures[name].options or ()
        owners = {option.casefold(): option for option in options}
        for option, aliases in variable.aliases.items():
            if option not in options:
                hint = suggest(option, options) if options else "A number has no options."
                raise InputError(f'variables.{name}.aliases: there is no option "{option}". {hint}')
            for alias in aliases:
                if (owner := owners.setdefault(alias.casefold(), option)) != option:
                    raise InputError(
                        f'variables.{name}.aliases: "{alias}" names both "{owner}" and '
                        f'"{option}". Keep it for one.'
                    )
