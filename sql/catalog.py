"""The views and macros under `views/`, as their files declare them.

A file holds one `create` statement, under a comment that describes it. In that comment:

    -- Stored in: NAME    a macro of one run, whose rows are kept in the table store.NAME
    -- Stored once in: NAME    the same, for rows that no answer can change
    -- Shared: yes    a macro of one run that many others read, and so is computed once
    -- Internal: yes    a view that users are not shown; all in subfolders are
    -- Tasks: predict, images    the tasks to which a stored macro applies; default: all
    -- Higher is better: NAME, NAME    metrics, for `direction`; likewise `Lower is better`
    -- name: meaning    a column; those that many views have are in views/columns.toml

The macros in `scores/` and in `statistics/` are also stacked in a macro named after the folder.
"""

import re
import tomllib
from dataclasses import dataclass
from functools import cache, cached_property
from graphlib import TopologicalSorter
from pathlib import Path

VIEWS = Path(__file__).parent / "views"
STACKS = {"scores": "run_number", "statistics": "cases"}
"""The folders whose macros are stacked, with the parameter that those macros take."""


@dataclass(frozen=True)
class Definition:
    name: str
    header: str
    sql: str

    @property
    def kind(self) -> str:
        """What `drop` calls it."""
        if self.sql.startswith("create view"):
            return "view"
        return "macro table" if ") as table" in self.sql else "macro"

    @property
    def description(self) -> str:
        return " ".join(_FIELD.split(self.header)[0].split())

    @cached_property
    def fields(self) -> dict[str, str]:
        parts = _FIELD.split(self.header)
        return {k: " ".join(v.split()) for k, v in zip(parts[1::2], parts[2::2], strict=True)}

    @property
    def once(self) -> bool:
        return "Stored once in" in self.fields

    @property
    def table(self) -> str | None:
        return self.fields.get("Stored once in" if self.once else "Stored in")

    @property
    def shared(self) -> bool:
        return "Shared" in self.fields

    @property
    def internal(self) -> bool:
        return "Internal" in self.fields

    @property
    def sliced(self) -> bool:
        return "in_slice(" in self.sql

    def applies_to(self, task: str) -> bool:
        return task in self.fields.get("Tasks", task).split(", ")

    def meaning(self, column: str) -> str:
        return self.fields.get(column) or _common_columns()[column]


_FIELD = re.compile(
    r"^(Stored in|Stored once in|Shared|Internal|Tasks|\w+ is better|[a-z_0-9]+): ", re.MULTILINE
)
_COMMENT = re.compile(r"--.*")
_CALL = re.compile(r"(\w+)\(")
_TABLE = re.compile(r"\b(?:from|join)\s+([\w.]+)")


@cache
def definitions() -> tuple[Definition, ...]:
    """Every view and macro, each after those whose rows it reads."""
    found = [_read(path) for path in sorted(VIEWS.rglob("*.sql"))]
    found += [_stack(folder, parameter) for folder, parameter in STACKS.items()]
    found.append(_direction(found))
    order: TopologicalSorter[Definition] = TopologicalSorter()
    for definition in found:
        order.add(definition, *_sources(definition, found))
    return tuple(order.static_order())


def views() -> dict[str, Definition]:
    return {d.name: d for d in definitions() if d.kind == "view" and not d.internal}


def _read(path: Path) -> Definition:
    header, create, rest = path.read_text(encoding="utf-8").partition("\ncreate ")
    text = re.sub(r"^-- ?", "", header, flags=re.MULTILINE)
    if path.parent != VIEWS:
        text += "\nInternal: yes"
    return Definition(path.stem, text, (create + rest).strip())


def _stack(folder: str, parameter: str) -> Definition:
    paths = sorted((VIEWS / folder).glob("*.sql"))
    parts = " union all by name ".join(f"from {path.stem}({parameter})" for path in paths)
    header = f"The rows of every macro in {folder}/."
    if parameter == "run_number":
        header += "\nShared: yes"
    return Definition(folder, header, f"create macro {folder}({parameter}) as table {parts}")


def _direction(found: list[Definition]) -> Definition:
    cases = " ".join(
        f"when '{metric}' then {sign}"
        for definition in found
        for field, sign in (("Higher is better", 1), ("Lower is better", -1))
        for metric in re.findall(r"\w+", definition.fields.get(field, ""))
    )
    return Definition(
        "direction",
        "1 for a metric of which more is better, -1 if less is, and null if neither.",
        f"create macro direction(metric) as case replace(metric, '_with_fallback', '') {cases} end",
    )


def _sources(reader: Definition, found: list[Definition]) -> list[Definition]:
    sql = _COMMENT.sub("", reader.sql)
    called, named = set(_CALL.findall(sql)), set(_TABLE.findall(sql))
    return [
        other
        for other in found
        if other is not reader
        and (
            other.name in (named if other.kind == "view" else called)
            or (f"store.{other.table}" in named and other.table != reader.table)
        )
    ]


@cache
def _common_columns() -> dict[str, str]:
    return tomllib.loads((VIEWS / "columns.toml").read_text(encoding="utf-8"))
