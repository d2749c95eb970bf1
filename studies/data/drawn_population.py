"""Personas drawn to match a population's margins, for a study with no survey file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from doxa.errors import InputError, blaming
from doxa.studies.config.schema import Study
from doxa.studies.config.variables import Measure
from doxa.studies.data import sampling
from doxa.studies.data.draws import draw
from doxa.studies.data.margins import Margin, MarginsFile
from doxa.studies.data.new_questions import declared_options, no_answers
from doxa.studies.data.raking import raked
from doxa.studies.data.survey import LABELLED, UNIT, WEIGHT, Audit, Survey

DEFAULT_SIZE = 1000


def draw_population(study: Study, base: Path) -> Survey:
    variables, size = study.variables, study.data.size or DEFAULT_SIZE
    options = {
        name: declared_options(own)
        for name, own in variables.items()
        if own.values or own.bands or own.range or own.shows
    }
    with blaming("data.margins"):
        file = MarginsFile(base / Path(study.data.file).expanduser(), variables, options)
        rows = pl.DataFrame({UNIT: pl.int_range(1, size + 1, eager=True).cast(pl.String)})
        # A crossed margin comes first, so that its variables are drawn together.
        for margin in sorted(file.margins, key=lambda margin: -len(margin.variables)):
            drawn = _dealt(margin, size, study.seed)
            rows = rows.with_columns(column for column in drawn if column.name not in rows.columns)
        # Whole people cannot meet the shares exactly, and weights close what is left.
        rows = rows.with_columns(
            pl.lit(1.0).alias(WEIGHT), pl.lit(None, pl.Boolean).alias(LABELLED)
        )
        rows = rows.with_columns(raked(rows, file.margins))
    asked = set(study.questions)
    measures = {}
    for name, variable in variables.items():
        if variable.new:
            rows = rows.with_columns(no_answers(variable).alias(name))
        elif name in asked:
            raise InputError(
                f"variables.{name}: with no survey file, nobody has answered it. Add new = true."
            )
        elif name not in rows.columns:
            raise InputError(
                f"variables.{name}: {file.table.name} has no margin for it, and there is no "
                "survey file. Add its shares there, or remove it."
            )
        own = options[name] if name in options else _values(name, file.margins)
        measures[name] = Measure.of(name, variable, own)
    rows = rows.filter(pl.col(WEIGHT) > 0)
    rows = rows.hstack(sampling.design(len(rows), None, None))
    audit = Audit(
        sha256=file.table.sha256(),
        rows_read=file.table.rows_read,
        dropped={},
        missing={},
        bad_images={},
        readings=file.table.source.decisions(),
        origin=f"{len(rows):,} personas were drawn to match the margins in {file.table.name}. "
        "They are nobody real, and any correlation between traits that no margin crosses is lost.",
    )
    return Survey(rows, sampling.count_clusters(rows), measures, audit)


def _dealt(margin: Margin, size: int, seed: int) -> pl.DataFrame:
    """Each cell as often as its share says, by largest remainders and at least once, shuffled."""
    shares = {cell: share for cell, share in margin.shares.items() if share}
    if len(shares) > size:
        raise InputError(
            f"{margin.name} has {len(shares):,} values, and {size:,} personas cannot hold them "
            "all. Raise data.size."
        )
    due = np.fromiter(shares.values(), np.float64) * size
    counts = np.maximum(due.astype(np.int64), 1)
    while surplus := int(counts.sum()) - size:
        if surplus < 0:
            counts[np.argmax(due - counts)] += 1
        else:
            counts[np.argmax(np.where(counts > 1, counts - due, -np.inf))] -= 1
    generator = np.random.default_rng(draw(seed, "margins", margin.variables))
    cells = pl.DataFrame(list(shares), list(margin.variables), orient="row")
    return cells[generator.permutation(np.repeat(np.arange(len(shares)), counts))]


def _values(name: str, margins: Sequence[Margin]) -> tuple[str, ...]:
    found = (
        str(cell[margin.variables.index(name)])
        for margin in margins
        if name in margin.variables
        for cell in margin.shares
    )
    return tuple(dict.fromkeys(found))
