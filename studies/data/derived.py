"""Questions that are scored but never asked: each box of a multiple selection, and each scale."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

import polars as pl

from doxa.errors import InputError, blaming, suggest
from doxa.studies.config.schema import ScaleKeys, Study
from doxa.studies.config.variables import Measure, Variable
from doxa.studies.data.retests import later
from doxa.studies.data.survey import Survey
from doxa.studies.data.ticks import BOX, TICKED, UNTICKED, box_name, is_ticked

Columns = Callable[[str], pl.Expr]
"""Gives a variable's first answers, or its later ones."""


def with_derived(study: Study, survey: Survey) -> Survey:
    asked = [set(design.ask) for design in study.arms.values()]
    made: list[tuple[Measure, Callable[[Columns], pl.Expr]]] = []
    for name, measure in survey.measures.items():
        if measure.several and any(name in own for own in asked):
            made += [_box(measure, option) for option in measure.options or ()]
    for name, keys in study.scales.items():
        with blaming(f"scales.{name}"):
            _check(keys, survey.measures, asked)
        made.append(_scale(name, keys, [survey.measures[item] for item in keys.items]))
    rows, measures = survey.rows, dict(survey.measures)
    for measure, values in made:
        if measure.name in measures or measure.name.startswith("_") or measure.name == "all":
            key = "scales" if measure.name in study.scales else "variables"
            raise InputError(f"{key}.{measure.name}: this name is taken. Choose another.")
        measures[measure.name] = measure
        rows = rows.with_columns(values(pl.col).alias(measure.name))
        if all(later(name) in rows.columns for name in measure.made_of):
            again = values(lambda name: pl.col(later(name)))
            rows = rows.with_columns(again.alias(later(measure.name)))
    missing = {m.name: {"an answer is missing": rows[m.name].null_count()} for m, _ in made}
    missing = survey.audit.missing | {
        name: own for name, own in missing.items() if any(own.values())
    }
    audit = survey.audit.model_copy(update={"missing": missing})
    return replace(survey, rows=rows, measures=measures, audit=audit)


def declaring(study: Study, measures: Mapping[str, Measure]) -> Study:
    """With a variable for each derived question, so that the two can be looked up alike."""
    added = {name: _declared(m) for name, m in measures.items() if m.made_of}
    return study.model_copy(update={"variables": study.variables | added}) if added else study


def limits(item: Measure) -> tuple[float, float] | None:
    """Of its score in a scale. Options count from 1, in the order listed."""
    return (1, len(item.options)) if item.options else item.range


def _declared(measure: Measure) -> Variable:
    values = {option: option for option in measure.options} if measure.options else None
    return Variable(label=measure.label, values=values, range=measure.range, ordered=bool(values))


def _derived(name: str, sources: Sequence[Measure], **fields: object) -> Measure:
    topics = {source.topic for source in sources}
    own = {
        "made_of": tuple(source.name for source in sources),
        "new": any(source.new for source in sources),
        "topic": topics.pop() if len(topics) == 1 else None,
    }
    return Measure.of(name, Variable(), None).model_copy(update=own | fields)


def _box(whole: Measure, option: str) -> tuple[Measure, Callable[[Columns], pl.Expr]]:
    def values(column: Columns) -> pl.Expr:
        ticked = is_ticked(column(whole.name), option)
        return pl.when(ticked).then(pl.lit(TICKED)).when(~ticked).then(pl.lit(UNTICKED))

    name, label = box_name(whole.name, option), box_name(whole.label, option)
    return _derived(name, [whole], label=label, options=BOX), values


def _scale(
    name: str, keys: ScaleKeys, items: Sequence[Measure]
) -> tuple[Measure, Callable[[Columns], pl.Expr]]:
    def score(item: Measure, answers: pl.Expr) -> pl.Expr:
        if item.options:
            answers = answers.cast(pl.Enum(item.options)).to_physical().cast(pl.Float64) + 1
        return sum(limits(item) or ()) - answers if item.name in keys.reverse else answers

    def values(column: Columns) -> pl.Expr:
        scores = [score(item, column(item.name)) for item in items]
        return pl.sum_horizontal(scores, ignore_nulls=False) / len(items)

    spans = [span for item in items if (span := limits(item))]
    whole = tuple(map(fmean, zip(*spans, strict=True))) if len(spans) == len(items) else None
    return _derived(name, items, range=whole), values


def _check(keys: ScaleKeys, measures: Mapping[str, Measure], asked: Sequence[set[str]]) -> None:
    for name in keys.items:
        if (item := measures.get(name)) is None:
            raise InputError(f'there is no variable "{name}". {suggest(name, measures)}')
        if item.several or (item.options and len(item.options) > 2 and not item.ordered):
            advice = "" if item.several else " If its options have an order, set ordered = true."
            raise InputError(f'"{name}" is neither a number nor ordered.{advice}')
    if len(set(keys.items)) < max(2, len(keys.items)):
        raise InputError("a scale needs two or more items, each listed once.")
    for name in keys.reverse:
        if name not in keys.items:
            raise InputError(f'reverse: "{name}" is not an item. {suggest(name, keys.items)}')
        if not limits(measures[name]):
            raise InputError(f'reverse: give "{name}" a range, within which it is mirrored.')
    if not any(own.issuperset(keys.items) for own in asked):
        lacking = next(name for name in keys.items if name not in max(asked, key=len))
        raise InputError(f'no arm asks all its items. Add "{lacking}" to ask.')
