"""A run's results as a report shows them: the public ones, in the study's order, by label."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

from doxa.client.connection import Client
from doxa.client.status import RunStatus
from doxa.planning.stored import stored_bundle
from doxa.report.privacy.omissions import omissions
from doxa.report.privacy.public_copy import PublicCopy
from doxa.report.privacy.rare_values import RareValues
from doxa.report.privacy.sample_prompt import sample_prompt
from doxa.studies.config.task_type import ARM, Factor
from doxa.studies.design.task import SIZE
from doxa.verdict import Verdict, verdict_on
from doxa.verdict.conditions import level_name
from doxa.verdict.parts import Results, Row, grouped, subgroup_parts
from doxa.verdict.stopping import summary

SERIES = ("model", "setup", "counts")
CASE = (*SERIES, "question")
Naming = str | Factor
"""What names a row: a column, a factor, or `setup` or `counts` for all the factors in them."""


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
        bundle = stored_bundle(client, status.run)
        rare, task = RareValues(bundle), bundle.task
        self.status = _without_errors(status)
        self.client = PublicCopy(private, rare)
        hides = any(lost.group_by != "all" for lost in self.client.groups.hidden)
        self.results = Results(self.client, self.status, hides_subgroups=hides)
        self.rows, self.conditions = self.results.rows, self.results.conditions
        self.record = self.results.record
        self.prepared = self.client.prepared
        self.study, self.task = self.prepared.study, private.task
        self.omissions = omissions(private, self.client, rare)
        self.sample_prompt = sample_prompt(bundle, rare)
        stopped = summary(self.results)
        self.varied, self.variants = task.variants.factors, task.variants.all
        self.crosses_variants = task.crosses_variants()
        self.sizes = Sizes(
            kept=len(task.survey.rows),
            asked=stopped["units"] if stopped else len(task.asked),
            respondents=stopped["units"] if stopped else int(task.asked[SIZE].sum()),
            trials=max((model.planned for model in status.asked), default=0),
            notes=task.notes(),
        )
        self.bare = self.conditions.least(*self.conditions.counted)
        """SQL: the rows with as little shown to the model as each arm ever shows."""

    @cached_property
    def verdict(self) -> Verdict:
        return verdict_on(self.results)

    def best_first(self, rows: Iterable[Row]) -> dict[tuple[Any, ...], list[Row]]:
        """The rows of each model and setup, in the order of the ranking."""
        cases = grouped(rows, "model", "setup")
        return {key: cases[key] for key in [*self._ranked, *cases] if key in cases}

    def manner(self, row: Row) -> str:
        """What a model gave each unit. Only answers of one manner can be set side by side."""
        if (row["model"], row["arm"], row["question"]) in self._stated:
            return "probabilities"
        return "sampled replies" if row["model"] in self._sampled else "top answers"

    def option(self, row: Row) -> str:
        return self.results.shown(row["question"], row["option"])

    def view(self, name: str, *wanted: str) -> list[Row]:
        tests = " and ".join(["run = $run", *wanted])
        return self.in_order(self.rows(f"from {name} where {tests}"))

    def in_order(self, rows: list[Row]) -> list[Row]:
        """A model's rows also get a `setup` and `counts` to be grouped by, and a `slot`, which is
        the model's look in figures."""
        places = self._places
        for row in rows:
            if "model" in row:
                row["setup"] = self.conditions.setup(row)
                row["counts"] = self.conditions.counts(row)
                row["slot"] = places.get(("model", row["model"]), 0)
                if row["model"] in self.results.baselines:
                    row["slot"] -= len(self.status.asked)  # They have looks of their own.
        return sorted(
            rows,
            key=lambda row: (
                places.get(("question", row.get("question")), -1),
                places.get(("arm", row.get("arm")), -1),
                row.get("setup", ()),
                row.get("counts", ()),
                places.get(("model", row.get("model")), -1),
                places.get(("subgroup", (row.get("group_by"), row.get("group_value"))), -1),
                row.get("position") or row.get("bin") or 0,
                *(row.get(column) or "" for column in ("group_by", "other", "metric", "option")),
            ),
        )

    @property
    def headline(self) -> str:
        """SQL: the rows of the metric on which each question's verdict rests."""
        question = "'all'" if self.task.pooled else "question"
        headlines = f"select arm, {question}, headline from questions where run = $run"
        return f"(arm, question, metric) in ({headlines})"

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

    def spell(self, row: Row, column: Naming) -> str:
        value = self._value(row, column)
        match column:
            case Factor():
                return level_name(column, value)
            case "question" | "group_by":
                return self.label(value)
            case "group_value" if row["group_by"] == "all":
                return "everyone"
            case "group_value":
                return self._subgroup(row)
        return str(value)

    def subgroup(self, row: Row) -> str:
        """With a star if it is too small to judge."""
        return self.spell(row, "group_value") + (" *" if row["small"] else "")

    def namer(self, among: Sequence[Row], *columns: Naming) -> Callable[[Row], str]:
        """Names a row by those of the columns that tell rows apart, or else by the first."""
        parts = self._parts(columns)
        varying = [part for part in parts if self._differs(among, part)] or parts[:1]
        return lambda row: ", ".join(self.spell(row, part) for part in varying)

    def shared(self, rows: Sequence[Row], *columns: Naming) -> str:
        """What the rows have in common, where the study has more than that."""
        parts = filter(self._varies, self._parts(columns))
        said = [part for part in parts if rows and not self._differs(rows, part)]
        return ", ".join(("arm " if c == "arm" else "") + self.spell(rows[0], c) for c in said)

    def names(self, *columns: Naming) -> dict[str, Callable[[Row], str]]:
        """A table's first columns."""
        heads = {"group_value": "subgroup", "group_by": "subgroups by"}
        cells: dict[str, Callable[[Row], str]] = {}
        for part in filter(self._varies, self._parts(columns)):
            if isinstance(part, Factor):
                cells[part.name] = partial(self.conditions.level, factor=part)
            else:
                cells[heads.get(part, part)] = partial(self.spell, column=part)
        return cells

    def _subgroup(self, row: Row) -> str:
        values = " x ".join(self.results.shown(*part) for part in subgroup_parts(row))
        return self.results.short_subgroup(row) or f"{self.label(row['group_by'])}: {values}"

    @cached_property
    def _ranked(self) -> list[tuple[Any, ...]]:
        rows = self.rows(f"from ranking($run) where {self.bare} order by place")
        return [(row["model"], self.conditions.setup(row)) for row in rows]

    @cached_property
    def _stated(self) -> set[tuple[Any, ...]]:
        return set(grouped(self.rows("from stated_answers($run)"), "model", "arm", "question"))

    @cached_property
    def _sampled(self) -> set[str]:
        return {row["model"] for row in self.rows("from models where run = $run and sampled")}

    def _parts(self, columns: Sequence[Naming]) -> list[Naming]:
        # Of the counts, the one that changes from row to row is named first.
        factors: dict[Naming, Sequence[Naming]] = {
            "setup": ["arm", *self.conditions.named],
            "counts": self.conditions.counted[::-1],
        }
        return [part for column in columns for part in factors.get(column, [column])]

    def _value(self, row: Row, part: Naming) -> Any:
        return self.conditions.level(row, part) if isinstance(part, Factor) else row[part]

    def _differs(self, rows: Iterable[Row], part: Naming) -> bool:
        return len({self._value(row, part) for row in rows}) > 1

    def _varies(self, part: Naming) -> bool:
        factor = ARM if part == "arm" else part
        return not isinstance(factor, Factor) or self.conditions.varies(factor)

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


def _without_errors(status: RunStatus) -> RunStatus:
    """Why a run is held up may be a server's own words, which can quote a prompt or a key."""
    models = [replace(model, halted=None, waiting=None) for model in status.models]
    return replace(status, reason=None, models=models)
