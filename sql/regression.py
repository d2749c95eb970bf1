"""Solving a run's regressions, since SQL has no matrix inverse.

This gives only coefficients and each unit's influence on them. Their variances, and all that
follows, come from `views/experiments/coefficients_of.sql`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection as Connection
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MAX_STEPS = 25
"""Of Newton's method, as in R's `glm`. A finite solution takes fewer than ten."""
STILL_MOVING = 1e-3
"""A coefficient with no finite value moves its log odds by about 1 at every step."""
_SETTLED = 1e-10
_NO_RANK = 1e-9
"""Relative to the largest, a singular value below this is what rounding leaves of 0."""
FEW_PEOPLE = 4
"""A report gives no figure on so few."""


class Fit(NamedTuple):
    coefficients: Floats
    """NaN for a term that these rows cannot estimate."""
    influences: Floats
    """A row for each unit, NaN if it has no outcome, and a column for each term."""


def fit(x: Floats, outcome: Floats, weight: Floats, *, logistic: bool) -> Fit:
    """Weighted least squares, or a logistic regression, whose outcome may be a probability."""
    coefficients, influences = np.full(x.shape[1], np.nan), np.full(x.shape, np.nan)
    known = ~np.isnan(outcome)
    y, w = outcome[known], weight[known]
    basis, to_terms, estimable = _basis(x[known], w)
    if len(y) <= basis.shape[1] or not estimable.any():
        return Fit(coefficients, influences)
    solved = np.zeros(basis.shape[1])
    for _ in range(MAX_STEPS if logistic else 1):
        fitted, information = _state(basis, solved, w, logistic=logistic)
        step = np.linalg.lstsq(information, basis.T @ (w * (y - fitted)))[0]
        solved += step
        if np.abs(basis @ step).max() < _SETTLED:
            break
    fitted, information = _state(basis, solved, w, logistic=logistic)
    if logistic:
        estimable &= _is_finite(x[known], basis @ step, w)
    scores = basis * (w * (y - fitted))[:, None]
    coefficients[estimable] = (to_terms @ solved)[estimable]
    own = scores @ np.linalg.pinv(information, hermitian=True) @ to_terms.T
    influences[np.ix_(known, estimable)] = own[:, estimable]
    return Fit(coefficients, influences)


def estimable_terms(x: Floats) -> NDArray[np.bool_]:
    """False for each term that the others add up to."""
    return _basis(x, np.ones(len(x)))[2]


def _basis(x: Floats, weight: Floats) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """Orthonormal columns that span the terms, the matrix that takes their coefficients to the
    terms', and which terms have a coefficient of their own. An income in dollars beside a dummy
    then costs no digits."""
    if not len(x):
        return x[:, :0], np.empty((x.shape[1], 0)), np.zeros(x.shape[1], np.bool_)
    weighted = x * np.sqrt(weight)[:, None]
    lengths = np.linalg.norm(weighted, axis=0)
    lengths[lengths == 0] = 1
    _, singular, directions = np.linalg.svd(weighted / lengths, full_matrices=False)
    kept = singular > _NO_RANK * singular[0]
    to_terms = directions[kept].T / singular[kept] / lengths[:, None]
    return x @ to_terms, to_terms, (directions[kept] ** 2).sum(axis=0) > 1 - 1e-8


def _state(basis: Floats, solved: Floats, w: Floats, *, logistic: bool) -> tuple[Floats, Floats]:
    """The fitted values, and the information matrix."""
    if not logistic:
        return basis @ solved, np.eye(len(solved))
    fitted = (1 + np.tanh(basis @ solved / 2)) / 2  # which, unlike exp, cannot overflow
    return fitted, basis.T @ (basis * (w * fitted * (1 - fitted))[:, None])


def _is_finite(x: Floats, moves: Floats, w: Floats) -> NDArray[np.bool_]:
    """Where terms decide some units' answers, the last step still `moves` those units' log odds.
    A coefficient is finite if the other units alone would give it one."""
    decided = np.abs(moves) > STILL_MOVING
    if not decided.any():
        return np.ones(x.shape[1], np.bool_)
    return _basis(x[~decided], w[~decided])[2]


def exposes(x: Floats, person: NDArray[np.int64]) -> bool:
    """Whether some sum of the terms may be 0 for all but a few people, whose answers the
    coefficients would then give. Those people's leverages would add up to 1 or more."""
    leverage = (_basis(x, np.ones(len(x)))[0] ** 2).sum(axis=1)
    return bool(np.sort(np.bincount(person, leverage))[-FEW_PEOPLE:].sum() > 1 - 1e-8)


def solutions(cursor: Connection, run: int) -> Iterator[tuple[pa.Table, pa.Table]]:
    """For each series and regression in turn, the two tables that `both_sides` takes."""
    due = cursor.execute(
        f"""select series, position, family = 'logistic' from compared_series({run:d})
        join store.formulas using (question) where run = {run:d} order by all"""
    )
    for series, position, logistic in due.fetchall():
        cases = cursor.sql(
            f"from regression_cases({run:d}) where series = {series} and position = {position}"
        ).to_arrow_table()
        if cases.num_rows:
            yield _solved(cases, series, position, logistic=logistic)


def _solved(
    cases: pa.Table, series: int, position: int, *, logistic: bool
) -> tuple[pa.Table, pa.Table]:
    def column(name: str) -> Floats:
        numbers: Floats = cases[name].cast(pa.float64()).to_numpy()  # null becomes NaN
        return numbers

    x = cases["x"].combine_chunks().flatten().to_numpy().reshape(cases.num_rows, -1)
    y, f, labelled, weight = map(column, ("y", "f", "labelled", "weight"))
    outcomes = {
        "people": y,
        "model": f,
        "labelled": np.where(labelled == 1, f, np.nan),
        "unlabelled": np.where(labelled == 0, f, np.nan),
    }
    fits = {side: fit(x, outcome, weight, logistic=logistic) for side, outcome in outcomes.items()}
    units, terms = x.shape
    person = cases["person"].to_numpy()
    answered, predicted = ~np.isnan(y), ~np.isnan(f)
    sides = [answered] if np.array_equal(answered, predicted) else [answered, predicted]
    about = {
        "series": series,
        "formula_position": position,
        "exposing": any(exposes(x[rows], person[rows]) for rows in sides),
        # As R's svyglm counts them.
        "spent_df": terms - 1,
        "most_df": units,
        "most_model_df": units,
    }
    estimates = np.arange(1, terms + 1)
    figures = {side: _nullable(found.coefficients) for side, found in fits.items()}
    influences = {side: _nullable(found.influences.ravel()) for side, found in fits.items()}
    rows = np.repeat(np.arange(units), terms)
    design = {name: cases[name].take(rows) for name in ("stratum", "cluster")}
    return (
        pa.table({"estimate": estimates, **figures, **{k: [v] * terms for k, v in about.items()}}),
        pa.table({"estimate": np.tile(estimates, units), **design, **influences}),
    )


def _nullable(values: Floats) -> pa.Array:
    return pa.array(values, mask=np.isnan(values))
