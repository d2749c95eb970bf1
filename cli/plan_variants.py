"""What `doxa plan` says of a study that varies its wording."""

from typing import TYPE_CHECKING

from doxa.cli import terminal
from doxa.text import count, first_few, in_words

if TYPE_CHECKING:
    from doxa.planning.bundle import Bundle

MAX_LISTED = 12
FEW_UNITS = 10
"""To a variant. With fewer, only a very large effect of the wording can be told from noise."""


def show_variants(bundle: "Bundle") -> None:
    task = bundle.task
    variants, unit = task.variants, task.type.unit
    if variants.count == 1:
        if task.study.vary and not task.study.is_all_recorded:
            terminal.heading("Variants")
            terminal.bullets(["None: the study's own prompt leaves nothing standard to vary."])
        return
    terminal.heading(f"Variants: {variants.count}")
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
    terminal.bullets(lines)
