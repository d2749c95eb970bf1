"""Which questions are asked together, and what such a design must do without."""

from collections.abc import Callable, Mapping, Sequence

from doxa.errors import InputError
from doxa.studies.config import templates
from doxa.studies.config.variables import Measure
from doxa.studies.design.task import Task
from doxa.studies.design.variants import Variants
from doxa.studies.tasks.predict.design import PredictDesign

Block = tuple[str, ...]
"""Questions, in the order of `ask`. A slot goes by the first."""
Piped = Callable[[str], Sequence[str]]
"""The variables whose values a question's text gives."""


def sharing_a_persona(design: PredictDesign, measures: Mapping[str, Measure]) -> list[Block]:
    """All the arm's questions, but for a battery or topic that its persona has. That is asked
    apart, as the others' persona may show it and its own may not."""
    if not design.together:
        return [(question,) for question in design.ask]
    shown = {measures[name].topic for name in design.persona}
    by_topic: dict[str | None, list[str]] = {}
    for question in design.ask:
        topic = measures[question].topic
        by_topic.setdefault(topic if topic in shown else None, []).append(question)
    return [tuple(questions) for questions in by_topic.values()]


def blocks_of(design: PredictDesign, measures: Mapping[str, Measure]) -> list[Block]:
    size, alike = design.block_size, sharing_a_persona(design, measures)
    return [own[start : start + size] for own in alike for start in range(0, len(own), size)]


def check_together(design: PredictDesign, key: str) -> None:
    """`key` is where the study file gives this design."""
    if not design.together:
        return
    together = f'together = "{design.together}"'
    unfit = {
        "answer": design.answer != "text" and 'needs written replies: answer = "text"',
        "style": design.style != "interview" and "needs the interview style",
        "examples": any(design.examples) and "shows no examples",
        "chain": design.chain and "takes no steps before its questions",
        "explain": design.explain and "takes no step after its questions",
        "fallback": design.fallback and "has no fallback",
    }
    for name, cause in unfit.items():
        if cause:
            raise InputError(
                f"{key}.{name}: {together} {cause}. Remove one of the two keys, or give each an "
                "arm of its own."
            )
    needed = {"question", "instruction", "choices"}
    if design.prompt and (lacking := sorted(needed - templates.names_in(design.prompt))):
        raise InputError(
            f"{key}.prompt: under {together}, it must have {{{{ {lacking[0]} }}}}, by which the "
            "questions are shown."
        )
    if design.system and templates.names_in(design.system) & {*needed, "options"}:
        raise InputError(
            f"{key}.system: under {together}, one system message serves all questions, so it "
            "cannot show any. Move that to prompt."
        )


def check_blocks(task: Task[PredictDesign], piped: Piped) -> None:
    designs, variants = task.arms.values(), task.variants
    together = [design for design in designs if design.together]
    is_varied = "question_order" in variants.factors
    if not together and (is_varied or any(own.question_order != "drawn" for own in designs)):
        key = "vary" if is_varied else "design"
        raise InputError(f"{key}.question_order: it needs an arm that sets together.")
    for design in together:
        for block in blocks_of(design, task.measures):
            _check_piped(design, block, piped)
            if task.design.crossed:
                _check_crossable(f'together = "{design.together}"', block, variants)
    if task.design.crossed:
        for name, scale in task.study.scales.items():
            _check_crossable(f"scales.{name}", scale.items, variants)


def _check_piped(design: PredictDesign, block: Block, piped: Piped) -> None:
    for question in block:
        for name in set(piped(question)).intersection(block):
            raise InputError(
                f'variables.{question}.question: it shows the person\'s own answer to "{name}", '
                f'which together = "{design.together}" asks beside it. Ask them in two arms.'
            )


def _check_crossable(key: str, questions: Sequence[str], variants: Variants) -> None:
    """Questions that are asked or scored as one must all be asked in each variant."""
    first, *others = questions
    for other in others:
        if variants.stand_ins(other) != variants.stand_ins(first):
            raise InputError(
                f'design.crossed: {key} joins "{first}" and "{other}", whose variants differ: one '
                "has wordings or options that the other has not. Remove crossed, so that each "
                "respondent draws one variant."
            )
