"""A run's results as a report shows them: the public ones, in the study's order, by label."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from doxa.client.connection import Client
from doxa.client.status import RunStatus
from doxa.planning.bundle import Bundle
from doxa.report.privacy.omissions import omissions
from doxa.report.privacy.public_copy import PublicCopy
from doxa.report.privacy.rare_values import RareValues
from doxa.report.privacy.sample_prompt import sample_prompt
from doxa.sql.literals import matching
from doxa.studies.design.task import SIZE
from doxa.text import count
from doxa.verdict import Results
from doxa.verdict.parts import Row, is_baseline
from doxa.verdict.scoreboard import QUESTIONS

OVERALL = "group_by = 'all'"
SERIES = ("model", "arm", "known", "examples")
CASE = (*SERIES, "question")


class Sizes(NamedTuple):
    kept: int
    """Rows of the file."""
    asked: int
    """Units."""
    respondents: int
    """In the units asked."""
    trials: int
    notes: dict[str, int]


class ReportData:
    """All that the sections are given. It keeps no hold on people's data."""

    def __init__(self, client: Client, status: RunStatus) -> None:
        private = Results(client, status)
        bundle = _bundle(private)
        rare, task = RareValues(bundle), bundle.task
        self.status = _without_errors(status)
        self.client = PublicCopy(private, rare)
        self.rows = Results(self.client, status).rows
        (self.run,) = self.rows("from store.runs where run = $run")
        self.prepared = self.client.prepared
        self.study, self.task = self.prepared.study, private.task
        self.omissions = omissions(private, self.client, rare)
        self.sample_prompt = sample_prompt(bundle, rare)
        respondents = int(task.asked[SIZE].sum())
        self.sizes = Sizes(
            len(task.survey.rows), len(task.asked), respondents, len(task.trials), task.notes()
        )

    def view(self, name: str, *conditions: str) -> list[Row]:
        return self.in_order(
            self.rows(f"from {name} where {' and '.join(['run = $run', *conditions])}")
        )

    def in_order(self, rows: list[Row]) -> list[Row]:
        """A model's rows also get its `slot`, for its look in figures."""
        places, asked = self._places, len(self.status.asked)
        for row in rows:
            if "model" in row:
                row["slot"] = places.get(("model", row["model"]), 0) - asked * is_baseline(row)
        return sorted(
            rows,
            key=lambda row: (
                places.get(("question", row.get("question")), -1),
                places.get(("arm", row.get("arm")), -1),
                row.get("examples", 0),
                row.get("known", 0),
                places.get(("model", row.get("model")), -1),
                places.get(("subgroup", (row.get("group_by"), row.get("group_value"))), -1),
                row.get("position") or row.get("bin") or 0,
                *(row.get(column) or "" for column in ("group_by", "other", "metric", "option")),
            ),
        )

    def end(self, grid: str, pick: Callable[[Sequence[int]], int]) -> str:
        """SQL: the rows at each arm's least or greatest count on a grid."""
        tests = (
            matching(arm=arm, **{grid: pick(getattr(design, grid, (0,)))})
            for arm, design in self.study.arms.items()
        )
        return f"({' or '.join(tests)})"

    @cached_property
    def bare(self) -> str:
        """SQL: the rows with as little shown to the model as each arm ever shows."""
        return f"{self.end('known', min)} and {self.end('examples', min)}"

    @property
    def headline(self) -> str:
        """SQL: the rows of the metric on which each question's verdict rests."""
        if self.task.pooled:
            return "metric = 'mae' and question = 'all'"
        return f"(arm, question, metric) in (select arm, question, headline from {QUESTIONS})"

    @property
    def questions(self) -> tuple[str, ...]:
        """The column that tells headlines apart, unless all questions share one."""
        return () if self.task.pooled else ("question",)

    def is_number(self, row: Row) -> bool:
        measure = self.prepared.measures.get(row["question"])
        return measure is None or measure.options is None

    def label(self, variable: str) -> str:
        """Of a variable, or of a grouping."""
        parts = self.client.groupings.get(variable, [variable])
        return " × ".join(self._labels.get(part, part) for part in parts)

    def spell(self, row: Row, column: str) -> str:
        value = row[column]
        match column:
            case "question" | "group_by":
                return self.label(value)
            case "group_value" if row["group_by"] == "all":
                return "everyone"
            case "group_value":
                return f"{self.label(row['group_by'])}: {value}"
            case "examples":
                return count(value, "example")
            case "known":
                return f"{value} known"
        return str(value)

    def namer(self, among: Iterable[Row], *columns: str) -> Callable[[Row], str]:
        """Names a row by those of the columns that tell rows apart, or else by the first."""
        varying = _varying(among, columns) or columns[:1]
        return lambda row: ", ".join(self.spell(row, column) for column in varying)

    def shared(self, rows: Sequence[Row], *columns: str) -> str:
        """What the rows have in common, where the study has more than that."""
        varying = _varying(rows, columns) if rows else columns
        said = [c for c in columns if c not in varying and self._varies(c)]
        return ", ".join(("arm " if c == "arm" else "") + self.spell(rows[0], c) for c in said)

    def names(self, *columns: str) -> dict[str, Callable[[Row], str]]:
        """A table's first columns."""

        def cell(column: str) -> Callable[[Row], str]:
            counts = column in ("known", "examples")
            return lambda row: str(row[column]) if counts else self.spell(row, column)

        heads = {"group_value": "subgroup", "group_by": "subgroups by"}
        return {heads.get(c, c): cell(c) for c in columns if self._varies(c)}

    def _varies(self, column: str) -> bool:
        arms = self.study.arms
        if column in ("known", "examples"):
            return any(any(getattr(design, column, ())) for design in arms.values())
        return len(arms) > 1 if column == "arm" else True

    @cached_property
    def _labels(self) -> dict[str, str]:
        """Only the study's own labels, since a data file's are often cryptic."""
        labels = {name: variable.label or name for name, variable in self.study.variables.items()}
        uses = Counter(labels.values())
        return {
            name: f"{text} ({name})" if uses[text] > 1 else text for name, text in labels.items()
        }

    @cached_property
    def _places(self) -> dict[tuple[str, Any], int]:
        members = self.rows("from subgroups($run) where subgroup > 0")
        declared = {names: at for at, names in enumerate(self.study.design.groups)}
        groupings = self.client.groupings
        members.sort(key=lambda r: (declared.get((*groupings[r["group_by"]],), 0), r["subgroup"]))
        names: dict[str, Iterable[Any]] = {
            "question": self.prepared.measures,
            "arm": self.study.arms,
            "model": (model.model for model in self.status.models),
            "subgroup": ((row["group_by"], row["group_value"]) for row in members),
        }
        return {(kind, name): at for kind in names for at, name in enumerate(names[kind])}


def _bundle(private: Results) -> Bundle:
    (run,) = private.rows("select prepared from store.runs where run = $run")
    rows = private.rows("from store.inputs where run = $run and name in ('rows', 'strata')")
    return Bundle.unpack(run["prepared"], {row["name"]: row["parquet"] for row in rows})


def _without_errors(status: RunStatus) -> RunStatus:
    """Why a run is held up may be a server's own words, which can quote a prompt or a key."""
    models = [replace(model, halted=None, waiting=None) for model in status.models]
    return replace(status, reason=None, models=models)


def _varying(rows: Iterable[Row], columns: Sequence[str]) -> list[str]:
    distinct = {tuple(row[column] for column in columns) for row in rows}
    return [c for at, c in enumerate(columns) if len({values[at] for values in distinct}) > 1]
