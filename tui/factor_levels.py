"""A run's conditions, from the database alone: unlike the verdict, they need no task's package."""

from typing import NamedTuple

from doxa.studies.config.task_type import ARM
from doxa.verdict.parts import Results, grouped


class FactorLevel(NamedTuple):
    factor: str
    level: str
    rank: int
    counts: str | None
    """Of what, if the level is a count."""

    @property
    def is_zero(self) -> bool:
        return self.counts is not None and self.level == "0"

    def __str__(self) -> str:
        if self.counts is None:
            return self.level if self.factor == ARM.name else f"{self.factor} {self.level}"
        singular = self.level == "1" and self.factor == f"{self.counts}s"
        return f"{self.level} {self.counts if singular else self.factor}"


ConditionLevels = dict[int, list[FactorLevel]]
"""By number. The arm comes first, and then the task's factors from its last to its first."""


def read_conditions(results: Results) -> ConditionLevels:
    rows = results.rows("from factors where run = $run order by position > 0, position desc")
    return {
        number: [FactorLevel(r["factor"], r["level"], r["rank"], r["counts"]) for r in levels]
        for (number,), levels in grouped(rows, "condition").items()
    }


def condition_names(conditions: ConditionLevels) -> dict[int, str]:
    """A count that is 0 throughout the run is left out."""
    used = {level.factor for levels in conditions.values() for level in levels if not level.is_zero}
    return {
        number: ", ".join(str(level) for level in levels if level.factor in used)
        for number, levels in conditions.items()
    }
