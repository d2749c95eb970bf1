"""A table of published results: toplines and cross-tabs, as counts or as percentages."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from doxa.errors import InputError, blaming, suggest
from doxa.studies.config.schema import Data
from doxa.studies.data.readers.codes import as_number
from doxa.studies.data.summary_table import Row, SummaryTable, whole_of
from doxa.text import fold_answer, some

COLUMNS = {
    "question": ("question",),
    "option": ("option",),
    "group_by": ("group_by", "attribute"),
    "group_value": ("group_value", "group"),
    "count": ("count",),
    "share": ("share", "percent", "percentage", "proportion"),
    "base": ("base", "n"),
    "text": ("text", "wording"),
    "position": ("position",),
    "code": ("code", "letter"),
}
"""What a column holds, with the names by which it is found."""
MAX_QUESTIONS, MAX_SUBGROUPS, MAX_BASE = 5000, 5000, 10**9


class Subgroup(NamedTuple):
    group_by: str
    group_value: str

    def __str__(self) -> str:
        return "everyone" if self == EVERYONE else f'{self.group_by} = "{self.group_value}"'


EVERYONE = Subgroup("all", "all")


class Result(NamedTuple):
    """What one subgroup said to one question."""

    people: dict[str, float]
    """By option. For percentages, they are the base's parts, and need not be whole."""
    codes: dict[str, str]
    """The option that each code stands for. Codes may differ between subgroups."""


@dataclass
class Question:
    text: str | None = None
    options: list[str] = field(default_factory=list)
    results: dict[Subgroup, Result] = field(default_factory=dict)
    """A subgroup in which nobody answered has none."""


def is_total(name: str) -> bool:
    return fold_answer(name) in ("all", "total", "everyone", "overall")


def find_columns(table: SummaryTable, given: Mapping[str, str]) -> dict[str, str]:
    """The file's columns, by what they hold. Raises if it is no table of published results."""
    for name in given.keys() - COLUMNS:
        raise InputError(f'data.columns: there is no "{name}". {suggest(name, COLUMNS)}')
    with blaming("data.columns"):
        named = {name: table.require(column) for name, column in given.items()}
    found = {name: table.find(*spellings) for name, spellings in COLUMNS.items()}
    columns = {k: c for k, c in found.items() if c and c not in named.values()} | named
    needed = ["question", "option"]
    needed += ["share", "base"] if "share" in columns and "count" not in columns else ["count"]
    needed += ["group_value"] if "group_by" in columns else []
    for name in (name for name in needed if name not in columns):
        why = " Percentages need the number of people behind them." * (name == "base")
        raise InputError(
            f'{table.name} has no column "{name}".{why} If it has another name, add columns = '
            f'{{ {name} = "..." }} under [data].'
        )
    if "count" in columns:
        columns.pop("share", None)
    return columns


