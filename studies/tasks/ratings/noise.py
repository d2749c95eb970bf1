"""How far a cell's mean lies from its population's, by the luck of who was interviewed."""

from functools import lru_cache

import numpy as np

from doxa.studies.data.survey import WEIGHT
from doxa.studies.tasks.ratings.cells import Cells, Floats, Indexes

_RAKING_ROUNDS = 10
_PRIOR_DEGREES = 4
"""A persona value with fewer degrees of freedom than this stays nearer to the pooled spread."""


class Noise:
    """The sampling variance of each cell's means.

    Most cells are too small to show their own spread, and one spread for all would charge the
    model for the noise in groups whose members disagree more. So an item's variance within cells
    is a product of one factor per persona value, and the items share one correlation matrix.
    """

    def __init__(self, cells: Cells) -> None:
        ratings = cells.respondents.select(cells.items).to_numpy()
        weights = cells.respondents[WEIGHT].to_numpy()
        cell = cells.cell_of
        residuals = ratings - (_totals(ratings, cell) / cells.sizes[:, None])[cell]
        spread = _spread(_totals(residuals**2, cell), cells)
        self._degrees = int((cells.sizes - 1).sum())
        effective_sizes = _totals(weights, cell) ** 2 / _totals(weights**2, cell)
        self._variances = spread / effective_sizes[:, None]
        scaled = _ratio(residuals, np.sqrt(spread)[cell])
        products = scaled.T @ scaled
        self._correlations = _ratio(products, np.sqrt(np.outer(*[products.diagonal()] * 2)))
        self._unexplained = lru_cache(maxsize=1 << 12)(self._share_unexplained)

    def variances(self, cells: int | Indexes, shown: frozenset[int]) -> Floats | None:
        """By item, the variance that is left once the `shown` means are known.

        Those come from the same people, and so give away part of the others' luck. None if too
        few cells have several respondents to tell.
        """
        if self._degrees <= len(shown):
            return None
        variances: Floats = self._variances[cells] * self._unexplained(shown)
        return variances

    def _share_unexplained(self, shown: frozenset[int]) -> Floats:
        """One less the adjusted R squared of each item on those shown."""
        given = sorted(shown)
        across = self._correlations[given]
        slopes = np.linalg.pinv(across[:, given], hermitian=True) @ across
        left = np.maximum(1 - (across * slopes).sum(axis=0), 0)
        adjusted: Floats = left * self._degrees / (self._degrees - len(given))
        return adjusted


def _spread(squares: Floats, cells: Cells) -> Floats:
    """Variances by cell and item, raked until each persona value's sum of squares is matched."""
    degrees = (cells.sizes - 1.0)[:, None]
    pooled = squares.sum(axis=0) / max(degrees.sum(), 1)
    spread = np.tile(pooled, (len(squares), 1))
    factors = dict.fromkeys(cells.levels, np.ones((1, 1)))
    prior = _PRIOR_DEGREES * pooled
    for _ in range(_RAKING_ROUNDS):
        for name, level in cells.levels.items():
            spread = _ratio(spread, factors[name])
            expected = _totals(degrees * spread, level)
            factors[name] = _ratio(_totals(squares, level) + prior, expected + prior)[level]
            spread *= factors[name]
    return spread


def _totals(values: Floats, groups: Indexes) -> Floats:
    totals = np.zeros((groups.max() + 1, *values.shape[1:]))
    np.add.at(totals, groups, values)
    return totals


def _ratio(above: Floats, below: Floats) -> Floats:
    """0 where an item does not vary at all."""
    ratio: Floats = np.divide(above, below, out=np.zeros_like(above), where=below > 0)
    return ratio
