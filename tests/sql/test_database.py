import random
import shutil
import subprocess
import sys
import time

import duckdb
import pytest

from doxa.errors import DoxaError
from doxa.sql import database
from doxa.sql.copying import copy_database
from doxa.sql.database import Locked, connect


@pytest.fixture
def path(tmp_path):
    file = tmp_path / "o'brien" / "results.duckdb"
    file.parent.mkdir()
    connect(file).close()
    return file


@pytest.fixture
def migrations(tmp_path, monkeypatch):
    folder = shutil.copytree(database.MIGRATIONS, tmp_path / "migrations")
    monkeypatch.setattr(database, "MIGRATIONS", folder)
    return folder


def child(script, *arguments):
    """A Python process that has printed its first line."""
    command = [sys.executable, "-uc", script, *map(str, arguments)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    return process


def test_a_new_file_is_private_and_alone(path):
    assert path.stat().st_mode & 0o777 == 0o600
    assert list(path.parent.iterdir()) == [path]


def test_reopening_writes_nothing(path):
    before = path.read_bytes()
    connect(path).close()
    assert path.read_bytes() == before


def test_a_missing_file_reads_as_empty_and_is_not_made(tmp_path):
    assert connect(tmp_path / "x.duckdb", read_only=True).execute("from metrics").fetchall() == []
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("read_only", [False, True])
def test_a_file_of_the_first_schema_is_migrated_with_its_rows(tmp_path, read_only):
    path = tmp_path / "old.duckdb"
    with duckdb.connect(path) as db:
        db.execute((database.MIGRATIONS / "001_runs.sql").read_text())
        db.execute(
            "create schema ledger; create table ledger.migrations as select '001_runs.sql' name"
        )
        db.execute("create table ledger.definitions (name text, kind text, digest text)")
        db.execute("insert into store.strata values (1, 0, 7)")
    with connect(path, read_only=read_only) as db:
        assert db.execute("select clusters from store.strata").fetchall() == [(7,)]
        assert db.execute("from metrics").fetchall() == []


def test_a_migration_that_fails_leaves_nothing(path, migrations):
    (migrations / "900_bad.sql").write_text("create table store.half (x int); select nonsense;")
    with pytest.raises(duckdb.BinderException):
        connect(path)
    (migrations / "900_bad.sql").write_text("create table store.half (y int);")
    with connect(path) as db:
        assert db.sql("from store.half").columns == ["y"]


@pytest.mark.parametrize("read_only", [False, True])
def test_a_newer_file_is_refused_untouched(path, read_only):
    with duckdb.connect(path) as db:
        db.execute("pragma disable_checkpoint_on_shutdown")
        db.execute("insert into ledger.migrations values ('999_future.sql')")
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    assert len(before) == 2
    with pytest.raises(DoxaError, match="newer version of Doxa"):
        connect(path, read_only=read_only)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_changed_views_are_replaced_and_the_users_own_stay(path):
    with duckdb.connect(path) as db:
        db.execute("create view mine as select 1; create view retired as select 1")
        db.execute("create or replace view runs as select 1 as stale")
        db.execute("insert into ledger.definitions values ('retired', 'view', '')")
    with connect(path) as db:
        views = {name for (name,) in db.execute("show tables").fetchall()}
        assert "mine" in views
        assert "retired" not in views
        assert "study" in db.sql("from runs").columns


def test_the_holder_of_the_file_is_named(path):
    script = "import duckdb, sys; db = duckdb.connect(sys.argv[1]); print(); sys.stdin.read()"
    with child(script, path) as holder, pytest.raises(Locked, match=f"PID {holder.pid}"):
        connect(path, read_only=True)


def test_settings_are_locked_and_files_out_of_reach(path, tmp_path):
    with connect(path) as db, connect(path) as second:
        with pytest.raises(duckdb.InvalidInputException, match="locked"):
            second.execute("set enable_external_access = true")
        with pytest.raises(duckdb.PermissionException):
            db.execute(f"copy (select 1) to '{tmp_path}/out.csv'")


def test_a_copy_holds_what_was_committed(path, tmp_path):
    with connect(path) as db, db.cursor() as writer:
        db.execute("insert into store.strata values (nextval('store.run_numbers'), 0, 1)")
        writer.execute("begin; insert into store.strata values (2, 0, 1)")
        copy_database(db, tmp_path / "copy.duckdb")
        writer.commit()
    with connect(tmp_path / "copy.duckdb") as copy:
        assert copy.execute("select run from store.strata").fetchall() == [(1,)]
        assert copy.execute("select nextval('store.run_numbers')").fetchall() == [(2,)]
        assert copy.execute("from metrics").fetchall() == []


def test_a_reader_can_copy_too(path, tmp_path):
    with connect(path, read_only=True) as db:
        copy_database(db, tmp_path / "copy.duckdb")
    assert list(path.parent.iterdir()) == [path]
    assert connect(tmp_path / "copy.duckdb").execute("from runs").fetchall() == []


def test_the_log_of_a_deleted_file_is_not_replayed(path):
    with duckdb.connect(path) as db:
        db.execute(
            "pragma disable_checkpoint_on_shutdown; insert into store.strata values (1, 0, 1)"
        )
    path.unlink()
    with connect(path) as db:
        assert db.execute("from store.strata").fetchall() == []


def test_a_kill_while_creating_or_upgrading_leaves_a_file_that_opens(tmp_path):
    script = """
import pathlib, sys
from doxa.sql.database import connect
print()
while True:
    with connect(pathlib.Path(sys.argv[1])) as db:
        db.execute("update ledger.definitions set digest = 'outdated'")
"""
    moments = random.Random(1)
    for trial in range(4):
        path = tmp_path / f"{trial}.duckdb"
        with child(script, path) as process:
            time.sleep(moments.uniform(0, 0.8))
            process.kill()
        for read_only in (True, False):
            with connect(path, read_only=read_only) as db:
                assert db.execute("from comparisons").fetchall() == []
