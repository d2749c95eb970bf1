"""Damage on the disk: a log is recovered up to the place, and a damaged database is named.

DuckDB refuses to open a file whose log has a wrong checksum, and drops the rest of a log without a
word where a length or the header is wrong. Both are caught here.
"""

import fcntl
import logging
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection as Connection

from doxa.errors import DoxaError

LOGS = (".wal", ".wal.checkpoint")
"""In the order of their replay. The second takes the commits made during a checkpoint."""
ENTRY_HEADER = 16
"""Bytes: an entry's length, and then its checksum."""
OPENINGS = 20
"""One for each damaged place that DuckDB reports, or for another program's turn at the repair."""

# As the pinned storage version has it: the log's version, the database's id and its checkpoint.
_LOG_HEADER = re.compile(
    rb"d\0be\0\x02(f\0\x10([\0-\x7f]|[\x80-\xff]\x01){16}g\0[\x80-\xff]*[\0-\x7f])?\xff\xff"
)
_BAD_ENTRY = re.compile(r'\.wal(\.checkpoint)?": Corrupt WAL file: entry at byte position (\d+)')
_FOREIGN_LOG = re.compile("WAL does not match database file|WAL checkpoint iteration does not")
_DAMAGE = re.compile(
    r"[Cc]orrupt database file(:| -) |Database file appears to be corrupted"
    r"|not a valid DuckDB database file|Could not read enough bytes from file"
)

log = logging.getLogger(__name__)


class Damaged(DoxaError):
    """A part of the database file cannot be read."""


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    """A block is checked only when it is read, so any statement may be the one to find damage."""
    try:
        yield
    except (duckdb.Error, OSError, DoxaError) as error:
        # A query's error is passed on as its user's, and goes on to quote the query.
        if not _DAMAGE.search(str(error).partition("\nLINE ")[0]):
            raise
        raise Damaged(
            f"{path} is damaged, so put a backup in its place, or move it away to start afresh."
        ) from error


def recovering(path: Path, open_: Callable[[], Connection]) -> Connection:
    """Open the database with as much of its log as is sound, and leave a note of any loss."""
    repair = _Repair(path.resolve())
    if any(_first_break(file) is not None for file in repair.logs):
        with suppress(_InUse), repair.alone():  # If it is in use, the log is only being written.
            for file in repair.logs:
                if (place := _first_break(file)) is not None:
                    repair.cut(file, place)
    for _ in range(OPENINGS):
        try:
            db = open_()
        except duckdb.Error as error:
            if not repair.mend(str(error)):
                raise
        else:
            repair.report(db)
            return db
    return open_()


def kept_logs(path: Path) -> list[Path]:
    """The copies of damaged logs, which hold prompts and data as the database does."""
    real = path.resolve()
    pattern = re.compile(rf"{re.escape(real.name)}\.wal.*\.damaged-.*")
    return [file for file in real.parent.iterdir() if pattern.fullmatch(file.name)]


def _first_break(file: Path) -> int | None:
    """Where a log stops being a header and a row of whole entries, if it does."""
    try:
        data = file.read_bytes()
    except FileNotFoundError:
        return None
    header = _LOG_HEADER.match(data)
    if not header:
        return 0 if data else None
    place = header.end()
    while place < len(data):
        length = int.from_bytes(data[place : place + 8], "little")
        if not length or place + ENTRY_HEADER + length > len(data):
            return place
        place += ENTRY_HEADER + length
    return None


class _InUse(Exception):
    pass


class _Repair:
    def __init__(self, path: Path) -> None:
        self.logs = [Path(f"{path}{suffix}") for suffix in LOGS]
        self._path = path
        self._copies: dict[Path, Path] = {}
        self._lengths: dict[Path, int] = {}

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Under DuckDB's own kind of lock."""
        with self._path.open("r+b") as file:
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise _InUse from None
            yield

    def mend(self, error: str) -> bool:
        """False if DuckDB's error is not about a damaged log."""
        if found := _BAD_ENTRY.search(error):
            file, place = self.logs[bool(found[1])], int(found[2]) - ENTRY_HEADER
        elif _FOREIGN_LOG.search(error):
            file, place = self.logs[LOGS[1] in error], 0
        else:
            return False
        try:
            with self.alone():
                self.cut(file, place)
        except _InUse:
            time.sleep(0.1)
        return True

    def cut(self, file: Path, place: int) -> None:
        """A later log goes too, as its commits build on those that are lost."""
        for each in self.logs[self.logs.index(file) :]:
            length = place if each == file else 0
            if each.exists() and length < each.stat().st_size:
                self._keep(each)
                os.truncate(each, length)
                self._lengths[each] = length

    def report(self, db: Connection) -> None:
        if not self._copies:
            return
        whole = sum(copy.stat().st_size for copy in self._copies.values())
        lost = whole - sum(self._lengths.values())
        latest = "select strftime(max(sent_at), '%Y-%m-%d %H:%M:%S') from store.calls"
        since = None
        with suppress(duckdb.CatalogException):
            [(since,)] = db.execute(latest).fetchall()
        note = (
            "The database's log was damaged, as by a power cut, and is recovered up to the damage. "
            f"What was stored in its last {lost:,} of {whole:,} bytes is lost"
            + (f"; the newest request still on record is from {since} UTC. " if since else ". ")
            + "A run asks again for replies that it lost, and their first cost is not counted. "
            f"The damaged log is kept as {' and '.join(map(str, self._copies.values()))}, "
            "until the next `doxa delete`.\n"
        )
        # For a client to show, since this may be the daemon.
        try:
            with open(f"{self._path}.lost", "a", opener=_privately) as file:
                file.write(note)
        except OSError:
            log.warning(note.strip())

    def _keep(self, file: Path) -> None:
        if file in self._copies:
            return
        copy = Path(f"{file}.damaged-{time.time_ns()}")
        try:
            with file.open("rb") as source, open(copy, "xb", opener=_privately) as target:
                shutil.copyfileobj(source, target)
                target.flush()
                os.fsync(target)
        except OSError:
            copy.unlink(missing_ok=True)
            raise
        self._copies[file] = copy


def _privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
