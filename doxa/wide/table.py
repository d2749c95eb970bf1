"""A run's units and answers, read from the database and laid side by side."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from doxa.client.connection import Client
from doxa.client.status import RunStatus
from doxa.errors import InputError
from doxa.planning.bundle import Bundle
from doxa.planning.stored import stored_bundle
from doxa.sql.publishing import NO_BASELINE, stored_rows
from doxa.studies.config.variables import Measure
from doxa.studies.data.survey import UNIT
from doxa.text import count, some
from doxa.verdict.parts import Results
from doxa.wide.codes import option_codes
from doxa.wide.column import Column
from doxa.wide.models import KEYS, ModelColumns, code_in_name
from doxa.wide.people import beside, design_columns, own_columns

MAX_CELLS = 100_000_000
"""Of the models' answers and probabilities. The table is made in memory."""
PAGE_BYTES = 200_000_000
ROW_BYTES = 300
LONG_INSTEAD = "`doxa export --view answers` writes a row for each answer, at any size."

_ANSWERS = f"from all_answers() where run = $run and {NO_BASELINE}"


class WideTable(NamedTuple):
    title: str
    columns: list[Column]
    cautions: list[str]
    """What whoever analyses it must know."""


def wide_table(client: Client, status: RunStatus) -> WideTable:
    """Its rows are the units that some model has been asked about, in the order of the data."""
    results, bundle = Results(client, status), stored_bundle(client, status.run)
    answers = _answers(results, bundle)
    units = bundle.task.units.filter(pl.col(UNIT).is_in(answers["unit"].unique().implode()))
    weights = results.arrow("select unit, weight from weighted_units() where run = $run")
    factors = results.rows("from factors where run = $run order by position")
    models = ModelColumns(bundle, units, factors)
    by_question = answers.partition_by("question", as_dict=True)
    columns = list(design_columns(bundle, units, beside(units, pl.DataFrame(weights))["weight"]))
    published = pl.DataFrame(results.arrow(stored_rows("published")))
    for name, measure in bundle.prepared.measures.items():
        columns += own_columns(bundle, units, measure)
        columns += _published(bundle, units, measure, published.filter(variable=name))
        if (name,) in by_question:
            columns += models.of(measure, by_question[name,])
    title = f"{status.study}, run {status.run}"
    return WideTable(title, columns, list(_cautions(bundle, status)))


def _answers(results: Results, bundle: Bundle) -> pl.DataFrame:
    # Unless variants are crossed, a unit has just one, and that is a column of the design.
    variant = "variant" if bundle.task.crosses_variants() else "null::smallint"
    (size,) = results.rows(
        f"""with series as (
            select count(*) as answers, 1 + coalesce(max(len(probabilities)), 0) as columns
            {_ANSWERS} group by question, model, condition, {variant}, repeat
        )
        select (select count(distinct unit) {_ANSWERS}) as units, sum(columns)::bigint as columns,
            sum(answers * ({ROW_BYTES} + 8 * columns))::bigint as bytes
        from series"""
    )
    if not size["units"]:
        raise InputError(f"Run {results.status.run} has no answers yet.")
    if size["units"] * size["columns"] > MAX_CELLS:
        raise InputError(
            f"{count(size['units'], 'row')} of {count(size['columns'], 'column')} are past the "
            f"limit of {MAX_CELLS:,} cells. {LONG_INSTEAD}"
        )
    pages = size["bytes"] // PAGE_BYTES + 1
    query = f"""select question, model, condition, {variant} as variant, repeat, unit, status,
        answer, value, probabilities, fallback_answer, fallback_value {_ANSWERS}"""
    answers = pl.concat(
        pl.DataFrame(results.arrow(f"{query} and hash(unit) % {pages} = {page}"))
        for page in range(pages)
    )
    listed = pl.col("model").cast(pl.Enum(bundle.prepared.study.studied))
    return answers.with_columns(listed).sort(KEYS)


def _published(
    bundle: Bundle, units: pl.DataFrame, measure: Measure, shares: pl.DataFrame
) -> Iterator[Column]:
    """Where the truth is a table of results, people's answer is a share of each option."""
    if shares.is_empty():
        return
    codes = option_codes(bundle.prepared, measure)
    for place, (option, code) in enumerate(codes.items(), 1):
        label = (f"People's share of {option}", measure.label)
        share = beside(units, shares.filter(option=place))["share"]
        yield Column((measure.name, code_in_name(code)), label, share)
    base = beside(units, shares.unique("unit"))["base"]
    yield Column((measure.name, "base"), ("People who answered", measure.label), base)


def _cautions(bundle: Bundle, status: RunStatus) -> Iterator[str]:
    prepared = bundle.prepared
    if status.status != "complete":
        yield (
            f"Run {status.run} is {status.status}. The rows are those asked so far, and need not "
            "be a random sample."
        )
    if prepared.study.design.precision:
        yield "Small subgroups were asked more fully than large ones, so always use the weight."
    if new := [name for name in prepared.study.questions if prepared.measures[name].new]:
        yield f"Not validated, since no person has answered: {some(new)}."
