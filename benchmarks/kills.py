"""Kill the daemon at random moments, and check after each that nothing committed was lost."""

import argparse
import random
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import duckdb

from doxa.client.terms import Ancestry, CostTerms
from doxa.planning.preparation import prepare
from doxa.studies.config.study_file import load_study
from tests.harness import Doxa
from tests.hosted.server import Subprocess
from tests.surveys import hosted, write_study

ROWS = 1500
MOMENTS = ("start-up", "dispatch", "dispatch", "checkpoint")


class Tally(NamedTuple):
    kills: int
    moments: Counter
    trials: int
    sent: int


def kill_repeatedly(folder, kills, seed):
    """Raises AssertionError at the first loss."""
    lots, moments, known = random.Random(seed), Counter(), set()
    with Subprocess(latency=0.02) as server, Doxa(folder) as doxa:
        study = write_study(folder, hosted(server, concurrency=32), rows=ROWS)
        bundle = prepare(load_study(study), study)
        for count in range(kills):
            moment = lots.choice(MOMENTS) if count else "start-up"
            reported = _live_until(doxa, bundle, moment, lots)
            moments[moment] += 1
            known = _check(doxa, known, reported)
        doxa("run", study)
        for status in doxa.client.statuses():
            assert doxa.wait(run=status.run).status == "complete"
        _check(doxa, known, {})
        trials = doxa.value("select count(*) from answers")
        assert trials == ROWS * doxa.value("select count(*) from runs")
        return Tally(kills, moments, trials, len(server.log()))


def _live_until(doxa, bundle, moment, lots):
    """Returns the trials that the daemon had reported done, by run."""
    daemon, reported = doxa.spawn("daemon"), {}
    try:
        if moment == "start-up":
            time.sleep(lots.uniform(0.1, 1.2))
            return reported
        daemon.stderr.readline()
        running = [status.run for status in doxa.client.statuses() if status.status == "running"]
        ancestry = Ancestry(epoch=running[0] if running else None)  # Each run is a fresh one.
        doxa.client.submit(bundle.packed(), ancestry, CostTerms())
        time.sleep(lots.uniform(0, 1))
        reported = {status.run: status.models[0].done for status in doxa.client.statuses()}
        if moment == "checkpoint":
            _await_checkpoint(doxa, daemon)
            time.sleep(lots.uniform(0, 0.005))
        return reported
    finally:
        daemon.kill()
        daemon.communicate()


def _await_checkpoint(doxa, daemon):
    """A stop closes the file, and only a checkpoint writes to the file itself."""
    before = doxa.home.database.stat().st_mtime_ns
    daemon.terminate()
    while daemon.poll() is None and doxa.home.database.stat().st_mtime_ns == before:
        time.sleep(0.0005)


def _check(doxa, known, reported):
    if not doxa.home.database.exists():
        assert not known
        return known
    with duckdb.connect(doxa.home.database, read_only=True) as db:
        keys = [
            key for (key,) in db.sql("select key from store.calls where error is null").fetchall()
        ]
        counts = db.sql(
            "select run, count(*), count(distinct trial) from answers group by 1"
        ).fetchall()
    assert known <= set(keys), "a committed reply was lost"
    assert len(keys) == len(set(keys)), "a request has two replies"
    assert all(answers == trials for _, answers, trials in counts), "a trial has two answers"
    stored = {run: trials for run, _, trials in counts}
    assert all(stored.get(run, 0) >= done for run, done in reported.items()), (
        "a done trial was lost"
    )
    return set(keys)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    with tempfile.TemporaryDirectory() as folder:
        tally = kill_repeatedly(Path(folder), **vars(parser.parse_args()))
    print(f"{tally.kills} kills ({dict(tally.moments)}): the file opened each time, nothing lost")
    print(f"{tally.trials:,} trials, one answer each, from {tally.sent:,} requests")


if __name__ == "__main__":
    main()
