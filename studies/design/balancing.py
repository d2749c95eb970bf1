"""Choose a few combinations of many factors' levels, so that each factor can be judged alone."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np

from doxa.studies.data.draws import shuffled

Column = tuple[int, ...]
"""One factor's level in each combination, from 0."""

STARTS = 8
"""Searches for one column. Each may end in a dead end, and the best is kept."""


@cache
def balanced_column(levels: int, rows: int, others: Sequence[Column]) -> Column:
    """Levels as equally often as can be, as little tied to the other columns as can be found.

    It depends on nothing else, so a factor that is added last leaves the others as they were. The
    first row has every factor's first level, and so is the prompt of a study with no variants.
    """
    cycled = [row % levels for row in range(rows)]
    if not others:
        return tuple(cycled)
    # Rows that are alike so far are a factor too: telling them apart keeps combinations distinct.
    alike = np.unique(np.array(others).T, axis=0, return_inverse=True)[1].ravel()
    sharing = sum(np.equal.outer(other, other) * (max(other) + 1) for other in others)
    costs = sharing + np.equal.outer(alike, alike) * rows * rows * len(others)
    np.fill_diagonal(costs, 0)
    starts = ([0, *shuffled(cycled[1:], "variants", start)] for start in range(STARTS))
    found = [_improved(np.array(start), costs) for start in starts]
    best = min(found, key=lambda column: (costs * np.equal.outer(column, column)).sum())
    return tuple(best.tolist())


def _improved(column: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Swap levels while that lowers the total of `costs` over pairs of rows with one level.

    That total is, but for a constant, the sum of the chi-squares with the other columns.
    """
    is_better = True
    while is_better:
        is_better = False
        with_level = costs @ np.eye(column.max() + 1, dtype=int)[column]
        for a, b in combinations(range(1, len(column)), 2):
            first, second = column[a], column[b]
            before = with_level[a, first] + with_level[b, second]
            after = with_level[a, second] + with_level[b, first] - 2 * costs[a, b]
            if first != second and after < before:
                column[a], column[b], is_better = second, first, True
                moved = costs[:, b] - costs[:, a]
                with_level[:, first] += moved
                with_level[:, second] -= moved
    return column
