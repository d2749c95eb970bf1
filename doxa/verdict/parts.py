"""What a verdict is made from, and what it is made of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from doxa.client.connection import Client
from doxa.client.status import RunStatus
from doxa.studies.config.task_type import TaskType, baseline_model, task_type
from doxa.text import first_few, in_words
from doxa.verdict.conditions import Conditions, level_name
from doxa.verdict.conditions import Row as Row

MAX_NAMED = 6
"""In one list of a sentence."""
OVERALL = "group_by = 'all'"
"""SQL: the rows on everyone."""
ASKED = "not is_baseline"
"""SQL: the rows of the study's own models."""
OWN_REPLIES = "role not in ('reader', 'fallback')"
"""SQL: the requests that those models answer themselves."""


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    """How many of the first columns are names. The rest are figures."""


class Verdict(NamedTuple):
    tables: Sequence[Table]
    legend: str
    """How to read the tables."""
    findings: Sequence[str]
    cautions: Sequence[str]


@dataclass(frozen=True)
class Results:
    client: Client
    status: RunStatus

    @property
    def task(self) -> TaskType:
        return task_type(self.status.task)

    @cached_property
    def conditions(self) -> Conditions:
        rows = self.rows("from factors where run = $run order by rank")
        return Conditions(self.task.factors, rows)

    @cached_property
    def baselines(self) -> dict[str, str]:
        """The task's own name for each, by what stands for it in the column `model`."""
        return {baseline_model(name): name for name in self.task.baselines}

    def short_name(self, model: str) -> str:
        """For a table, such as "forest"."""
        return self.baselines.get(model, model)

    def other(self, row: Row, *, in_full: bool = True) -> str:
        """What a row of `comparisons` is set against: a level, a model or a baseline."""
        other: str = row["other"]
        if factor := self.conditions.factors.get(row["kind"]):
            return level_name(factor, other)
        name = self.short_name(other)
        return self.task.baselines[name] if in_full and other in self.baselines else name

    def rows(self, query: str) -> list[Row]:
        """`$run` in the query stands for the run's number."""
        rows: list[Row] = self.arrow(query).to_pylist()
        return rows

    def arrow(self, query: str) -> Any:
        return self.client.sql(query.replace("$run", str(self.status.run)))


def grouped(rows: Iterable[Row], *columns: str) -> dict[tuple[Any, ...], list[Row]]:
    """In the order in which each group first appears."""
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[column] for column in columns), []).append(row)
    return groups


def by_model(results: Results, rows: Iterable[Row]) -> list[Row]:
    """Models and their arms by name, and then in the order of the conditions."""
    return sorted(rows, key=lambda row: (row["model"], row["arm"], results.conditions.place(row)))


def listed(names: Iterable[str]) -> str:
    """Each name once. A long list ends with how many more there are."""
    return in_words(first_few(list(dict.fromkeys(names)), MAX_NAMED))


def subgroup(row: Row) -> str:
    return f"{row['group_by']} = {row['group_value']}"
