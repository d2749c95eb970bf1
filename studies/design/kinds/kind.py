"""What every kind of question must say."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from doxa.adapters.types import Reply
from doxa.studies.config.language import Language
from doxa.studies.config.schema import Labels, Way
from doxa.studies.config.variables import Measure
from doxa.studies.design.frames import Blanks
from doxa.studies.design.persona import spell
from doxa.studies.replies import Menu
from doxa.studies.replies.answer import Answer

Columns = dict[str, Any]
"""Some fields of `Answer`, each for many units."""


class Kind(ABC):
    TRUTH: ClassVar[str]
    """The column of the stored truths that holds people's answers."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure
        self.options = measure.options or ()

    # The prompt

    @abstractmethod
    def way(self, wanted: Way) -> Way:
        """How it is asked, in a design that wants this way."""

    @abstractmethod
    def instruction(self, language: Language, way: Way, labels: Labels) -> str: ...

    @abstractmethod
    def schema(self, way: Way, names: list[str]) -> dict[str, Any]:
        """The fields of a structured reply. `names` are the options as the model writes them."""

    def drawn_order(self, *lot: object) -> Sequence[str]:
        """The options as one counterbalanced prompt shows them."""
        return self.options

    def say(self, answer: str | float, order: Sequence[str], marks: Sequence[str]) -> str:
        """An answer as the model is asked to write it."""
        return marks[order.index(answer)] if marks and isinstance(answer, str) else spell(answer)

    def answer_length(self) -> int:
        """The most characters that an answer in words takes."""
        return max(map(len, self.options), default=0)

    @abstractmethod
    def blanks(self, start: str, names: Sequence[str], language: Language) -> Blanks:
        """Its line in a local model's frame, after `start`. None if no blank holds every answer."""

    # The reader

    @abstractmethod
    def read(self, reply: Reply, menu: Menu, order: Sequence[str], way: Way) -> Answer:
        """What a written reply states, to a prompt with the options in this order."""

    @abstractmethod
    def for_reader(self, language: Language) -> tuple[list[str], str]:
        """What a reader model is told of the possible answers, and the template that asks it."""

    @abstractmethod
    def fallbacks(self) -> dict[str, Columns]:
        """The texts among which CLIP chooses, each with what it adds to an answer."""

    # The truth

    def scored(self) -> list[str]:
        """The questions under which its answers are stored."""
        return [self.measure.name]

    def scored_answers(self, answer: Answer) -> list[Answer]:
        """One for each of those."""
        return [answer]

    @abstractmethod
    def given(self, values: pl.Series) -> Columns:
        """People's own answers, as those of a baseline."""

    @abstractmethod
    def spelt(self) -> Sequence[str]:
        """Its values, for a person to read."""

    @abstractmethod
    def headline(self, way: Way) -> str:
        """The metric on which its verdict rests."""

    @abstractmethod
    def classes(self, values: pl.Series) -> pl.Series:
        """Values as an enum of subgroups."""

    def example_class(self, answers: pl.Expr) -> pl.Expr:
        """Examples take turns among these."""
        return answers

    def positions(self, values: pl.Series) -> pl.Series | None:
        """Values as numbers, if they have an order."""
        return None

    @abstractmethod
    def features(self, values: pl.Series) -> NDArray[np.float32]:
        """Values as one or more columns for a forest."""

    @abstractmethod
    def guess(self, values: pl.Series, generator: np.random.Generator) -> Columns:
        """An answer at random for each unit."""

    @abstractmethod
    def constant(self, name: str, values: pl.Series, weights: pl.Series) -> Columns | None:
        """The one answer that the baseline of this name gives everyone, if it fits this kind."""

    @abstractmethod
    def targets(self, values: pl.Series) -> NDArray[Any]:
        """Values as a forest learns them."""

    @abstractmethod
    def predict(self, fit: Callable[[Any], Any], unseen: NDArray[Any]) -> NDArray[np.float64]:
        """A row for each of `unseen`, by a forest. `fit` grows one of a scikit-learn class."""

    @abstractmethod
    def predicted(self, rows: NDArray[np.float64]) -> Columns:
        """Those rows as answers."""
