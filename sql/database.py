"""Opening the results file, and keeping its tables and views up to date."""

import hashlib
import os
import re
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection

from doxa.errors import DoxaError
from doxa.sql.catalog import Definition, declared, definitions, own_definitions
from doxa.sql.damage import LOGS, naming_damage, recovering
from doxa.sql.memory import USUAL_LIMIT

MIGRATIONS = Path(__file__).parent / "migrations"
MAX_THREADS = 4
"""Each thread needs a part of the memory that cannot spill."""
STORAGE_VERSION = "v1.4.0"

_SETTINGS: dict[str, Any] = {
    "storage_compatibility_version": STORAGE_VERSION,
    "threads": min(os.cpu_count() or 1, MAX_THREADS),
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_OPENING = threading.Lock()
"""Connections of one process to one file share its state, so they are set up in turn."""
_LEDGER = """
create schema if not exists ledger;
create table if not exists ledger.migrations (name varchar not null);
create table if not exists ledger.definitions (
    name varchar not null, kind varchar not null, digest varchar not null
);
"""
_Entry = tuple[str, str, str]
"""A row of ledger.definitions."""


class Locked(DoxaError):
    """Another process holds the database file."""


class Unopened(DoxaError):
    """The system would not let the file be opened or brought up to date, as on a full disk."""


def connect(path: Path | None, *, read_only: bool = False) -> DuckDBPyConnection:
    """Open the database, in memory if `path` is None. A missing file reads as an empty one."""
    if path is None or (read_only and not path.exists()):
        db = duckdb.connect(config={**_SETTINGS, "temp_directory": ""})
        _confine(db)
        _upgrade(db)
        return db
    with _OPENING, _explaining(path), naming_damage(path), ExitStack() as on_error:
        if not path.exists():
            _create(path)
        db = on_error.enter_context(_open(path, read_only))
        _refuse_newer(db, path)
        _confine(db)
        if not read_only:
            _upgrade(db)
        if not read_only or _is_current(db):
            on_error.pop_all()
            return db
    connect(path).close()  # a reader, too, brings an older file up to date
    return connect(path, read_only=True)


@contextmanager
def transaction(db: DuckDBPyConnection, mode: str = "read write") -> Iterator[None]:
    db.execute(f"begin transaction {mode}")
    try:
        yield
    except BaseException:
        db.rollback()
        raise
    db.commit()


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except (
        OSError,
        duckdb.IOException,
        duckdb.TransactionException,
        duckdb.FatalException,
    ) as error:
        cause = str(error).partition("\n")[0]
        if "Could not set lock" not in cause:
            raise Unopened(f"{path} cannot be opened: {cause}") from error
        holder = re.search(r"held in (.*?\(PID \d+\))", str(error))
        raise Locked(
            f"{path} is open in {holder[1] if holder else 'another program'}. Close it there."
        ) from error


def _confine(db: DuckDBPyConnection) -> None:
    """Not part of `_SETTINGS`, since the folder for spilling must be set before this is."""
    if db.execute("select current_setting('lock_configuration')").fetchall() == [(False,)]:
        db.execute(
            "set enable_external_access = false; set allowed_configs = ['memory_limit'];"
            "set lock_configuration = true"
        )


def _open(path: Path, read_only: bool) -> DuckDBPyConnection:
    # Several processes may read at once, and would overwrite each other's spilled blocks.
    spill = f"{path.absolute()}.{os.getpid()}.tmp" if read_only else f"{path.absolute()}.tmp"
    settings = {**_SETTINGS, "memory_limit": USUAL_LIMIT, "temp_directory": spill}
    return recovering(path, partial(duckdb.connect, path, read_only=read_only, config=settings))


def _create(path: Path) -> None:
    """Build the file aside and link it in, as DuckDB cannot open one with half a header."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".new-") as folder:
        draft = Path(folder, path.name)
        with _open(draft, read_only=False) as db:
            _upgrade(db)
        draft.chmod(0o600)
        if not path.exists():
            # The log of a file that was deleted must not be replayed into the new one.
            for suffix in LOGS:
                Path(f"{path}{suffix}").unlink(missing_ok=True)
        with suppress(FileExistsError):
            path.hardlink_to(draft)


def _applied(db: DuckDBPyConnection) -> set[str]:
    try:
        return {name for (name,) in db.execute("select name from ledger.migrations").fetchall()}
    except duckdb.CatalogException:
        return set()


def _refuse_newer(db: DuckDBPyConnection, path: Path) -> None:
    if unknown := _applied(db) - {file.name for file in MIGRATIONS.glob("*.sql")}:
        db.execute("pragma disable_checkpoint_on_shutdown")
        raise DoxaError(
            f"{path} was written by a newer version of Doxa (it has the migration "
            f"{min(unknown)}). Upgrade Doxa, or set DOXA_HOME to another folder."
        )


def _installed(db: DuckDBPyConnection) -> set[_Entry]:
    return set(db.execute("select name, kind, digest from ledger.definitions").fetchall())


def _is_current(db: DuckDBPyConnection) -> bool:
    """For a reader, which leaves other packages' macros as the last writer found them."""
    migrated = len(_applied(db)) == len(list(MIGRATIONS.glob("*.sql")))
    return migrated and _installed(db) >= _own_entries()


def _migrate(db: DuckDBPyConnection) -> None:
    applied = _applied(db)
    if not applied:
        db.execute(_LEDGER)
    for file in sorted(MIGRATIONS.glob("*.sql")):
        if file.name not in applied:
            with transaction(db):
                db.execute(file.read_text(encoding="utf-8"))
                db.execute(f"insert into ledger.migrations values ('{file.name}')")


def _entries(found: Iterable[Definition]) -> set[_Entry]:
    lasting = (d for d in found if d.lasting)
    return {(d.name, d.kind, hashlib.sha256(d.sql.encode()).hexdigest()) for d in lasting}


@cache
def _own_entries() -> set[_Entry]:
    return _entries(own_definitions())


def _upgrade(db: DuckDBPyConnection) -> None:
    """Migrate, and replace the catalog's views and macros. Those that the user made stay."""
    _migrate(db)
    installed, wanted = _installed(db), _entries(declared().values())
    if installed == wanted:
        return
    with transaction(db):
        for name, kind, _ in installed:
            db.execute(f"drop {kind} if exists {name}")
        for definition in (d for d in definitions() if d.lasting):
            try:
                db.execute(definition.sql)
            except duckdb.ProgrammingError as error:  # as in a file of another package
                raise DoxaError(f"{definition.path or definition.name}: {error}") from error
        rows = ", ".join(map(str, wanted))
        db.execute(f"delete from ledger.definitions; insert into ledger.definitions values {rows}")
