"""The columns that come from the survey: the design, the persona and people's own answers."""

from collections.abc import Iterator

import polars as pl

from doxa.planning.bundle import Bundle
from doxa.studies.config.variables import Measure
from doxa.studies.data.retests import later
from doxa.studies.data.survey import CHOICE_SET, CLUSTER, IMAGE, LABELLED, STRATUM, UNIT, WEIGHT
from doxa.studies.data.ticks import BOX, is_ticked
from doxa.studies.design.task import SIZE
from doxa.studies.design.variants import VARIANT
from doxa.wide.codes import option_codes
from doxa.wide.column import Column

_NUMBER = r"^(0|-?[1-9][0-9]{0,14})$"
"""A longer id would lose digits as a number."""


def design_columns(bundle: Bundle, units: pl.DataFrame, weights: pl.Series) -> Iterator[Column]:
    """`weights` are those that the run's figures use."""
    task, data = bundle.task, bundle.prepared.study.data
    yield _column("id", f"Id of the {task.type.unit}", _id(units[UNIT]))
    if task.design.precision:
        yield _column("weight", "Survey weight over the chance of being asked. Use this", weights)
        yield _column("survey_weight", "Survey weight, unfit for this sample", units[WEIGHT])
    else:
        yield _column("weight", "Weight", weights)
    yield _column("stratum", "Sampling stratum, numbered anew", units[STRATUM] + 1)
    yield _column("cluster", "Sampling cluster, numbered anew across strata", units[CLUSTER] + 1)
    if CHOICE_SET in units.columns:
        yield _column("choice_set", "The profiles shown side by side", _id(units[CHOICE_SET]))
    if task.type.truth == "mean":
        yield _column("respondents", f"People in the {task.type.unit}", units[SIZE].cast(pl.Int32))
    if data.image and units[IMAGE].count():
        yield _column("image", "Image file", units[IMAGE].str.extract(r"([^/]*)$"))
    if data.labelled:
        label, codes = "In the subsample whose answers are known", units[LABELLED].cast(pl.Int32)
        yield Column(("labelled",), (label,), codes, {0: "no", 1: "yes"})
    if task.variants.count > 1 and not task.crosses_variants():
        worded = {
            number: f"{number}: {', '.join(f'{key}={level}' for key, level in levels.items())}"
            for number, levels in task.variants.all.items()
        }
        label, codes = "Variant of the prompt", units[VARIANT].cast(pl.Int32)
        yield Column(("variant",), (label,), codes, worded)


def own_columns(bundle: Bundle, units: pl.DataFrame, measure: Measure) -> Iterator[Column]:
    """What the survey holds of one variable. For a new question that is nothing."""
    name, prepared = measure.name, bundle.prepared
    if measure.several:
        # Once it is asked, each box is a variable of its own.
        for option in () if name in prepared.study.questions else measure.options or ():
            ticked = units.select(is_ticked(pl.col(name), option).cast(pl.Int32)).to_series()
            yield Column((name, option), (measure.label, option), ticked, dict(enumerate(BOX)))
        return
    if name not in units.columns or not units[name].count():
        return
    codes = option_codes(prepared, measure)
    role = "Treatment" if name in prepared.study.design.experiment().treatments else ""
    label = ("Treatment drawn by lot" if measure.new else role, measure.label)
    yield coded((name,), label, units[name], measure, codes)
    if later(name) in units.columns:
        label = ("Asked again", measure.label)
        yield coded((name, "retest"), label, units[later(name)], measure, codes)


def coded(
    name: tuple[str, ...],
    label: tuple[str, ...],
    values: pl.Series,
    measure: Measure,
    codes: dict[str, int],
) -> Column:
    """A column of a variable's options, or of numbers if it has no `codes`."""
    if not codes:
        return Column(name, label, values.cast(pl.Float64))
    numbers = values.replace_strict(codes, return_dtype=pl.Int32)
    options = {code: option for option, code in codes.items()}
    return Column(name, label, numbers, options, measure.ordered)


def beside(units: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """One of `rows` for each unit, in the units' order, with nulls where there is none."""
    return units.select(unit=UNIT).join(rows, on="unit", how="left", maintain_order="left")


def _column(name: str, label: str, values: pl.Series) -> Column:
    return Column((name,), (label,), values)


def _id(texts: pl.Series) -> pl.Series:
    """A number where the survey has one, so that the two can be merged."""
    return texts.cast(pl.Int64) if texts.str.contains(_NUMBER).all() else texts
