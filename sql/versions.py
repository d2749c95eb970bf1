"""Recording which Doxa asked a run, and which rules scored it."""

import hashlib
from functools import cache

from duckdb import DuckDBPyConnection as Connection

from doxa.sql.catalog import declared
from doxa.version import __version__

_NOT_SCORING = ("planning", "monitor", "report")
"""The folders of `views/` whose macros no stored figure depends on."""


@cache
def _scoring_sql() -> str:
    # By folder, as every `doxa status` asks, and `catalog.scoring` would have to parse them all.
    macros = [
        d.sql for d in declared().values() if d.kind != "view" and d.folder not in _NOT_SCORING
    ]
    return "\n\n".join(sorted(macros))


@cache
def definitions_digest() -> str:
    return hashlib.sha256(_scoring_sql().encode()).hexdigest()


def note_new_run(db: Connection, run: int, code_digest: str) -> None:
    db.execute("insert into store.versions select ?, [], '', null, null", [run])
    note_asking(db, run)
    note_scoring(db, run, code_digest)


def note_asking(db: Connection, run: int) -> None:
    db.execute(
        """update store.versions set asked_by = list_append(asked_by, $version)
        where run = $run and not list_contains(asked_by, $version)""",
        {"run": run, "version": __version__},
    )


def note_scoring(db: Connection, run: int, code_digest: str) -> None:
    digest = definitions_digest()
    db.execute(
        """insert into store.definitions
        select $1, $2 where $1 not in (select digest from store.definitions)""",
        [digest, _scoring_sql()],
    )
    db.execute(
        """update store.versions set scored_by = ?, code_digest = ?, definitions_digest = ?
        where run = ?""",
        [__version__, code_digest, digest, run],
    )
