"""Copies of the database: one for the user, or one that takes its place after a deletion."""

import fcntl
import os
import re
import shutil
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from duckdb import DuckDBPyConnection

from doxa.sql.damage import kept_logs
from doxa.sql.database import STORAGE_VERSION, connect, transaction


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
            # Only the file is taken, so nothing may stay in its log for want of room.
            cursor.execute(f"checkpoint {alias}")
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
        for damaged in kept_logs(path):
            damaged.unlink()
        wiping_mark(path).unlink(missing_ok=True)


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, mark * 2) + mark
