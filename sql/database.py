"""Opening the results file, and keeping its tables and views up to date."""

import fcntl
import hashlib
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection

from doxa.errors import DoxaError
from doxa.sql.catalog import definitions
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


class Locked(DoxaError):
    """Another process holds the database file."""


def connect(path: Path | None, *, read_only: bool = False) -> DuckDBPyConnection:
    """Open the database, in memory if `path` is None. A missing file reads as an empty one."""
    if path is None or (read_only and not path.exists()):
        db = duckdb.connect(config={**_SETTINGS, "temp_directory": ""})
        _confine(db)
        _upgrade(db)
        return db
    with _OPENING, ExitStack() as on_error:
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


def copy_database(db: DuckDBPyConnection, target: Path) -> None:
    """Write the database as it stands at one moment to a new file, while others go on writing."""
    [(source, spill, mode)] = db.execute(
        "select current_database(), current_setting('temp_directory'),"
        " current_setting('access_mode')"
    ).fetchall()
    # The folder for spilling is the one place where the settings let DuckDB make a file.
    Path(spill).mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=spill) as folder, db.cursor() as cursor:
        draft = Path(folder, "copy.duckdb")
        alias = _quoted(draft.parent.name, '"')
        place = _quoted(str(draft), "'")
        cursor.execute(
            f"attach {place} as {alias} (read_write, storage_version '{STORAGE_VERSION}')"
        )
        try:
            with transaction(cursor):
                cursor.execute(f"""copy from database {_quoted(source, '"')} to {alias}""")
        finally:
            cursor.execute(f"detach {alias}")
        draft.chmod(0o600)
        shutil.move(draft, target)
    if mode == "read_only":  # the folder is this process's own, and nobody would clear it later
        with suppress(OSError):
            Path(spill).rmdir()


def mark_for_wiping(db: DuckDBPyConnection) -> Path:
    """Call before a deletion is committed. Returns the mark, which stays until `wipe` ends."""
    [(path,)] = db.execute(
        "select path from duckdb_databases() where database_name = current_database()"
    ).fetchall()
    (mark := wiping_mark(Path(path))).touch(0o600)
    return mark


def wiping_mark(path: Path) -> Path:
    return Path(f"{path.resolve()}.wipe")


def wipe(path: Path) -> None:
    """Swap the file for a copy of its live rows, as deleted ones stay readable in freed blocks.

    This process must have no other connection to it. A crash leaves one whole file or the other.
    """
    real = path.resolve()
    draft = real.with_name(f".{real.name}.wiped")
    with ExitStack() as held:
        held.callback(draft.unlink, missing_ok=True)
        with connect(path) as db:
            db.execute("checkpoint")  # so that no log is left to be replayed into the copy
            copy_database(db, draft)
            copy = held.enter_context(draft.open("r+b"))
            os.fsync(copy)
            # DuckDB's own kind of lock, so that nobody starts a log before the old file is closed.
            fcntl.lockf(copy, fcntl.LOCK_EX)
            draft.replace(real)
        held.callback(os.close, folder := os.open(real.parent, os.O_RDONLY))
        os.fsync(folder)  # or a power cut could bring the old file back, beside the new one's log
        for spilled in path.parent.iterdir():  # by processes that were killed
            if re.fullmatch(rf"{re.escape(path.name)}(\.\d+)?\.tmp", spilled.name):
                shutil.rmtree(spilled)
        wiping_mark(path).unlink(missing_ok=True)


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, mark * 2) + mark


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
    try:
        return duckdb.connect(path, read_only=read_only, config=settings)
    except duckdb.IOException as error:
        if "Could not set lock" not in str(error):
            raise DoxaError(f"{path} cannot be opened: {error}") from error
        holder = re.search(r"held in (.*?\(PID \d+\))", str(error))
        raise Locked(
            f"{path} is open in {holder[1] if holder else 'another program'}. Close it there."
        ) from error


def _create(path: Path) -> None:
    """Build the file aside and link it in, as DuckDB cannot open one with half a header."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".new-") as folder:
        draft = Path(folder, path.name)
        with _open(draft, read_only=False) as db:
            _upgrade(db)
        draft.chmod(0o600)
        if not path.exists():
            # The log of a file that was deleted must not be replayed into the new one.
            Path(f"{path}.wal").unlink(missing_ok=True)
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


def _installed(db: DuckDBPyConnection) -> set[tuple[str, str, str]]:
    return set(db.execute("select name, kind, digest from ledger.definitions").fetchall())


def _is_current(db: DuckDBPyConnection) -> bool:
    return len(_applied(db)) == len(list(MIGRATIONS.glob("*.sql"))) and _installed(db) == _wanted()


def _upgrade(db: DuckDBPyConnection) -> None:
    applied = _applied(db)
    if not applied:
        db.execute(_LEDGER)
    for file in sorted(MIGRATIONS.glob("*.sql")):
        if file.name not in applied:
            with transaction(db):
                db.execute(file.read_text(encoding="utf-8"))
                db.execute(f"insert into ledger.migrations values ('{file.name}')")
    if (installed := _installed(db)) != _wanted():
        _install(db, installed)


@cache
def _wanted() -> set[tuple[str, str, str]]:
    return {(d.name, d.kind, hashlib.sha256(d.sql.encode()).hexdigest()) for d in definitions()}


def _install(db: DuckDBPyConnection, installed: set[tuple[str, str, str]]) -> None:
    """Replace Doxa's own views and macros, and leave those that the user made."""
    with transaction(db):
        for name, kind, _ in installed:
            db.execute(f"drop {kind} if exists {name}")
        for definition in definitions():
            db.execute(definition.sql)
        rows = ", ".join(map(str, _wanted()))
        db.execute(f"delete from ledger.definitions; insert into ledger.definitions values {rows}")
