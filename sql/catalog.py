"""The views and macros under `views/`, and those that other packages add, as their files say.

A file holds one `create view` or `create macro` statement, of the same name as itself, under a
comment that describes it. In that comment:

    -- Stored in: NAME    a macro of one run, whose rows are kept in the table store.NAME
    -- Stored once in: NAME    the same, for rows that no answer can change
    -- Only if: CONDITION    on the run's row of store.runs; default: for every run
    -- Shared: yes    a macro of one run that many others read, and so is computed once
    -- Sliced: yes    a stored macro that calls `in_slice`
    -- Fitted: yes    a stored macro that also takes the two tables of `regression.solutions`
    -- Internal: yes    a view that users are not shown, like all that are in a subfolder
    -- Higher is better: NAME, NAME    metrics, for `direction`; likewise `Lower is better`
    -- name: meaning    a column; those that many views have are in views/columns.toml

The macros in `scores/` and in `statistics/` are also stacked in a macro named after the folder.
`by_variant.py` explains the macros whose names end so.
"""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from doxa.errors import DoxaError
from doxa.sql import by_variant
from doxa.sql.names import calls_in, tables_in

VIEWS = Path(__file__).parent / "views"
STACKS = {"scores": "run_number", "statistics": "cases"}
"""The folders whose macros are stacked, with the parameter that those macros take."""
ENTRY_POINTS = "doxa.metrics"
"""Each names a package, which may have the folders of STACKS and `families/`."""

