"""Predictions that need no model. None of them rests on the target's hidden ratings."""

from collections.abc import Callable, Sequence

import numpy as np

from doxa.studies.tasks.ratings.cells import Cells, Floats, Indexes

Predictor = Callable[[Indexes, Sequence[int], Sequence[int]], Floats]
"""Takes the target cells, the shown items and the hidden ones. Gives ratings by cell and hidden
item."""

_PENALTY = 1.0
_SPREADS_PER_RANGE = 5
"""Shown ratings are scaled to about unit spread, like the other columns, by their range alone."""


def midpoint(cells: Cells, persona: Sequence[str]) -> Predictor:
    middle = _ranges(cells).mean(axis=0)
    return lambda targets, shown, hidden: np.tile(middle[list(hidden)], (len(targets), 1))


def mean(cells: Cells, persona: Sequence[str]) -> Predictor:
    """The mean of the other cells, each counting once."""
    others = (cells.means.sum(axis=0) - cells.means) / (len(cells.means) - 1)
    return lambda targets, shown, hidden: others[targets][:, hidden]


def regression(cells: Cells, persona: Sequence[str]) -> Predictor:
    """Ridge regression on the persona and the shown ratings, fitted on all the other cells.

    One fit gives every cell's leave-one-out prediction, as (fitted - h y) / (1 - h) with h its
    leverage. The cell's own y cancels out of that.
    """
    low, high = _ranges(cells)
    ratings = cells.means
    described = np.column_stack([np.ones(len(ratings)), *(_columns(cells, n) for n in persona)])
    features = np.hstack([described, (ratings - low) / (high - low) * _SPREADS_PER_RANGE])
    penalties = np.full(features.shape[1], _PENALTY)
    penalties[0] = 0
    gram, moments = features.T @ features + np.diag(penalties), features.T @ ratings
    width = described.shape[1]

    def predict(targets: Indexes, shown: Sequence[int], hidden: Sequence[int]) -> Floats:
        used = [*range(width), *(width + item for item in shown)]
        rows = features[targets][:, used]
        solved = np.linalg.solve(gram[np.ix_(used, used)], rows.T).T
        leverage = (solved * rows).sum(axis=1, keepdims=True)
        fitted = solved @ moments[np.ix_(used, hidden)]
        unseen = (fitted - leverage * ratings[targets][:, hidden]) / (1 - leverage)
        bounded: Floats = np.clip(unseen, low[list(hidden)], high[list(hidden)])
        return bounded

    return predict


BASELINES = {"midpoint": midpoint, "mean": mean, "regression": regression}


def _ranges(cells: Cells) -> Floats:
    """The items' lowest ratings, and their highest."""
    return np.array([cells.survey.measures[item].range for item in cells.items], np.float64).T


def _columns(cells: Cells, name: str) -> Floats:
    position = cells.position(name)
    if position is not None and cells.survey.measures[name].options is None:
        return position * _SPREADS_PER_RANGE
    level = cells.levels[name]
    return np.eye(level.max() + 1)[level]
