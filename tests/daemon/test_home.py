"""A home that is deleted, moved, damaged or out of room while replies are being paid for."""

import os
import resource
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import duckdb
import psutil
import pytest

from doxa.client.home import Home
from tests.harness import Doxa
from tests.hosted.study import write_study

VOTERS, AT_ONCE = 3000, 8
REPLIES = "select count(*) from calls where error is null"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="changes another process's limits")


def start(doxa, server, **model):
    """Returns the daemon's process, once its run is well under way."""
    server.latency = 0.1
    study = write_study(
        doxa, server.url, VOTERS, design={"answer": "text"}, concurrency=AT_ONCE, **model
    )
    doxa("run", study, "--detach")
    doxa.wait(lambda status: status.models[0].done > 20)
    return psutil.Process(doxa.daemon_pid())


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_for_exit(daemon):
    with suppress(psutil.NoSuchProcess):  # Nothing may be there to reap it.
        until(lambda: daemon.status() == psutil.STATUS_ZOMBIE and daemon.num_threads() <= 1)


def held_up(doxa, server):
    """Waits until the writer is stuck, and checks that sending has ended."""
    doxa.wait(lambda status: "waiting to write" in (status.models[0].waiting or ""))
    sent = len(server.log)
    time.sleep(1.5)
    assert len(server.log) <= sent + AT_ONCE + 1


@pytest.mark.parametrize("what", ["home", "database"])
def test_deleting_its_files_stops_the_daemon_and_spares_the_next(doxa, server, what):
    daemon = start(doxa, server)
    if what == "home":  # A commit can make a file meanwhile, and then the folder stays.
        shutil.rmtree(doxa.home.folder, ignore_errors=True)
    else:
        doxa.home.database.unlink()
    doxa("run", write_study(doxa, server.url, 5, design={"answer": "text"}, model="next"))
    wait_for_exit(daemon)
    assert len(server.log) < VOTERS / 4
    assert doxa.value("select count(*) from calls") == 5


def test_a_moved_home_takes_every_reply_along_and_a_deleted_socket_hides_nothing(doxa, server):
    daemon, old = start(doxa, server), doxa.home.folder
    old.rename(old.with_name("moved"))
    wait_for_exit(daemon)
    assert not old.exists()
    doxa.home = doxa.client.home = Home(old.with_name("moved"))
    doxa("resume", "--detach")
    doxa.home.socket.unlink()
    assert doxa.client.stop()
    until(lambda: not doxa.home.has_daemon())
    assert doxa.value(REPLIES) == len(server.log) == len({asked.prompt for asked in server.log})


def test_a_run_has_only_the_keys_handed_over_for_it_and_outlives_a_torn_log(doxa, server):
    doxa.env = {"MY_KEY": "sk-of-the-first-shell"}
    daemon = start(doxa, server, key_env="MY_KEY")
    doxa.env = {}
    other = (doxa.folder / "study.toml").read_text().replace('"m"', '"other"')
    other = other.replace('"voters"', '"other"').replace('"age", "income"', '"age"')
    assert "No key: set MY_KEY" in doxa("run", doxa.write(other, "other.toml"), code=1).stdout
    assert all(asked.body["model"] == "m" for asked in server.log)

    daemon.kill()
    wait_for_exit(daemon)
    log = Path(f"{doxa.home.database}.wal")
    log.write_bytes(log.read_bytes()[:-512] + bytes(512))
    assert "recovered up to the damage" in doxa("status").stderr
    server.latency, doxa.env = 0, {"MY_KEY": "sk-of-the-second-shell"}
    doxa("resume", 1)
    assert doxa.value("select count(*) from answers where run = 1") == VOTERS


def test_the_run_that_owns_a_bad_row_says_so_and_keeps_true_counts(doxa, server):
    write_study(doxa, server.url, 30, design={"answer": "text"})
    doxa("run", "study.toml")
    doxa("stop")
    with duckdb.connect(doxa.home.database) as db:
        db.execute("delete from store.links")
        db.execute(
            "create unique index once on store.links ((if(trial = 7, 0, 1000 * run + trial + 1)))"
        )
        db.execute("insert into store.links values (1, 'hosted', 7, '', 1, '', 'answer')")
    assert "could not be stored" in doxa("run", "study.toml", "--fresh", code=1).stdout
    done = doxa.client.status(2).models[0].done
    assert 0 < done == doxa.value("select count(*) from answers where run = 2") < 30
    assert doxa.value(REPLIES) == len(server.log)


@on_linux
def test_a_stop_that_cannot_save_says_so_and_drops_nothing(doxa, server):
    daemon, unlimited = start(doxa, server), resource.RLIM_INFINITY
    daemon.rlimit(resource.RLIMIT_FSIZE, (1, unlimited))
    held_up(doxa, server)
    assert "in memory" in doxa("stop", code=1).stderr
    daemon.rlimit(resource.RLIMIT_FSIZE, (10_000, unlimited))  # enough for the reserve alone
    wait_for_exit(daemon)
    assert doxa.value(REPLIES) < len(server.log)
    doxa("pause")
    doxa.wait()
    assert doxa.value(REPLIES) == len(server.log) == len({asked.prompt for asked in server.log})


@pytest.fixture
def small_disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=80m", "tmpfs", tmp_path]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(folder):
    with suppress(OSError), (folder / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(os.urandom(2**20))
    assert shutil.disk_usage(folder).free == 0


@pytest.mark.parametrize("ending", ["stop", "kill", "cancel"])
def test_a_full_disk_loses_no_reply_and_delete_makes_room(small_disk, server, ending):
    with Doxa(small_disk) as doxa:
        daemon = start(doxa, server)
        fill(small_disk)
        held_up(doxa, server)
        if ending == "kill":
            daemon.kill()
            wait_for_exit(daemon)
            fill(small_disk)
            with Path(f"{doxa.home.database}.wal").open("r+b") as log:  # torn after its last commit
                log.truncate(log.seek(0, os.SEEK_END) + 512)
            assert "recovered" in doxa("status").stderr
        else:
            doxa(ending)
        fill(small_disk)
        if ending != "cancel":
            doxa("pause")
        doxa("stop")
        assert doxa.value(REPLIES) == len(server.log) < VOTERS
        fill(small_disk)
        doxa("delete", 1, "--yes")
        assert shutil.disk_usage(small_disk).free > 0
        assert doxa.sql("from calls") == []
