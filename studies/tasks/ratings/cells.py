"""Cells: the combinations of persona values that respondents have, with their mean ratings."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from doxa.errors import InputError
from doxa.studies.data.readers import canonical
from doxa.studies.data.survey import CLUSTER, LABELLED, STRATUM, UNIT, WEIGHT, Survey
from doxa.studies.design.kinds import kind_of
from doxa.studies.design.task import SIZE

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]

_CELL = "_cell"


class Cells:
    """Over complete cases. Cells are numbered in the order of their persona values."""

    def __init__(
        self, survey: Survey, persona: Sequence[str], items: Sequence[str], min_size: int
    ) -> None:
        self.survey, self.persona, self.items = survey, list(persona), list(items)
        complete = survey.rows.drop_nulls([*persona, *items])
        if complete.is_empty():
            rarest = max([*persona, *items], key=lambda name: survey.rows[name].null_count())
            raise InputError(
                "design: no respondent has all of the persona's variables and the ratings. "
                f'"{rarest}" is missing most often.'
            )
        kept = complete.filter(pl.len().over(persona) >= min_size)
        if kept.is_empty():
            raise InputError(
                f"design.min_cell_size: no cell has {min_size:,} respondents. Lower it, or take "
                "variables out of the persona."
            )
        self.incomplete = len(survey.rows) - len(complete)
        self.in_small_cells = len(complete) - len(kept)
        self.respondents = kept.with_columns(
            (pl.struct(persona).rank("dense") - 1).alias(_CELL)
        ).sort(_CELL, maintain_order=True)
        self.cell_of: Indexes = self.respondents[_CELL].to_numpy().astype(np.intp)
        """Each respondent's cell."""

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The cells as units. Each counts once, whatever the weights that went into its means."""
        weight = pl.col(WEIGHT)
        cells = self.respondents.group_by(_CELL, maintain_order=True).agg(
            pl.col(self.persona).first(),
            *(pl.col(item).dot(weight) / weight.sum() for item in self.items),
            pl.len().alias(SIZE),
        )
        values = (canonical(cells[name].cast(pl.String)) for name in self.persona)
        unused = [name for name in self.survey.measures if name not in cells.columns]
        return cells.with_columns(
            pl.concat_str(
                [pl.lit(value.str.replace_all("|", "||", literal=True)) for value in values],
                separator=" | ",
            ).alias(UNIT),
            pl.lit(1.0).alias(WEIGHT),
            pl.lit(0, pl.Int32).alias(STRATUM),
            pl.col(_CELL).cast(pl.Int32).alias(CLUSTER),
            pl.lit(None, pl.Boolean).alias(LABELLED),
            *(pl.lit(None, self.survey.rows[name].dtype).alias(name) for name in unused),
        ).drop(_CELL)

    @cached_property
    def means(self) -> Floats:
        """By cell and item."""
        return self.frame.select(self.items).to_numpy()

    @cached_property
    def sizes(self) -> Indexes:
        return np.bincount(self.cell_of)

    @cached_property
    def levels(self) -> dict[str, Indexes]:
        """For each persona variable, each cell's value as a number from 0."""
        return {
            name: self.frame[name].rank("dense").to_numpy().astype(np.intp) - 1
            for name in self.persona
        }

    def position(self, name: str) -> Floats | None:
        """Each cell's place from 0 to 1 on a number or an ordered scale. None for other classes."""
        column = kind_of(self.survey.measures[name]).positions(self.frame[name])
        if column is None:
            return None
        values = column.to_numpy().astype(np.float64)
        places: Floats = (values - values.min()) / (np.ptp(values) or 1.0)
        return places
