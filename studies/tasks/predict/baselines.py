"""Predictors that need no language model. Each gives one row per unit that it predicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from doxa.studies.config.variables import Measure
from doxa.studies.data.draws import draw
from doxa.studies.data.retests import later
from doxa.studies.data.survey import WEIGHT
from doxa.studies.design.kinds import kind_of
from doxa.studies.design.kinds.kind import Kind
from doxa.studies.design.task import ROW

RETEST = "retest"
FOLDS = 5
TREES = 100
MAX_TRAINING_ROWS = 20_000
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

    def generator(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(draw(self.seed, purpose, self.question.name))


def predictions(name: str, problem: Problem) -> pl.DataFrame | None:
    """None if the baseline does not fit the question."""
    units, question, kind = problem.units, problem.question.name, kind_of(problem.question)
    if name == "forest":
        return _forest(problem, kind)
    if name == RETEST:
        again = units.drop_nulls(later(question)) if later(question) in units.columns else units[:0]
        return again.select(ROW, **kind.given(again[later(question)])) if len(again) else None
    if name == "random":
        return units.select(ROW, **kind.guess(units[question], problem.generator("guess")))
    answered = units.select(question, WEIGHT).drop_nulls(question)
    columns = kind.constant(name, answered[question], answered[WEIGHT])
    return units.select(ROW, **columns) if columns else None


def _forest(problem: Problem, kind: Kind) -> pl.DataFrame | None:
    """No unit is predicted by a forest that saw its answer."""
    units, answers = problem.units, problem.units[problem.question.name]
    if not problem.persona or answers.count() < 2 * FOLDS:
        return None
    features = np.column_stack([kind_of(m).features(units[m.name]) for m in problem.persona])
    known, truth = answers.is_not_null().to_numpy(), kind.targets(answers)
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
        predicted = _grow(
            problem.seed, kind, features[train], truth[train], weights, features[test]
        )
        parts.append(units[test].select(ROW, **kind.predicted(predicted)))
    return pl.concat(parts)


def _grow(
    seed: int,
    kind: Kind,
    features: NDArray[Any],
    truth: NDArray[Any],
    weights: NDArray[Any],
    unseen: NDArray[Any],
) -> NDArray[np.float64]:
    """A forest's mean prediction for each row of `unseen`: a share for each option, or a number.

    It is grown a grove at a time. One generator seeds them in turn, so the trees are those of a
    forest grown at once.
    """
    seeds = np.random.RandomState(draw(seed, "forest") % 2**32)

    def fit(trees: int, forest: Any) -> Any:
        grove = forest(trees, min_samples_leaf=LEAF_ROWS, random_state=seeds)
        return grove.fit(features, truth, sample_weight=weights)

    total = np.zeros((len(unseen), len(kind.options) or 1))
    tree_bytes = total.itemsize * total.shape[1] * 2 * len(truth) / LEAF_ROWS
    at_once = max(1, int(GROVE_BYTES / tree_bytes))
    for grown in range(0, TREES, at_once):
        trees = min(at_once, TREES - grown)
        total += kind.predict(partial(fit, trees), unseen) * (trees / TREES)
    return total