class PublishedTable:
    def __init__(self, table: SummaryTable, columns: Mapping[str, str], where: str | None) -> None:
        self.table, self._columns = table, columns
        self._figure = "count" if "count" in self._columns else "share"
        self._spellings: dict[tuple[str, ...], str] = {}
        rows = self.table.read(self._columns, ["count", "share", "base", "position"], where)
        self.rows_kept = len(rows)
        by_question: dict[str, dict[Subgroup, list[Row]]] = {}
        # Every question and option repeats the same few subgroups.
        subgroups: dict[tuple[str | None, str | None], Subgroup] = {}
        for row in rows:
            name = self._spelt(self.table.text(row, "question"))
            row["option"] = self._spelt(self.table.text(row, "option"), "option", name)
            cells = row.get("group_by"), row.get("group_value")
            if cells not in subgroups:
                subgroups[cells] = self._subgroup(row)
            by_question.setdefault(name, {}).setdefault(subgroups[cells], []).append(row)
        self.questions = {name: self._question(name, own) for name, own in by_question.items()}
        self.subgroups = list(dict.fromkeys(g for q in self.questions.values() for g in q.results))
        self._check()

    @cached_property
    def groupings(self) -> dict[str, list[str]]:
        """The values of each `group_by`."""
        found: dict[str, list[str]] = {}
        for group_by, group_value in (own for own in self.subgroups if own != EVERYONE):
            found.setdefault(group_by, []).append(group_value)
        return found

    def _spelt(self, text: str, *among: str) -> str:
        """The first spelling stands for those that differ from it only in letter case."""
        return self._spellings.setdefault((*among, fold_answer(text)), text)

    def _subgroup(self, row: Row) -> Subgroup:
        value = row.get("group_value")
        # With no group_by, the subgroups are all of one grouping, such as countries.
        by = row.get("group_by", self._columns.get("group_value"))
        if is_total(value or "all"):
            if value or "group_by" not in row or is_total(by or "all"):
                return EVERYONE
            self.table.refuse(row, "the group_value is empty.")
        if by is None or is_total(by):
            self.table.refuse(row, f'the subgroup "{value}" needs a group_by, such as "party".')
        by = self._spelt(by, "group_by")
        return Subgroup(by, self._spelt(str(value), "group_value", by))

    def _question(self, name: str, by_subgroup: Mapping[Subgroup, list[Row]]) -> Question:
        rows = [row for own in by_subgroup.values() for row in own]
        question = Question(next(filter(None, (row.get("text") for row in rows)), None))
        for row in rows:
            if row.get("text") not in (None, question.text):
                self.table.refuse(row, f'"{name}" has another text than on its first row.')
        placed = [row for row in rows if row.get("position")]
        placed.sort(key=lambda row: self.table.figure(row, "position"))
        question.options = list(dict.fromkeys(row["option"] for row in (*placed, *rows)))
        for subgroup, own in by_subgroup.items():
            result = self._result(f'"{name}" for {subgroup}', own, subgroup)
            if sum(result.people.values()):
                question.results[subgroup] = result
        return question

    def _result(self, what: str, rows: list[Row], subgroup: Subgroup) -> Result:
        figures: dict[str, float] = {}
        for row in rows:
            option, figure = row["option"], self.table.figure(row, self._figure)
            # Each cross-tab may repeat the total.
            is_repeat = subgroup == EVERYONE and figures.get(option) == figure
            if option in figures and not is_repeat:
                self.table.refuse(row, f'{what} has the option "{option}" twice.')
            if fold_answer(option) in ("total", "net") or option.startswith("NET"):
                self.table.refuse(
                    row,
                    f'"{option}" sums other options. Delete it, or leave it out with data.where.',
                )
            figures[option] = figure
        total = sum(figures.values())
        if self._figure == "share" and total and not whole_of(figures.values()):
            listed = some([f"{option} {figure:g}" for option, figure in figures.items()])
            self.table.refuse(
                rows[0], f"the shares of {what} add up to {total:g}, not to 1 or 100 ({listed})."
            )
        base = self._base(what, rows, figures)
        people = {option: base * figure / total for option, figure in figures.items() if total}
        return Result(people, {row["code"]: row["option"] for row in rows if row.get("code")})

    def _base(self, what: str, rows: list[Row], figures: Mapping[str, float]) -> float:
        """Beside weighted counts, a base gives the real number of people."""
        stated = [row for row in rows if row.get("base")]
        bases = {self.table.figure(row, "base") for row in stated}
        if len(bases) > 1:
            self.table.refuse(
                stated[-1],
                f"{what} has several bases ({some([f'{n:g}' for n in sorted(bases)])}). A base is "
                "the number of people in the subgroup who answered.",
            )
        total = sum(figures.values())
        if not bases and total and self._figure == "share":
            self.table.refuse(rows[0], f"{what} has no base.")
        are_fractions = not all(n.is_integer() for n in figures.values()) and total < 1.5
        if not bases and (are_fractions or any(as_number(row["count"]) is None for row in rows)):
            self.table.refuse(
                rows[0],
                f'the counts of {what} are shares. Head the column "share", and add a "base".',
            )
        if (base := bases.pop() if bases else total) > MAX_BASE:
            self.table.refuse(rows[0], f"{what} is past the limit of {MAX_BASE:,} people.")
        return base

    def _check(self) -> None:
        name = self.table.name
        if not self.subgroups:
            raise InputError(f"every count in {name} is 0.")
        for size, limit, noun in (
            (len(self.questions), MAX_QUESTIONS, "questions"),
            (len(self.subgroups), MAX_SUBGROUPS, "subgroups"),
        ):
            if size > limit:
                raise InputError(
                    f"{name} is past the limit of {limit:,} {noun}. Pick some with data.where."
                )
        for both in sorted(self.questions.keys() & {*self.groupings, "all"}):
            raise InputError(
                f'{name} has a question "{both}", and subgroups go by that name too. Rename one.'
            )


_last_read: dict[tuple[Path, str, str], PublishedTable] = {}


def read_published(data: Data, base: Path) -> PublishedTable:
    """The last table is kept, since it gives first a study's variables and then its units."""
    path = base / Path(data.file).expanduser()
    table = SummaryTable(path, data.sheet, data.encoding)
    columns = find_columns(table, data.columns)
    key = path, table.sha256(), data.model_dump_json()
    if (found := _last_read.get(key)) is None:
        _last_read.clear()
        found = _last_read[key] = PublishedTable(table, columns, data.where)
    return found
