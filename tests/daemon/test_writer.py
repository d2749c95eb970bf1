"""What the writer does with rows that the disk or the database will not take."""

import asyncio
import os
import resource
from itertools import product

import duckdb
import pytest

from doxa.daemon.storage import database_file
from doxa.daemon.storage.database_file import DatabaseFile
from doxa.daemon.storage.writer import Writer
from doxa.sql import reserve
from doxa.sql.copying import mark_for_wiping
from doxa.sql.database import connect

MB = 2**20


async def test_a_failed_checkpoint_stores_no_row_twice(tmp_path):
    """The disk has room for the log, and none for the checkpoint that follows a commit."""
    path = tmp_path / "results.duckdb"
    writer, limits = Writer(DatabaseFile(path)), resource.getrlimit(resource.RLIMIT_FSIZE)
    writer.add("inputs", {"run": 0, "name": "ballast", "parquet": os.urandom(24 * MB)})
    await writer.release()

    async def write():
        for run in range(1, 301):  # small commits, which go through the log
            writer.add("inputs", {"run": run, "name": "rows", "parquet": os.urandom(80_000)})
            await writer.flush()

    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size, limits[1]))
    try:
        writing = asyncio.create_task(write())
        while not (writer.trouble or writing.done()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    await writing
    await writer.release()
    with duckdb.connect(path, read_only=True) as db:
        counts = db.sql("select count(*), count(distinct run) from store.inputs").fetchall()
    assert counts == [(301, 301)]


def row(names, **values):
    return {name: values[name] for name in names if name in values}


class Rows:
    """Adds a trial's rows as a journal does, and notes which trials are then counted."""

    def __init__(self, path):
        with connect(path) as db:
            tables = ("calls", "links", "answers")
            self.names = {table: db.sql(f"from store.{table}").columns for table in tables}
        self.writer, self.counted, self.faults = Writer(DatabaseFile(path)), set(), []
        self.writer.on_bad_row = lambda *fault: self.faults.append(fault)

    def add(self, table, run, trial, **values):
        usual = {"key": f"{run}-{trial}", "run": run, "model": "m", "trial": trial, "try": 1}
        usual |= dict.fromkeys(("arm", "unit", "step", "prompt", "question", "status"), "x")
        usual |= dict.fromkeys(("sent_at", "condition", "repeat", "cost"), 1)
        self.writer.add(table, row(self.names[table], **usual | values))

    def finish(self, run, trial, **values):
        self.add("links", run, trial)
        self.add("answers", run, trial)
        self.add("answers", run, trial, **values)
        self.writer.then(lambda: self.counted.add((run, trial)))

    async def query(self, text):
        return await self.writer.read(lambda db: db.execute(text).fetchall())

    async def trials(self, table):
        return set(await self.query(f"select run, trial from store.{table}"))


@pytest.mark.parametrize(
    "bad", [{"answer": "\udc00"}, {"repeat": 2**70}, {"value": "x"}, {"status": None}]
)
async def test_a_bad_answer_costs_its_own_trial_and_no_reply(tmp_path, bad):
    rows, every = Rows(tmp_path / "results.duckdb"), set(product((1, 2), range(20)))
    for trial in sorted(every):
        rows.add("calls", *trial)
        rows.finish(*trial, **bad if trial == (2, 7) else {})
    assert await rows.trials("calls") == every
    assert await rows.trials("answers") == await rows.trials("links") == every - {(2, 7)}
    assert rows.counted == every - {(2, 7)}
    assert [fault[:2] for fault in rows.faults] == [(2, "m")]


async def test_a_bad_reply_leaves_its_cost_and_no_trial_that_rests_on_it(tmp_path):
    rows = Rows(tmp_path / "results.duckdb")
    rows.add("calls", 1, 0, text="\udc00")
    rows.add("calls", 1, 1)
    await rows.writer.flush()
    rows.finish(1, 0)
    rows.finish(1, 1)
    assert await rows.trials("answers") == rows.counted == {(1, 1)}
    assert await rows.query("select trial, cost from store.calls where error not null") == [(0, 1)]
    rows.add("calls", 1, 0, text="asked again")
    rows.finish(1, 0)
    assert await rows.trials("links") == rows.counted == {(1, 0), (1, 1)}


async def test_calls_in_the_reserve_are_stored_once_and_then_erased(tmp_path):
    path = tmp_path / "results.duckdb"
    first = Rows(path)
    await first.query(
        """insert into store.runs by name select 1 as run, '' as study, '' as task, '' as identity,
        0 as epoch, '' as status, now() as created_at, 0 as cap_raises, 0 as shortcut_threshold,
        '' as prepared"""
    )
    first.add("calls", 1, 0)
    await first.writer.release()
    for run, trial in ((1, 0), (1, 1), (2, 0)):  # committed already, new, and of no run here
        first.add("calls", run, trial, probabilities=(0.5, 0.25))
        assert await first.writer.keep_calls()
    second = Rows(path)
    await second.writer.restore()
    stored = await second.query("select trial, probabilities from store.calls order by all")
    assert stored == [(0, None), (1, [0.5, 0.25])]
    assert not any(second.writer.reserve.path.read_bytes())


async def test_a_wipe_that_lacks_room_borrows_the_reserve(tmp_path, monkeypatch):
    writer, wipe = Writer(DatabaseFile(tmp_path / "results.duckdb")), database_file.wipe
    await writer.read(lambda db: None)
    await writer.release()

    def cramped(path):
        if writer.reserve.path.stat().st_size > reserve.FOR_REPLIES:
            raise OSError("No space left on device")
        assert not writer.able.is_set()
        wipe(path)

    monkeypatch.setattr(database_file, "wipe", cramped)
    mark = await writer.write(mark_for_wiping)
    await writer.release()
    assert (mark.exists(), writer.able.is_set()) == (False, True)
    assert writer.reserve.path.stat().st_blocks * 512 > reserve.FOR_WORK
