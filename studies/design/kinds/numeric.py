"""A question that is answered with a number."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from doxa.adapters.types import Reply
from doxa.studies.config.language import Language, filled
from doxa.studies.config.schema import Labels, Way
from doxa.studies.data.classes import subgroup_ends
from doxa.studies.design.frames import Blanks, number_blanks
from doxa.studies.design.kinds.kind import Columns, Kind
from doxa.studies.design.persona import spell_apart, spell_number, spell_range
from doxa.studies.replies import Menu, read_number
from doxa.studies.replies.answer import Answer
from doxa.text import stretch


class Numeric(Kind):
    TRUTH = "value"

    def way(self, wanted: Way) -> Way:
        return "text"

    def instruction(self, language: Language, way: Way, labels: Labels) -> str:
        if self.measure.range is None:
            return filled(language.ask_number)
        return filled(language.ask_number_in_range, scale=spell_range(self.measure.range, language))

    def schema(self, way: Way, names: list[str]) -> dict[str, Any]:
        return {"answer": {"type": "number"}}

    def blanks(self, start: str, names: Sequence[str], language: Language) -> Blanks:
        """One person gives a whole number, unless the range has hardly any."""
        limits = self.measure.range
        if limits is None or limits[1] - limits[0] <= 1:
            return []
        return number_blanks(f"{start} ", limits, tenths=False)

    def read(self, reply: Reply, menu: Menu, order: Sequence[str], way: Way) -> Answer:
        return read_number(reply, menu.question)

    def for_reader(self, language: Language) -> tuple[list[str], str]:
        limits = self.measure.range
        return [f"({spell_range(limits, language)})"] if limits else [], language.reader_number

    def fallbacks(self) -> dict[str, Columns]:
        """Each decade within its range, which stands for its midpoint."""
        low, high = map(int, self.measure.range or (0, 99))
        tens = range(low // 10 * 10, high + 1, 10)
        spans = [(max(low, ten), min(high, ten + 9)) for ten in tens]
        return {f"{first}-{last}": {"fallback_value": (first + last) / 2} for first, last in spans}

    def spelt(self) -> Sequence[str]:
        return [spell_number(self.measure)]

    def headline(self, way: Way) -> str:
        return "mae"

    def classes(self, values: pl.Series) -> pl.Series:
        spans = subgroup_ends(values)
        ends = spell_apart({end for span in spans.values() for end in span})
        names = {value: stretch(ends[low], ends[high]) for value, (low, high) in spans.items()}
        in_order = pl.Enum(list(dict.fromkeys(names.values())))
        return values.replace_strict(names, return_dtype=in_order)

    def example_class(self, answers: pl.Expr) -> pl.Expr:
        return answers > answers.median()

    def positions(self, values: pl.Series) -> pl.Series:
        return values

    def features(self, values: pl.Series) -> NDArray[np.float32]:
        return values.to_numpy().astype(np.float32)

    def guess(self, values: pl.Series, generator: np.random.Generator) -> Columns:
        given = values.drop_nulls().to_numpy()
        low, high = self.measure.range or (given.min(), given.max())
        return {"value": generator.uniform(low, high, len(values))}

    def given(self, values: pl.Series) -> Columns:
        return {"value": values}

    def constant(self, name: str, values: pl.Series, weights: pl.Series) -> Columns | None:
        given, weighed = values.to_numpy(), weights.to_numpy()
        if name == "median":
            middle = np.quantile(given, 0.5, weights=weighed, method="inverted_cdf")
            return {"value": pl.lit(float(middle))}
        if name == "mean":
            return {"value": pl.lit(float(np.average(given, weights=weighed)))}
        return None

    def targets(self, values: pl.Series) -> NDArray[Any]:
        return values.to_numpy()

    def predict(self, fit: Callable[[Any], Any], unseen: NDArray[Any]) -> NDArray[np.float64]:
        from sklearn.ensemble import RandomForestRegressor

        return np.reshape(fit(RandomForestRegressor).predict(unseen), (-1, 1))

    def predicted(self, rows: NDArray[np.float64]) -> Columns:
        return {"value": pl.Series(rows[:, 0])}
