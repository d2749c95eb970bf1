"""Weights that meet a population's margins, by iterative proportional fitting."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from doxa.errors import InputError
from doxa.studies.data.margins import Margin
from doxa.studies.data.survey import WEIGHT
from doxa.text import count, in_words

MAX_ROUNDS = 1000
PRECISION = 1e-10
"""Of each share. Margins that can be met at all reach it in a few dozen rounds."""


def raked(rows: pl.DataFrame, margins: Sequence[Margin]) -> pl.Series:
    """The rows' weights, with the same sum. A cell whose share is 0 gets no weight."""
    # Rows that agree on every margin move together, so the rounds work on their totals.
    by_row = np.column_stack([_cells(rows, margin) for margin in margins])
    kinds, kind_of_row = np.unique(by_row, axis=0, return_inverse=True)
    given = rows[WEIGHT].to_numpy()
    before = np.bincount(kind_of_row, given)
    targets = [np.fromiter(margin.shares.values(), np.float64) for margin in margins]
    fitted = before / before.sum()
    for _ in range(MAX_ROUNDS):
        for cells, target in zip(kinds.T, targets, strict=True):
            reached = np.bincount(cells, fitted, len(target))
            fitted = fitted * target[cells] / np.where(reached > 0, reached, 1)[cells]
        misses = [
            np.bincount(cells, fitted, len(target)) - target
            for cells, target in zip(kinds.T, targets, strict=True)
        ]
        if max(np.abs(miss).max() for miss in misses) < PRECISION:
            return pl.Series(WEIGHT, given * (fitted / before)[kind_of_row] * before.sum())
    margin, miss = max(zip(margins, misses, strict=True), key=lambda own: np.abs(own[1]).max())
    worst = int(np.abs(miss).argmax())
    cell, share = list(margin.shares.items())[worst]
    raise InputError(
        f"no weights meet all the margins: {margin.spell(cell)} stays at "
        f"{share + miss[worst]:.2%}, and should be {share:.2%}. The margins contradict each other, "
        "or need combinations that no row has. Merge values, or leave a variable out."
    )


def described(weights: pl.Series, margins: Sequence[Margin], file: str) -> str:
    """Raking a sample that is far from its margins costs precision, which a reader should see."""
    own = weights.to_numpy()
    worth = own.sum() ** 2 / (own**2).sum()
    return (
        f"The weights were raked to the margins of {in_words([m.name for m in margins])} in "
        f"{file}. With them, {count(len(own), 'row')} are worth {worth:,.0f} of equal weight."
    )


def _cells(rows: pl.DataFrame, margin: Margin) -> NDArray[np.int64]:
    """Each row's place among the margin's cells."""
    for name in margin.variables:
        if lacking := rows[name].null_count():
            raise InputError(
                f'"{name}" is missing on {count(lacking, "row")}, which cannot be raked. To leave '
                f'them out, add complete = ["{name}"] under [data].'
            )
    places = {cell: place for place, cell in enumerate(margin.shares)}
    held = list(rows.select(margin.variables).iter_rows())
    present = dict.fromkeys(held)
    for cell in (cell for cell in present if cell not in places):
        raise InputError(
            f"no share is given for {margin.spell(cell)}, which is on "
            f"{count(held.count(cell), 'row')}. Give it one; a share of 0 leaves them out."
        )
    for cell, share in margin.shares.items():
        if share and cell not in present:
            raise InputError(
                f"{margin.spell(cell)} should be {share:.1%}, but no row has it. Merge it with "
                "another value."
            )
    return np.array([places[cell] for cell in held], np.int64)
