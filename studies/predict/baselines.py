"""Predictors that need no language model. Each gives one row per unit that it predicts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from doxa.studies.draws import draw
from doxa.studies.survey import WEIGHT
from doxa.studies.task import ROW
from doxa.studies.variables import Measure

FOLDS = 5
TREES = 100
MAX_TRAINING_ROWS = 20_000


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
        model = _forest(question, problem.seed)
        model.fit(features[train], truth[train], sample_weight=units[WEIGHT].to_numpy()[train])
        parts.append(units[test].select(ROW, **_predictions(model, features[test], question)))
    return pl.concat(parts)


def _forest(question: Measure, seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    kind = RandomForestClassifier if question.options else RandomForestRegressor
    # Leaves of one row would give probabilities far too sure of themselves.
    return kind(TREES, min_samples_leaf=5, random_state=draw(seed, "forest") % 2**32)


def _predictions(model: Any, features: NDArray[Any], question: Measure) -> dict[str, pl.Series]:
    if not question.options:
        return {"value": pl.Series(model.predict(features))}
    shares = np.zeros((len(features), len(question.options)))
    shares[:, model.classes_] = model.predict_proba(features)
    return {
        "answer": pl.Series(question.options).gather(shares.argmax(axis=1)),
        "probabilities": pl.Series(shares).arr.to_list(),
    }


def _codes(units: pl.DataFrame, measure: Measure) -> NDArray[np.int64]:
    """Each unit's place among the options, or -1."""
    places = units[measure.name].cast(pl.Enum(measure.options or ())).to_physical()
    return places.cast(pl.Int64).fill_null(-1).to_numpy()


def _features(units: pl.DataFrame, measure: Measure) -> NDArray[np.float32]:
    if not measure.options:
        return units[measure.name].to_numpy().astype(np.float32)
    codes = _codes(units, measure)
    if measure.ordered:
        return np.where(codes < 0, np.nan, codes).astype(np.float32)
    return np.equal.outer(codes, np.arange(len(measure.options))).astype(np.float32)


BASELINES: dict[str, Callable[[Problem], pl.DataFrame | None]] = {
    "random": guess,
    "majority": majority,
    "median": median,
    "mean": mean,
    "forest": forest,
}