_FIELD = re.compile(
    r"^(Stored in|Stored once in|Only if|Shared|Sliced|Fitted|Internal|\w+ is better|[a-z_0-9]+): ",
    re.MULTILINE,
)
_FILE = re.compile(
    r"(?P<header>.*?)^create (?P<kind>view|macro) (?P<name>\w+)(?P<parameters>\(.*?\))?"
    r"\s+as(?P<table>\s+table)?\s(?P<body>.*)",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Definition:
    name: str
    kind: str
    """What `drop` calls it: view, macro or macro table."""
    parameters: str
    """With their brackets."""
    body: str
    header: str
    path: Path | None = None
    """None for those that the catalog makes itself."""

    @property
    def sql(self) -> str:
        return self.statement("create")

    def statement(self, verb: str) -> str:
        noun, _, table = self.kind.partition(" ")
        return f"{verb} {noun} {self.name}{self.parameters} as {table}\n{self.body}"

    @property
    def description(self) -> str:
        return " ".join(_FIELD.split(self.header)[0].split())

    @cached_property
    def fields(self) -> dict[str, str]:
        parts = _FIELD.split(self.header)
        return {k: " ".join(v.split()) for k, v in zip(parts[1::2], parts[2::2], strict=True)}

    @cached_property
    def table(self) -> str | None:
        return self.fields.get("Stored in") or self.fields.get("Stored once in")

    @property
    def folder(self) -> str | None:
        return self.path.parent.name if self.path else None

    @property
    def internal(self) -> bool:
        return "Internal" in self.fields or self.folder != VIEWS.name

    @property
    def lasting(self) -> bool:
        """Whether the database keeps it. The scorecard's steps read each other so deeply that
        DuckDB takes seconds to bind them, so they exist only while a run is settled. So do
        those of published results, experiments and variants, which most runs do not need."""
        return self.folder not in ("scorecard", "published", "experiments", "by_variant")

    def meaning(self, column: str) -> str:
        return self.fields.get(column) or _common_columns()[column]


@cache
def own_definitions() -> tuple[Definition, ...]:
    """Those in Doxa's own files. This needs neither DuckDB nor a search of what is installed."""
    return tuple(map(_read, sorted(VIEWS.rglob("*.sql"))))


def views() -> dict[str, Definition]:
    """The public ones."""
    return {d.name: d for d in own_definitions() if d.kind == "view" and not d.internal}


@cache
def declared() -> dict[str, Definition]:
    """Every view and macro by its name, those of other packages too."""
    read = [*own_definitions(), *map(_read, _other_packages_files())]
    stacks = [_stack(folder, parameter, read) for folder, parameter in STACKS.items()]
    found: dict[str, Definition] = {}
    for definition in (*stacks, _direction(read), *read):
        if found.setdefault(definition.name, definition) is not definition:
            raise DoxaError(f'{definition.path}: the name "{definition.name}" is taken.')
    for name, body in by_variant.copies({name: d.body for name, d in found.items()}).items():
        fields = found[name].fields
        shared, due = "Shared: yes\n" * ("Shared" in fields), fields.get("Only if", "true")
        copy = name + by_variant.SUFFIX
        found[copy] = replace(
            found[name],
            name=copy,
            body=body,
            header=f"`{name}` within each variant.\n{shared}Only if: variants > 1 and ({due})",
            path=VIEWS / "by_variant" / copy,
        )
    return found


@cache
def definitions() -> tuple[Definition, ...]:
    """The same, each after those whose rows it reads."""
    try:
        return tuple(declared()[name] for name in TopologicalSorter(_sources()).static_order())
    except CycleError as error:
        raise DoxaError(f"These macros read each other: {', '.join(error.args[1])}.") from None


@cache
def scoring() -> tuple[Definition, ...]:
    """Those that a run's stored figures depend on, in that order."""
    return with_sources(definition.name for definition in definitions() if definition.table)


def with_sources(names: Iterable[str]) -> tuple[Definition, ...]:
    """These definitions and all that they depend on, in that order."""
    needed = set(names)
    for definition in reversed(definitions()):
        if definition.name in needed:
            needed.update(_sources()[definition.name])
    return tuple(definition for definition in definitions() if definition.name in needed)


def _other_packages_files() -> list[Path]:
    from importlib.metadata import entry_points

    files: list[Path] = []
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        try:
            places = entry.load().__path__
        except Exception as error:  # Another package's code may fail in any way.
            raise DoxaError(
                f'The metrics "{entry.name}" ({entry.value}) cannot be loaded: {error}. '
                "Mend or uninstall that package."
            ) from error
        for folder in (*STACKS, "families"):
            files += sorted(path for place in places for path in Path(place, folder).glob("*.sql"))
    return files


def _read(path: Path) -> Definition:
    parts = _FILE.match(path.read_text(encoding="utf-8"))
    if parts is None or parts["name"] != path.stem:
        raise DoxaError(f"{path}: no line begins `create macro {path.stem}(...) as`.")
    kind = "macro table" if parts["table"] else parts["kind"]
    header = re.sub(r"^-- ?", "", parts["header"], flags=re.MULTILINE)
    return Definition(path.stem, kind, parts["parameters"] or "", parts["body"], header, path)


def _stack(folder: str, parameter: str, read: list[Definition]) -> Definition:
    names = [d.name for d in read if d.folder == folder]
    body = " union all by name ".join(f"from {name}({parameter})" for name in names)
    header = f"The rows of every macro in {folder}/."
    if parameter == "run_number":
        header += "\nShared: yes"
    return Definition(folder, "macro table", f"({parameter})", body, header)


def _direction(read: list[Definition]) -> Definition:
    cases = " ".join(
        f"when '{metric}' then {sign}"
        for definition in read
        for field, sign in (("Higher is better", 1), ("Lower is better", -1))
        for metric in re.findall(r"\w+", definition.fields.get(field, ""))
    )
    body = f"case replace(metric, '_with_fallback', '') {cases} end"
    header = "1 for a metric of which more is better, -1 if less is, and null if neither."
    return Definition("direction", "macro", "(metric)", body, header)


@cache
def _sources() -> dict[str, list[str]]:
    """For each definition, those that it reads, or that fill a table that it reads."""
    found = declared().values()
    sources = {}
    for reader in found:
        called, tables = calls_in(reader.body), tables_in(reader.body)
        if "Sliced" in reader.fields:
            called.add("workload")  # which says how many slices there must be
        if "Fitted" in reader.fields:
            called.add("regression_cases")  # which the fits are made from
        sources[reader.name] = [
            other.name
            for other in found
            if other.name in (tables if other.kind == "view" else called)
            or (other.table != reader.table and f"store.{other.table}" in tables)
        ]
    return sources


@cache
def _common_columns() -> dict[str, str]:
    return tomllib.loads((VIEWS / "columns.toml").read_text(encoding="utf-8"))
