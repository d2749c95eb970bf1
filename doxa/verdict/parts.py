"""What a verdict is made from, and what it is made of."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import orjson

from doxa.client.connection import Client
from doxa.client.status import RunStatus
from doxa.studies.config.task_type import TaskType, baseline_model, task_type
from doxa.text import count, first_few, in_words, stretch
from doxa.verdict.conditions import Conditions, level_name
from doxa.verdict.conditions import Row as Row

MAX_NAMED = 6
"""In one list of a sentence."""
MIN_ANSWER_RATE = 0.95
"""Below it, a verdict says how many replies were usable."""
SCREEN_CARDS, SCREEN_RANKS, SCREEN_NOTES, SCREEN_CAUTIONS = 3, 10, 2, 5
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


class Line(NamedTuple):
    aspect: str
    """Such as "Shares"."""
    grade: str
    """A word such as "differ", or none."""
    text: str

    @property
    def tone(self) -> str:
        """`good`, `bad` or `plain`, for its colour."""
        if self.grade.startswith(("match", "better", "help", "holds")):
            return "good"
        is_bad = self.grade.startswith(("differ", "worse", "hurt", "mixed", "matters"))
        return "bad" if is_bad else "plain"


class Card(NamedTuple):
    """What is concluded of one model under one condition."""

    headline: str
    lines: Sequence[Line]


class Verdict(NamedTuple):
    cards: Sequence[Card]
    """The best first."""
    ranking: Table | None
    """None if there is nothing to rank."""
    ranking_legend: str
    notes: Sequence[str]
    cautions: Sequence[str]
    tables: Sequence[Table]
    """The figures that the papers report."""
    legend: str
    """How to read the tables."""
    leading: int = 1
    """How many of the first cards are shown however many there are."""

    @property
    def findings(self) -> list[str]:
        """The cards and the notes, as sentences."""
        sentences = []
        for headline, lines in self.cards:
            said = (f"{f'{aspect} {grade}'.strip()}: {text}." for aspect, grade, text in lines)
            sentences.append(" ".join([headline, *said]))
        return [*sentences, *self.notes]

    def brief(self) -> Self:
        """What fits one screen. A run that was scored without a scorecard keeps its tables."""
        ranking = self.ranking
        if ranking and len(ranking.rows) > SCREEN_RANKS:
            title = f"{ranking.title}: the first {SCREEN_RANKS}"
            ranking = ranking._replace(title=title, rows=ranking.rows[:SCREEN_RANKS])
        return self._replace(
            cards=self.cards if len(self.cards) <= SCREEN_CARDS else self.cards[: self.leading],
            ranking=ranking,
            notes=_first(self.notes, SCREEN_NOTES, "note"),
            cautions=_first(self.cautions, SCREEN_CAUTIONS, "caution"),
            tables=() if self.cards else self.tables,
        )


def _first(lines: Sequence[str], most: int, noun: str) -> Sequence[str]:
    if len(lines) <= most + 1:
        return lines
    return [*lines[:most], f"The report has {count(len(lines) - most, f'more {noun}')}."]


@dataclass(frozen=True)
class Results:
    client: Client
    status: RunStatus
    hides_subgroups: bool = False
    """Whether some are kept back, as in a report, so that a count is not of them all."""
    is_brief: bool = False
    """Whether only `Verdict.brief` will be shown, so that the rest need not be read."""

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

    @cached_property
    def record(self) -> Row:
        (run,) = self.rows("from run_records where run = $run")
        return run

    @property
    def tolerance(self) -> float:
        return float(self.record["tolerance"])

    @cached_property
    def prepared(self) -> dict[str, Any]:
        """The study as it was run."""
        found: dict[str, Any] = orjson.loads(self.record["prepared"])
        return found

    def study_key(self, *path: str) -> Any:
        """Such as that of "design", "regress". None if the run is older than the key."""
        found = self.prepared.get("study")
        for name in path:
            found = (found or {}).get(name)
        return found

    def shown(self, variable: str, value: str) -> str:
        """A value by its short name, if it has one."""
        return self._short_names.get(variable, {}).get(value, value)

    def subgroup(self, row: Row) -> str:
        """Such as "party = Red", or by short names "Black Republicans"."""
        if row["group_by"] == "all":
            return "everyone"
        parts = (f"{name} = {self.shown(name, value)}" for name, value in subgroup_parts(row))
        return self.short_subgroup(row) or " & ".join(parts)

    def short_subgroup(self, row: Row) -> str | None:
        """None unless each of its values has a short name that says which variable it is of."""
        names = [self._short_names.get(name, {}).get(value) for name, value in subgroup_parts(row)]
        telling = [name for name in names if name and self._short_name_uses[name] == 1]
        return " ".join(telling) if len(telling) == len(names) else None

    @cached_property
    def _short_names(self) -> dict[str, dict[str, str]]:
        variables = self.study_key("variables") or {}
        return {name: variable.get("short", {}) for name, variable in variables.items()}

    @cached_property
    def _short_name_uses(self) -> Counter[str]:
        """By how many variables."""
        return Counter(name for own in self._short_names.values() for name in set(own.values()))

    def subject(self, row: Row) -> str:
        """Such as "gpt in arm short with 2 examples"."""
        return f"{row['model']}{self.conditions.in_condition(row)}"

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


def subgroup_parts(row: Row) -> list[tuple[str, str]]:
    """The variables that a row's subgroup crosses, each with its value."""
    names, values = row["group_by"].split(" x "), row["group_value"].split(" x ")
    if len(names) != len(values):  # one of them has an x of its own
        return [(row["group_by"], row["group_value"])]
    return list(zip(names, values, strict=True))


def by_model(results: Results, rows: Iterable[Row]) -> list[Row]:
    """Models and their arms by name, and then in the order of the conditions."""
    return sorted(rows, key=lambda row: (row["model"], row["arm"], results.conditions.place(row)))


def listed(names: Iterable[str]) -> str:
    """Each name once. A long list ends with how many more there are."""
    return in_words(first_few(list(dict.fromkeys(names)), MAX_NAMED))


def differs(row: Row) -> bool:
    """Whether it has an interval, and that leaves out 0."""
    return row["low"] is not None and not row["low"] <= 0 <= row["high"]


def percentages(shares: Sequence[float]) -> str:
    """From the least to the greatest, such as "3% to 5%"."""
    return stretch(f"{min(shares):.0%}", f"{max(shares):.0%}")


def points(share: float) -> str:
    """A miss in percentage points, such as "14" or "3.2"."""
    return f"{100 * share:z.{0 if abs(share) >= 0.0995 else 1}f}"
