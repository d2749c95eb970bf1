"""A question with options that have no order."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from doxa.adapters.types import Choice, Reply
from doxa.studies.config.language import Language, filled
from doxa.studies.config.schema import Labels, Way
from doxa.studies.data.draws import shuffled
from doxa.studies.design.frames import Blanks
from doxa.studies.design.kinds.kind import Columns, Kind
from doxa.studies.replies import Menu, read_choice, read_shares
from doxa.studies.replies.answer import Answer

MAX_DUMMIES = 300
"""A class with more options, such as postcodes, is one column of codes and not a column each."""
INSTRUCTIONS = {"letters": "ask_letter", "numbers": "ask_option_number", "words": "ask_option"}
"""The key of `[language]` that asks for each kind of label."""


class Category(Kind):
    TRUTH = "label"

    def way(self, wanted: Way) -> Way:
        return wanted

    def instruction(self, language: Language, way: Way, labels: Labels) -> str:
        key = "ask_shares" if way == "distribution" else INSTRUCTIONS[labels]
        return filled(getattr(language, key))

    def schema(self, way: Way, names: list[str]) -> dict[str, Any]:
        if way == "distribution":
            return {name: {"type": "number"} for name in names}
        return {"answer": {"type": "string", "enum": names}}

    def drawn_order(self, *lot: object) -> Sequence[str]:
        return shuffled(self.options, *lot)

    def blanks(self, start: str, names: Sequence[str], language: Language) -> Blanks:
        return [Choice(start, tuple(f" {name}" for name in names))]

    def read(self, reply: Reply, menu: Menu, order: Sequence[str], way: Way) -> Answer:
        answer = (read_shares if way == "distribution" else read_choice)(reply, menu, order)
        if shares := answer.probabilities:
            return answer._replace(probabilities=[shares[order.index(o)] for o in self.options])
        return answer

    def for_reader(self, language: Language) -> tuple[list[str], str]:
        return [f"- {label}" for label in self.options], language.reader_option

    def fallbacks(self) -> dict[str, Columns]:
        return {label: {"fallback_answer": label} for label in self.options}

    def spelt(self) -> Sequence[str]:
        return self.options

    def headline(self, way: Way) -> str:
        return "accuracy" if way == "text" else "brier"

    def classes(self, values: pl.Series) -> pl.Series:
        return values.cast(pl.Enum(self.options))

    def features(self, values: pl.Series) -> NDArray[np.float32]:
        if len(self.options) > MAX_DUMMIES:
            return self.places(values).to_numpy().astype(np.float32)
        dummies = np.equal.outer(self.targets(values), np.arange(len(self.options)))
        return np.asarray(dummies, np.float32)

    def guess(self, values: pl.Series, generator: np.random.Generator) -> Columns:
        count = len(self.options)
        return {
            "answer": pl.Series(self.options).gather(generator.integers(count, size=len(values))),
            "probabilities": pl.lit([1 / count] * count),
        }

    def given(self, values: pl.Series) -> Columns:
        return self.predicted(np.eye(len(self.options))[self.targets(values)])

    def constant(self, name: str, values: pl.Series, weights: pl.Series) -> Columns | None:
        if name != "majority":
            return None
        totals = np.bincount(self.targets(values), weights, len(self.options))
        return {
            "answer": pl.lit(self.options[totals.argmax()]),
            "probabilities": pl.lit((totals / totals.sum()).tolist()),
        }

    def targets(self, values: pl.Series) -> NDArray[Any]:
        return self.places(values).fill_null(-1).to_numpy()

    def predict(self, fit: Callable[[Any], Any], unseen: NDArray[Any]) -> NDArray[np.float64]:
        from sklearn.ensemble import RandomForestClassifier

        forest = fit(RandomForestClassifier)
        shares = np.zeros((len(unseen), len(self.options)))
        shares[:, forest.classes_] = forest.predict_proba(unseen)  # it may not have met them all
        return shares

    def predicted(self, rows: NDArray[np.float64]) -> Columns:
        return {
            "answer": pl.Series(self.options).gather(rows.argmax(axis=1)),
            "probabilities": pl.Series(rows).arr.to_list(),
        }

    def places(self, values: pl.Series) -> pl.Series:
        """Each value's place among the options, from 0."""
        return self.classes(values).to_physical().cast(pl.Int64)
