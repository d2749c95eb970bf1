"""A question whose options have an order."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from doxa.studies.data.draws import draw
from doxa.studies.design.kinds.category import Category


class Scale(Category):
    def drawn_order(self, *lot: object) -> Sequence[str]:
        """Only reversed, since a shuffled scale would be no scale."""
        return self.options[::-1] if draw(*lot) % 2 else self.options

    def positions(self, values: pl.Series) -> pl.Series:
        return self.places(values)

    def features(self, values: pl.Series) -> NDArray[np.float32]:
        return self.places(values).to_numpy().astype(np.float32)
