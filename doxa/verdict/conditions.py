"""A run's conditions: their order, and their names in the words of the task's factors."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from doxa.studies.config.task_type import ARM, Factor
from doxa.text import count, in_words

Row = dict[str, Any]


class Conditions:
    """Its methods take any row that has a `condition`.

    A condition is a setup and its counts. The setup is an arm with one level of each factor whose
    levels are names, and results always show every setup. Counts lie on a curve, so results often
    show only its ends.
    """

    def __init__(self, factors: Sequence[Factor], rows: Iterable[Row]) -> None:
        """`rows` are the run's, of the view `factors`, by rank."""
        self._rows: dict[int, dict[str, Row]] = defaultdict(dict)
        self._levels: dict[str, dict[str, None]] = defaultdict(dict)
        for row in rows:
            self._rows[row["condition"]][row["factor"]] = row
            self._levels[row["factor"]][row["level"]] = None
        # The task may have gained a factor since the run began.
        factors = [factor for factor in factors if factor.name in self._levels]
        self.factors = {factor.name: factor for factor in (ARM, *factors)}
        self.named = [factor for factor in factors if not factor.counts]
        self.counted = [factor for factor in factors if factor.counts]

    def levels(self, factor: Factor) -> list[str]:
        return list(self._levels[factor.name])

    def level(self, row: Row, factor: Factor) -> str:
        return str(self._rows[row["condition"]][factor.name]["level"])

    def varies(self, factor: Factor) -> bool:
        """Whether its level is worth naming. A count is, unless it is always 0."""
        levels = self.levels(factor)
        return levels != ["0"] if factor.counts else len(levels) > 1

    def setup(self, row: Row) -> tuple[int, ...]:
        return self._ranks(row["condition"], (ARM, *self.named))

    def counts(self, row: Row) -> tuple[int, ...]:
        return self._ranks(row["condition"], self.counted)

    def place(self, row: Row) -> tuple[int, ...]:
        """In the study's order, with counts rising."""
        return self.setup(row) + self.counts(row)

    def with_names(self, row: Row) -> str:
        """Such as " with tone curt"."""
        return self._with(row, self.named)

    def in_setup(self, row: Row) -> str:
        """Such as " in arm short with tone curt"."""
        return _in_arm(row) + self.with_names(row)

    def in_condition(self, row: Row) -> str:
        """Such as " in arm short with tone curt and 2 examples"."""
        return _in_arm(row) + self._with(row, [*self.named, *self.counted])

    def least(self, *factors: Factor) -> str:
        """SQL: the rows at their arm's least count of each of these."""
        return self._at_end(min, factors)

    def most(self, *factors: Factor) -> str:
        return self._at_end(max, factors)

    def _with(self, row: Row, factors: Iterable[Factor]) -> str:
        names = [level_name(f, self.level(row, f)) for f in factors if self.varies(f)]
        return f" with {in_words(names)}" if names else ""

    def _ranks(self, condition: int, factors: Iterable[Factor]) -> tuple[int, ...]:
        return tuple(self._rows[condition][factor.name]["rank"] for factor in factors)

    def _at_end(self, pick: Callable[[Iterable[Any]], Any], factors: Sequence[Factor]) -> str:
        # An arm crosses all its levels, so the least tuple of ranks holds the least of each.
        by_arm: dict[str, dict[int, tuple[int, ...]]] = defaultdict(dict)
        for condition, own in self._rows.items():
            by_arm[own[ARM.name]["level"]][condition] = self._ranks(condition, factors)
        chosen = []
        for ranks in by_arm.values():
            end = pick(ranks.values())
            chosen += [condition for condition in ranks if ranks[condition] == end]
        return f"condition in {sorted(chosen)}"


def level_name(factor: Factor, level: str) -> str:
    """Such as "3 examples" or "tone curt"."""
    return count(int(level), factor.counts) if factor.counts else f"{factor.name} {level}"


def _in_arm(row: Row) -> str:
    """A study that lists no arms has the one arm `main`."""
    return "" if row["arm"] == "main" else f" in arm {row['arm']}"
