"""What `doxa delete` leaves in the home."""

import asyncio
import os
import subprocess
import sys
import threading

import duckdb
import pytest

from doxa.daemon.storage.database_file import DatabaseFile
from doxa.sql.copying import mark_for_wiping, wiping_mark
from doxa.sql.database import connect
from tests.hosted.study import files_holding
from tests.surveys import hosted, write_study

SECRET = "a-confession-0123456789"
KILLED = """
import os, pathlib, sys
from doxa.sql import copying
owner = {"os": os, "path": pathlib.Path, "shutil": copying.shutil}[sys.argv[2]]
setattr(owner, sys.argv[3], lambda *_, **__: os.kill(os.getpid(), 9))
copying.wipe(pathlib.Path(sys.argv[1]))
"""


@pytest.fixture
def path(tmp_path):
    with connect(tmp_path / "results.duckdb") as db:
        db.execute("create table notes (note varchar using compression uncompressed)")
        db.execute("insert into notes values (?), ('kept')", [SECRET])
        db.execute("checkpoint; delete from notes where note <> 'kept'")
        mark_for_wiping(db)
    assert files_holding(SECRET, tmp_path)
    return tmp_path / "results.duckdb"


def notes(path):
    with connect(path) as db:
        return db.execute("from notes").fetchall()


def test_a_deleted_run_is_in_no_file_and_all_else_stays(doxa, server):
    doxa("run", write_study(doxa.folder, hosted(server), name="kept"))
    doxa("run", write_study(doxa.folder, hosted(server), name="gone", system=SECRET))
    doxa("stop")
    with duckdb.connect(doxa.home.database) as db:
        db.execute("create table mine as select 7 as x; create view my_view as from mine")
    kept = doxa.sql("from metrics where run = 1 order by all")
    assert files_holding(SECRET, doxa.home.folder)
    doxa("delete", "gone", "--yes")
    assert not files_holding(SECRET, doxa.home.folder)
    assert doxa.value("from my_view") == 7
    assert doxa.sql("from metrics order by all") == kept
    assert doxa.home.database.stat().st_mode & 0o777 == 0o600
    doxa("run", write_study(doxa.folder, hosted(server), name="later"))
    assert doxa.client.status("later").run == 3


@pytest.mark.parametrize("at", ["shutil move", "path replace", "os open"])
def test_a_kill_loses_nothing_and_the_next_daemon_finishes(path, at):
    assert subprocess.run([sys.executable, "-c", KILLED, path, *at.split()]).returncode == -9
    assert notes(path) == [("kept",)]
    DatabaseFile(path).release()
    assert (list(path.parent.iterdir()), notes(path)) == ([path], [("kept",)])
    assert not files_holding(SECRET, path.parent)


async def test_a_query_makes_way_and_is_run_again(path):
    database, begun = DatabaseFile(path), threading.Event()

    def query(db):
        if wiping_mark(path).exists():
            begun.set()
            db.execute("select sum(range) from range(1e15::bigint)")
        return db.execute("from notes").fetchall()

    with database.cursor(write=True):
        reading = asyncio.create_task(database.in_thread(query, write=False))
        await asyncio.to_thread(begun.wait)
    await asyncio.to_thread(database.release)
    assert await reading == [("kept",)]


def test_a_copy_that_fails_leaves_the_file_and_the_mark(path, monkeypatch, caplog):
    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    DatabaseFile(path).release()
    assert (notes(path), wiping_mark(path).exists()) == ([("kept",)], True)
    assert "No space" in caplog.text


def test_a_linked_file_is_wiped_where_it_lies(path):
    (link := path.parent / "home" / path.name).parent.mkdir()
    link.symlink_to(path)
    with connect(link) as db:
        assert mark_for_wiping(db) == wiping_mark(link)
    DatabaseFile(link).release()
    assert (link.is_symlink(), files_holding(SECRET, path.parent)) == (True, [])
