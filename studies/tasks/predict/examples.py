"""Demonstrations: other respondents, shown with their true answers."""

from collections.abc import Iterator, Sequence
from itertools import cycle

import polars as pl

from doxa.errors import InputError
from doxa.studies.config.variables import Measure
from doxa.studies.data.draws import rng
from doxa.studies.data.survey import drawn_as
from doxa.studies.design.kinds import kind_of
from doxa.studies.design.task import ROW
from doxa.studies.design.wording import Unit

_CLASS = "_class"


class ExamplePool:
    """The respondents who answered one question, by their answer and their `match` values."""

    def __init__(
        self, units: pl.DataFrame, question: Measure, match: Sequence[str], described: pl.Expr
    ) -> None:
        self._units, self._question, self._match = units, question, match
        answer = pl.col(question.name)
        answered = units.filter(answer.is_not_null() & described).with_columns(
            kind_of(question).example_class(answer).alias(_CLASS)
        )
        self.size = len(answered)
        self._everyone = self._rows(answered, [])
        self._matched = self._rows(answered, match)

    def check(self, count: int) -> None:
        # With nobody in the pool, nobody is asked either: the pair was never put to people.
        if 0 < self.size <= count:
            raise InputError(
                f'design.examples: {count} examples need more answers to "{self._question.name}" '
                f"than the {self.size} in the data."
            )

    def draw(self, unit: Unit, count: int, seed: int, repeat: int) -> list[Unit]:
        """Answers take turns, and a smaller count is the start of a larger one.

        Where no matching respondent is left with an answer, balance comes before the match.
        """
        random = rng(seed, "examples", drawn_as(unit), self._question.drawn_as, repeat)
        classes = list(self._everyone)
        random.shuffle(classes)
        alike = tuple(unit[name] for name in self._match)
        taken = {unit[ROW]}

        def picks() -> Iterator[int]:
            for answer in cycle(classes):
                for rows in (self._matched.get((*answer, *alike), ()), self._everyone[answer]):
                    lots = random.sample(rows, min(len(rows), len(taken) + 1))
                    if (row := next((r for r in lots if r not in taken), None)) is not None:
                        taken.add(row)
                        yield row
                        break

        return [self._units.row(row, named=True) for _, row in zip(range(count), picks())]  # noqa: B905

    @staticmethod
    def _rows(answered: pl.DataFrame, by: Sequence[str]) -> dict[tuple[object, ...], list[int]]:
        groups = answered.group_by(_CLASS, *by, maintain_order=True).agg(ROW)
        return {row[:-1]: row[-1] for row in groups.iter_rows()}
