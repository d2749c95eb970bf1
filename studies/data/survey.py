"""A study's human data, coded and checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from doxa.settings import Settings
from doxa.studies.config.variables import Measure
from doxa.studies.data.draws import draws

UNIT, WEIGHT, STRATUM, CLUSTER = "_unit", "_weight", "_stratum", "_cluster"
LABELLED, IMAGE, IMAGE_HASH = "_labelled", "_image", "_image_sha256"
CHOICE_SET = "_choice_set"
"""Names the profiles of a conjoint that stood side by side. Only such a study has the column."""
DRAWN_AS = "_drawn_as"
"""The name that a unit had before `data.id` was edited. Only such a study has the column."""


class Audit(Settings):
    """What was read, and what fell out."""

    sha256: str
    rows_read: int
    dropped: dict[str, int]
    """Rows left out, by a reason that completes "N rows ..."."""
    missing: dict[str, dict[str, int]]
    """For each variable, the rows within `where` on which it is missing, by what the file holds."""
    bad_images: dict[str, str]
    """The images that were left out, by name, each with the cause."""
    readings: tuple[str, ...] = ()
    """Each decision that was taken in reading the file, as a sentence that quotes no respondent."""
    codes: dict[str, dict[str, str]] = {}
    """For each variable that goes by the file's value labels, its options by the file's codes."""
    origin: str | None = None
    """Where the units come from, in a sentence or two, if they are not the rows of a survey."""


@dataclass(frozen=True)
class Survey:
    rows: pl.DataFrame
    """One row per respondent that `where` and `complete` keep, in file order.

    UNIT is text, WEIGHT a float, STRATUM and CLUSTER are as in `store.units`, and LABELLED is
    boolean (null if the study declares no subsample). IMAGE, an absolute path, and IMAGE_HASH
    are there if the study has images. The hash is null for an image that `sample` cannot reach,
    and both are null if every model is recorded, since no file is needed then. Each variable has a
    column of its name: its label as text for a class, a float for a number, null where missing.
    """
    strata: pl.DataFrame
    """`stratum` and its number of `clusters`, over the whole file."""
    measures: dict[str, Measure]
    audit: Audit


def name_rows(rows: pl.Series) -> str:
    """Such as "rows 3, 7". Rows count from 1, below the header."""
    listed = ", ".join(map(str, rows.head(5)))
    if len(rows) > 5:
        return f"{len(rows):,} rows ({listed}, ...)"
    return f"rows {listed}" if len(rows) > 1 else f"row {listed}"


def drawn_as(unit: Mapping[str, Any]) -> str:
    """The name that a unit's draws go by, which outlasts an edit of `data.id`."""
    name: str = unit.get(DRAWN_AS) or unit[UNIT]
    return name


def in_sample_order(units: pl.DataFrame, seed: int) -> pl.DataFrame:
    """A sample of any size is the first rows of this."""
    return units[sample_order(units, seed)]


def sample_order(units: pl.DataFrame, seed: int) -> pl.Series:
    """The rows' numbers, from 0, by their lots."""
    names = units.get_column(DRAWN_AS, default=units[UNIT])
    return pl.Series(draws(seed, "sample", names.to_list())).arg_sort()
