"""What goes wrong around the daemon."""

import os
import resource
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import psutil
import pytest

from benchmarks.kills import kill_repeatedly
from doxa.client import messages as wire
from doxa.client.connection import Client
from doxa.errors import DoxaError
from tests.harness import Doxa
from tests.surveys import hosted, write_study

ENDLESS = "select count(*) from range(1000000000000) where hash(range) = 1"


def test_kills_at_random_moments_lose_nothing(tmp_path):
    assert kill_repeatedly(tmp_path, kills=5, seed=1).kills == 5


def test_of_two_daemons_one_serves_and_a_stale_socket_is_replaced(doxa):
    doxa.home.make()
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(doxa.home.socket))
    daemons = [doxa.spawn("daemon") for _ in range(2)]
    lines = sorted(daemon.stderr.readline() for daemon in daemons)
    assert "Listening" in lines[0]
    assert "already running" in lines[1]
    doxa("stop")
    assert sorted(daemon.communicate() and daemon.returncode for daemon in daemons) == [0, 3]


def test_only_the_owner_reaches_a_home_however_long_its_path(tmp_path, server):
    (folder := tmp_path / ("long" * 30)).mkdir()
    (folder / "home").mkdir(mode=0o755)
    with Doxa(folder) as doxa:
        doxa("run", write_study(folder, hosted(server)))
        reached = [doxa.home.folder, doxa.home.socket, *doxa.home.folder.iterdir()]
        assert [path for path in reached if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_a_notebook_that_holds_the_database_is_named_and_waited_for(doxa, server):
    doxa("run", write_study(doxa.folder, hosted(server)))
    with duckdb.connect(doxa.home.database, read_only=True):
        client = doxa.spawn("run", "study.toml", "--fresh")
        assert f"PID {os.getpid()}" in next(line for line in client.stderr if "waiting" in line)
        assert "complete" in doxa("sql", "from runs").stdout
    assert "Run 2 of study is complete" in client.communicate()[0]


@pytest.mark.skipif(sys.platform != "linux", reason="changes another process's limits")
def test_a_full_disk_holds_the_run_until_there_is_room(doxa, server):
    server.latency = 0.02
    doxa("run", write_study(doxa.folder, hosted(server, concurrency=8), rows=1500), "--detach")
    doxa.wait(lambda status: status.models[0].done)
    pid, unlimited = doxa.daemon_pid(), resource.RLIM_INFINITY
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (2000, unlimited))
    doxa.wait(lambda status: "waiting to write" in (status.models[0].waiting or ""))
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert doxa.wait().status == "complete"
    assert doxa.value("select count(*) from answers") == len(server.log) == 1500


def test_a_runaway_query_stops_no_run_and_can_be_cancelled(doxa, server):
    doxa("run", write_study(doxa.folder, hosted(server)))
    asker = Client(doxa.home)
    with ThreadPoolExecutor() as threads:
        query = threads.submit(asker.sql, ENDLESS)
        doxa("run", "study.toml", "--fresh")
        assert not query.done()
        asker.interrupt()
        assert isinstance(query.exception(), DoxaError)
    doxa("run", "study.toml", "--fresh")
    duckdb.connect(doxa.home.database, read_only=True).close()  # the query no longer holds it


def test_ctrl_c_ends_a_query_that_no_daemon_serves(doxa):
    client = doxa.spawn("sql", ENDLESS)
    try:
        while psutil.Process(client.pid).cpu_times().user < 2:  # well into the query
            assert client.poll() is None
        client.send_signal(signal.SIGINT)
        assert "Traceback" not in client.communicate(timeout=60)[1]
    finally:
        client.kill()


def test_sql_cannot_change_results(doxa, server):
    doxa("run", write_study(doxa.folder, hosted(server)))
    for query in (
        "delete from store.answers",
        "commit; delete from store.answers",
        "copy runs to 'x'",
    ):
        assert "only reads" in doxa("sql", query, code=2).stderr
    assert doxa.value("select count(*) from answers") == 40


def test_a_client_of_another_version_or_a_huge_message_gets_one_line(doxa, monkeypatch):
    daemon = doxa.spawn("daemon")
    daemon.stderr.readline()
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(doxa.home.socket))
        connection.sendall(wire.HEADER.pack(10**12, 0))
        assert b"at most 50 MB" in connection.recv(1000)
    monkeypatch.setattr("doxa.client.connection.__version__", "99.0")
    with pytest.raises(DoxaError, match="Run `doxa stop`"):
        doxa.client.statuses()
    assert doxa.client.stop()
    daemon.communicate()


def test_a_newer_database_is_refused_untouched(doxa, server):
    doxa("run", write_study(doxa.folder, hosted(server)))
    doxa("stop")
    with duckdb.connect(doxa.home.database) as db:
        db.execute("insert into ledger.migrations values ('999_future.sql')")
    before = doxa.home.database.read_bytes()
    assert "newer version of Doxa" in doxa("run", "study.toml", code=1).stderr
    assert doxa.home.database.read_bytes() == before


def test_a_daemon_started_on_demand_exits_when_idle(doxa):
    quick = "from doxa.daemon import main; main.IDLE_SECONDS = 0; main.main(on_demand=True)"
    subprocess.run([sys.executable, "-P", "-c", quick], check=True, timeout=60)
    assert not doxa.home.socket.exists()
