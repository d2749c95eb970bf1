"""Predictors that need no language model. Each gives one row per unit that it predicts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from doxa.studies.config.variables import Measure
from doxa.studies.data.draws import draw
from doxa.studies.data.survey import WEIGHT
from doxa.studies.design.task import ROW

FOLDS = 5
TREES = 100
MAX_TRAINING_ROWS = 20_000
MAX_DUMMIES = 300
"""A class with more options, such as postcodes, is one column of codes and not a column each."""
LEAF_ROWS = 5
"""Leaves of one row would give probabilities far too sure of themselves."""
GROVE_BYTES = 20_000_000
"""The most that the trees in memory may take. Each node holds a number for every option."""


@dataclass(frozen=True, eq=False)
class Problem:
    units: pl.DataFrame
    """The whole population, asked or not."""
    question: Measure
    persona: Sequence[Measure]
    seed: int
    split: bool

    @property
    def answered(self) -> pl.DataFrame:
        return self.units.filter(pl.col(self.question.name).is_not_null())

    def generator(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(draw(self.seed, purpose, self.question.name))

    def for_all(self, **columns: Any) -> pl.DataFrame:
        return self.units.select(ROW, **columns)


def guess(problem: Problem) -> pl.DataFrame:
    generator, size = problem.generator("guess"), len(problem.units)
    if options := problem.question.options:
        return problem.for_all(
            answer=pl.Series(options).gather(generator.integers(len(options), size=size)),
            probabilities=pl.lit([1 / len(options)] * len(options)),
        )
    values = problem.answered[problem.question.name].to_numpy()
    low, high = problem.question.range or (values.min(), values.max())
    return problem.for_all(value=generator.uniform(low, high, size))


def majority(problem: Problem) -> pl.DataFrame | None:
    if not (options := problem.question.options):
        return None
    people = problem.answered
    totals = np.bincount(_codes(people, problem.question), people[WEIGHT], len(options))
    return problem.for_all(
        answer=pl.lit(options[totals.argmax()]),
        probabilities=pl.lit((totals / totals.sum()).tolist()),
    )


def median(problem: Problem) -> pl.DataFrame | None:
    return _centre(problem, lambda v, w: np.quantile(v, 0.5, weights=w, method="inverted_cdf"))


def mean(problem: Problem) -> pl.DataFrame | None:
    return _centre(problem, lambda values, weights: np.average(values, weights=weights))


def _centre(problem: Problem, find: Callable[[Any, Any], Any]) -> pl.DataFrame | None:
    if problem.question.options:
        return None
    values, weights = problem.answered.select(problem.question.name, WEIGHT).to_numpy().T
    return problem.for_all(value=pl.lit(float(find(values, weights))))


def forest(problem: Problem) -> pl.DataFrame | None:
    """No unit is predicted by a forest that saw its answer."""
    units, question = problem.units, problem.question
    if not problem.persona or len(problem.answered) < 2 * FOLDS:
        return None
    features = np.column_stack([_features(units, measure) for measure in problem.persona])
    known = units[question.name].is_not_null().to_numpy()
    truth = _codes(units, question) if question.options else units[question.name].to_numpy()
    # Units with an answer are dealt out first, so that every fold has some.
    order = problem.generator("folds").permutation(len(units))
    order = order[np.argsort(~known[order], kind="stable")]
    tenth = np.arange(len(units)) % 10
    splits = (
        [(tenth < 8, tenth == 9)]
        if problem.split
        else [(tenth % FOLDS != fold, tenth % FOLDS == fold) for fold in range(FOLDS)]
    )
    parts: list[pl.DataFrame] = []
    for fitted, scored in splits:
        train, test = order[fitted & known[order]][:MAX_TRAINING_ROWS], order[scored]
        weights = units[WEIGHT].to_numpy()[train]
        predicted = _grow(problem, features[train], truth[train], weights, features[test])
        parts.append(units[test].select(ROW, **_answers(predicted, question)))
    return pl.concat(parts)


def _grow(
    problem: Problem,
    features: NDArray[Any],
    truth: NDArray[Any],
    weights: NDArray[Any],
    unseen: NDArray[Any],
) -> NDArray[np.float64]:
    """A forest's mean prediction for each row of `unseen`: a share for each option, or a number.

    It is grown a grove at a time. One generator seeds them in turn, so the trees are those of a
    forest grown at once.
    """
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    options = problem.question.options
    kind = RandomForestClassifier if options else RandomForestRegressor
    seeds = np.random.RandomState(draw(problem.seed, "forest") % 2**32)
    total = np.zeros((len(unseen), len(options) if options else 1))
    tree_bytes = total.itemsize * total.shape[1] * 2 * len(truth) / LEAF_ROWS
    at_once = max(1, int(GROVE_BYTES / tree_bytes))
    for grown in range(0, TREES, at_once):
        trees = min(at_once, TREES - grown)
        grove = kind(trees, min_samples_leaf=LEAF_ROWS, random_state=seeds)
        grove.fit(features, truth, sample_weight=weights)
        if options:
            total[:, grove.classes_] += grove.predict_proba(unseen) * (trees / TREES)
        else:
            total[:, 0] += grove.predict(unseen) * (trees / TREES)
    return total


def _answers(predicted: NDArray[np.float64], question: Measure) -> dict[str, pl.Series]:
    if not question.options:
        return {"value": pl.Series(predicted[:, 0])}
    return {
        "answer": pl.Series(question.options).gather(predicted.argmax(axis=1)),
        "probabilities": pl.Series(predicted).arr.to_list(),
    }


def _codes(units: pl.DataFrame, measure: Measure) -> NDArray[np.int64]:
    """Each unit's place among the options, or -1."""
    places = units[measure.name].cast(pl.Enum(measure.options or ())).to_physical()
    return places.cast(pl.Int64).fill_null(-1).to_numpy()


def _features(units: pl.DataFrame, measure: Measure) -> NDArray[np.float32]:
    if not measure.options:
        return units[measure.name].to_numpy().astype(np.float32)
    codes = _codes(units, measure)
    if measure.ordered or len(measure.options) > MAX_DUMMIES:
        return np.where(codes < 0, np.nan, codes).astype(np.float32)
    return np.equal.outer(codes, np.arange(len(measure.options))).astype(np.float32)


BASELINES: dict[str, Callable[[Problem], pl.DataFrame | None]] = {
    "random": guess,
    "majority": majority,
    "median": median,
    "mean": mean,
    "forest": forest,
}
