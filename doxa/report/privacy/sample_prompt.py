"""A trial of a made-up unit, put into words by the code that words the real ones."""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

import polars as pl

from doxa.adapters.models import RecordedModel
from doxa.planning.bundle import Bundle
from doxa.planning.estimate import dry_run
from doxa.planning.shown_trial import fullest
from doxa.report.blocks import Aside, Block, PromptMessage
from doxa.report.privacy.rare_values import RareValues
from doxa.report.privacy.subtraction import MIN_PEOPLE
from doxa.studies.config.task_type import EXAMPLES
from doxa.studies.config.variables import Measure
from doxa.studies.data.draws import rng
from doxa.studies.data.survey import CLUSTER, IMAGE, IMAGE_HASH, LABELLED, STRATUM, UNIT, WEIGHT
from doxa.studies.design.stimuli import RIVALS
from doxa.studies.design.trials import Slot, Trial
from doxa.text import in_words
from doxa.verdict.conditions import level_name

Value = str | float
MADE_UP = "made-up"
TRIES = 300
"""Personas to choose from. A study shows at most 100 examples."""


def sample_prompt(bundle: Bundle, rare: RareValues) -> list[Block]:
    """It shows every part of the design, with the fewest examples that do. No reply is shown,
    since a model may repeat what it was told of someone."""
    study = bundle.prepared.study
    prompted = [n for n in study.studied if not isinstance(study.models[n], RecordedModel)]
    if not prompted:
        return []
    model = prompted[0]
    experiment = study.design.experiment()
    slot = fullest(bundle.task, bundle.task.slots, briefly=True)
    made, condition = _made_up(bundle, rare, slot), slot.condition
    units = made.task.units
    # Cells may be too few for the examples, where hardly any values are common.
    examples = min(condition.count_of(EXAMPLES), len(units) - 1)
    condition = condition._replace(levels={**condition.levels, EXAMPLES.name: examples})
    rival = {name: (made.task.measures[name].options or ())[-1] for name in experiment.treatments}
    unit = units.row(0, named=True) | {RIVALS: [rival] * len(experiment.profiles[1:])}
    variant = next(iter(made.task.variants.of(slot.question or "")), None)
    trial = Trial(0, unit, condition, slot.question, slot.repeat, variant)
    asks = dry_run(made, model, trial, lambda ask, _: f"[the reply to {ask.step}]")
    steps = {ask.step: ask.request for ask in asks if ask.role != "reversed"}
    arm = f" in arm {condition.arm}" if len(study.arms) > 1 else ""
    named = [factor for factor in bundle.task.factors if not factor.counts]
    if levels := [level_name(factor, str(condition.levels[factor.name])) for factor in named]:
        arm += f" with {in_words(levels)}"
    arm += f" in variant {variant}" if variant else ""
    note = f"This is how {model} was asked{arm}, shown for a made-up unit with common values."
    if any(bundle.task.fullness(condition)[1:]):
        note += " Every answer or rating in it is invented, as is any example."
    blocks: list[Block] = [Aside(note)]
    for step, request in steps.items():
        prefix = f"{step}: " if len(steps) > 1 else ""
        for message in request.messages:
            image = ", with the image" if message.image else ""
            blocks.append(PromptMessage(f"{prefix}{message.role}{image}", message.content))
    return blocks


def _made_up(bundle: Bundle, rare: RareValues, slot: Slot) -> Bundle:
    """The study, on a survey that holds nobody."""
    prepared, real = rare.prepared(), bundle.inputs["rows"]
    if rare.has_tasks:
        real = real.unique(CLUSTER)
    measures = {name: _masked(measure, rare) for name, measure in bundle.prepared.measures.items()}
    values = {name: _values(measure, rare, real[name]) for name, measure in measures.items()}
    design, are_cells = prepared.study.arms[slot.condition.arm], prepared.study.type.truth == "mean"
    persona = bundle.task.persona(design, slot.question or "")
    rows = []
    match, size = design.variables().get("match", ()), slot.condition.count_of(EXAMPLES) + 1
    personas = _personas(real, values, persona, match, size, distinct=are_cells)
    for place, described in enumerate(personas):
        row = {name: own[place % len(own)] for name, own in values.items()} | described
        lots = rng(prepared.study.seed, MADE_UP, place)
        for item in design.ask if are_cells else ():
            low, high = measures[item].range or (0, 100)
            row[item] = low + (high - low) * lots.uniform(0.2, 0.8)
        rows.append(row)
    number = pl.int_range(pl.len())
    columns = {UNIT: number.cast(pl.String), WEIGHT: pl.lit(1.0), STRATUM: pl.lit(0)}
    columns |= {CLUSTER: number, LABELLED: pl.lit(None, pl.Boolean)}
    if prepared.study.data.image:
        columns |= dict.fromkeys((IMAGE, IMAGE_HASH), pl.lit(MADE_UP))
    frame = pl.DataFrame(rows, {name: real.schema[name] for name in measures})
    study = prepared.study.model_copy(
        update={"design": prepared.study.design.model_copy(update={"min_cell_size": 1})}
    )
    return Bundle(
        prepared.model_copy(update={"study": study, "measures": measures}),
        {"rows": frame.with_columns(**columns), "strata": bundle.inputs["strata"]},
    )


def _masked(measure: Measure, rare: RareValues) -> Measure:
    """Each rare option keeps a place, so that the list is as long as the real one."""
    unnamed = set(rare.unnamed(measure.name))
    if not unnamed:
        return measure
    named = [option for option in measure.options or () if option not in unnamed]
    blanks = (f"[rare value {number}]" for number in range(1, len(unnamed) + 1))
    return measure.model_copy(update={"options": (*named, *blanks)})


def _values(measure: Measure, rare: RareValues, real: pl.Series) -> list[Value]:
    """What a made-up unit may have, the most usual first."""
    if common := rare.common[measure.name]:
        return common
    if measure.options:
        return list(measure.options)
    # No number is shared, as with exact incomes. Round ones near the mean are nobody's.
    middle: Any = real.mean() if real.count() >= MIN_PEOPLE else sum(measure.range or (0, 2)) / 2
    low, high = measure.range or (float("-inf"), float("inf"))
    near = (float(f"{middle * factor:.2g}") for factor in (1, 0.8, 1.2, 0.6, 1.4))
    return list(dict.fromkeys(min(max(number, low), high) for number in near))


def _personas(
    real: pl.DataFrame,
    values: dict[str, list[Value]],
    persona: Sequence[str],
    match: Sequence[str],
    size: int,
    *,
    distinct: bool,
) -> list[dict[str, Value]]:
    """One for the unit and each example, from the commonest values on.

    Common values may still add up to just one real person. Such a persona is passed over.
    """
    if not persona:
        return [{}] * size
    lots = rng(MADE_UP)
    drawn = [
        tuple(
            values[name][0] if name in match or not turn else lots.choice(values[name])
            for name in persona
        )
        for turn in range(TRIES)
    ]
    people = Counter(real.select(persona).iter_rows())
    usable = [own for own in dict.fromkeys(drawn) if not 0 < people[own] < MIN_PEOPLE] or drawn[:1]
    chosen = islice(usable if distinct else cycle(usable), size)
    return [dict(zip(persona, own, strict=True)) for own in chosen]
