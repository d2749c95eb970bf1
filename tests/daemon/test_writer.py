"""A disk that has room for the log, and none for the checkpoint that follows a commit."""

import asyncio
import os
import resource

import duckdb

from doxa.daemon.holder import Holder
from doxa.daemon.writer import Writer

MB = 2**20


async def test_a_failed_checkpoint_stores_no_row_twice(tmp_path):
    path = tmp_path / "results.duckdb"
    writer, limits = Writer(Holder(path)), resource.getrlimit(resource.RLIMIT_FSIZE)
    writer.add("inputs", (0, "ballast", os.urandom(24 * MB)))
    await writer.release()

    async def write():
        for run in range(1, 301):  # small commits, which go through the log
            writer.add("inputs", (run, "rows", os.urandom(80_000)))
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
