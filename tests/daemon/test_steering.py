"""Pausing, stopping and sharing."""

import os
import signal

import pytest

from doxa.daemon.runs import served
from doxa.errors import InputError
from tests.hosted import faults
from tests.surveys import hosted, write_study


def start(doxa, server, name="study", rows=5000, **keys):
    server.latency = 0.05
    study = write_study(doxa.folder, hosted(server, concurrency=4, **keys), rows=rows, name=name)
    doxa("run", study, "--detach")
    return doxa.wait(lambda status: status.models[0].done)


def test_ctrl_c_pauses_the_run_and_loses_no_reply(doxa, server):
    start(doxa, server)
    client = doxa.spawn("run", "study.toml")
    assert "requests are new" in client.stderr.readline()
    assert client.stderr.readline().startswith("m: ")  # its first line of progress
    client.send_signal(signal.SIGINT)
    assert "Run 1 is paused" in client.communicate()[1]
    assert client.returncode == 1
    assert doxa.wait().models[0].done == len(server.log)
    assert doxa.value("select bool_and(provisional) from metrics")


def test_after_sigterm_running_runs_go_on_and_paused_ones_stay(doxa, server):
    start(doxa, server, "paused")
    doxa("pause", "paused")
    paused = doxa.wait().models[0].done
    start(doxa, server, "running", rows=300, temperature=1)
    os.kill(doxa.daemon_pid(), signal.SIGTERM)
    doxa("stop")
    assert doxa.value("select count(*) from calls where error is null") == len(server.log)
    assert "no daemon is running" in doxa("status").stdout
    server.latency = 0
    doxa.client.set_budget(1, None)  # any steering starts a daemon
    assert doxa.wait(run="running").status == "complete"
    assert doxa.client.status("paused").status == "paused"
    assert len(server.log) == paused + 300


def test_a_small_study_does_not_wait_behind_a_large_one(doxa, server):
    start(doxa, server, "large", rpm=1800)
    doxa("run", write_study(doxa.folder, hosted(server, rpm=1800), name="small", top="seed = 2\n"))
    assert doxa.client.status("large").models[0].left > 3000


def test_runs_share_requests_in_flight_and_take_over_when_one_is_cancelled(doxa, server):
    start(doxa, server, "first", rows=400)
    second = write_study(doxa.folder, hosted(server), rows=400, name="second")
    doxa("run", second, "--detach")
    doxa("cancel", "first")
    assert doxa.wait(run="second").status == "complete"
    assert sum(asked.prompt != served.PROMPT for asked in server.log) == 400
    assert "it is cancelled" in doxa("resume", "first", code=2).stderr
    assert "not yet asked" in doxa("retry", "first", code=2).stderr


def test_one_model_pauses_while_another_goes_on_and_then_resumes(doxa, server):
    server.fault = lambda asked: "bad_key" if asked.body["model"] == "bad" else None
    server.latency = 0.05
    models = hosted(server, "bad") + hosted(server, "good", concurrency=1)
    doxa("run", write_study(doxa.folder, models, rows=1000), "--detach")
    status = doxa.wait(lambda status: status.models[0].halted and status.models[1].done)
    assert status.status == "running"
    server.fault = faults.in_turn()
    doxa.client.resume(1)
    doxa.wait(lambda status: not status.models[0].left)
    with pytest.raises(InputError, match="rpm"):
        doxa.client.set_limits(1, "good", rpm=-1)
    doxa.client.set_limits(1, "good", concurrency=200)
    assert doxa.wait().status == "complete"
    assert len(server.answered) == 2000


def test_a_costly_study_with_no_budget_asks_first(doxa, server):
    write_study(doxa.folder, hosted(server, price={"input": 5000, "output": 5000}))
    assert "may cost about $" in doxa("run", "study.toml", code=2, input="").stderr
    assert not server.log
    doxa("run", "study.toml", "--yes")
    doxa("run", "study.toml", input="")  # nothing is left to pay for
