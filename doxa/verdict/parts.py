"""What a verdict is made from, and what it is made of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from doxa.client.connection import Client
from doxa.client.status import RunStatus
from doxa.studies.config.task_type import TaskType, task_type
from doxa.text import first_few, in_words

Row = dict[str, Any]
MAX_NAMED = 6
ASKED = "model not like 'baseline:%'"
"""SQL: the rows of the study's own models."""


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

    def rows(self, query: str) -> list[Row]:
        """`$run` in the query stands for the run's number."""
        rows: list[Row] = self.client.sql(query.replace("$run", str(self.status.run))).to_pylist()
        return rows


def is_baseline(row: Row) -> bool:
    return str(row["model"]).startswith("baseline:")


def grouped(rows: Iterable[Row], *columns: str) -> dict[tuple[Any, ...], list[Row]]:
    """In the order in which each group first appears."""
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[column] for column in columns), []).append(row)
    return groups


def listed(names: Iterable[str]) -> str:
    """Each name once. A long list ends with how many more there are."""
    return in_words(first_few(list(dict.fromkeys(names)), MAX_NAMED))


def in_arm(row: Row) -> str:
    return "" if row["arm"] == "main" else f" in arm {row['arm']}"


def subgroup(row: Row) -> str:
    return f"{row['group_by']} = {row['group_value']}"
