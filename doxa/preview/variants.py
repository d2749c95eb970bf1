"""What a plan says of a study that varies its wording."""

from doxa.planning.bundle import Bundle
from doxa.preview.parts import Heading, Items, Parts
from doxa.text import count, first_few, in_words

MAX_LISTED = 12
FEW_UNITS = 10
"""To a variant. With fewer, only a very large effect of the wording can be told from noise."""


def variants_parts(bundle: Bundle) -> Parts:
    task = bundle.task
    variants, unit = task.variants, task.type.unit
    if variants.count == 1:
        if task.study.vary and not task.study.is_all_recorded:
            yield Heading("Variants")
            yield Items(["None: the study's own prompt leaves nothing standard to vary."])
        return
    yield Heading(f"Variants: {variants.count}")
    factors = [f"{name}: {', '.join(own.levels)}" for name, own in variants.factors.items()]
    lines = first_few(factors, MAX_LISTED)
    if task.crosses_variants():
        lines.append(f"Each {unit} is asked in every variant.")
    else:
        each = len(task.asked) // variants.count
        lines.append(f"Each {unit} is asked in one, so each variant has about {count(each, unit)}.")
        if each < FEW_UNITS:
            lines.append("That is few. Lower design.variants, or set crossed = true.")
    if unused := variants.unused():
        lines.append(
            f"Only the first {variants.count} levels of {in_words(unused)} are used. "
            "Raise design.variants to use all."
        )
    yield Items(lines)
