"""Hosted models through `doxa run`."""

import os
import signal
import time

import pytest

from tests.hosted import faults
from tests.hosted.formats import Says
from tests.hosted.harness import KEY, PRICE
from tests.hosted.server import Server
from tests.hosted.study import files_holding, tally, write_study


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def kill_daemon(doxa):
    os.kill(doxa.daemon_pid(), signal.SIGKILL)


def test_faults_lose_no_trial_and_leak_no_key(doxa):
    doxa.env["STUDY_KEY"] = KEY
    with Server(fault=faults.in_turn("bad_key"), key=KEY) as server:
        study = write_study(
            doxa, server.url, 200, api="anthropic", key_env="STUDY_KEY", timeout=0.7
        )
        paused = doxa("run", study, "--yes", code=1)
        assert "Incorrect API key" in " ".join((paused.stdout + paused.stderr).split())
        assert len(server.log) == 1
        server.fault = faults.mixed(0.2)
        done = doxa("run", study, "--yes")
    assert tally(doxa) == (200, 200, 200)
    assert doxa.value("select count(*) from calls") == len(server.log)
    assert "[key]" in repr(doxa.sql("select error from calls"))
    doxa("stop")
    assert KEY not in paused.stdout + paused.stderr + done.stdout + done.stderr
    assert not files_holding(KEY, doxa.folder)


@pytest.mark.parametrize("keys", [{"key_env": KEY}, {"base_url": f"http://127.0.0.1/?key={KEY}"}])
def test_a_key_written_into_the_study_is_refused_and_not_repeated(doxa, keys):
    refused = doxa("plan", write_study(doxa, "http://127.0.0.1/v1", 3, **keys), code=2)
    assert "key_env" in refused.stderr
    assert KEY not in refused.stdout + refused.stderr


def test_the_budget_holds_through_a_kill_and_can_be_raised(doxa):
    with Server(answer=lambda asked: Says(output_tokens=500)) as server:
        server.fault = lambda asked: "hang" if len(server.log) > 30 else None
        paid = {"price": PRICE, "max_tokens": 500, "concurrency": 20, "reasoning": "none"}
        doxa("run", write_study(doxa, server.url, 150, top={"budget": 0.2}, **paid), "--detach")
        wait_for(lambda: len(server.log) == 50)
        kill_daemon(doxa)
        server.fault = lambda asked: None
        paused = doxa("run", "study.toml", code=1)
        assert "budget of $0.2" in " ".join((paused.stdout + paused.stderr).split())
        assert 0.18 < server.bill(1, 4) <= 0.2
        doxa("run", write_study(doxa, server.url, 150, top={"budget": 1}, **paid))
    assert tally(doxa) == (150, 150, 150)


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_batch_survives_a_kill_and_goes_round_by_round(doxa, server, api):
    asked_before = set()

    def off_target_at_first(asked):
        again = asked.prompt in asked_before
        asked_before.add(asked.prompt)
        return "A" if again else "Who knows."

    server.answer, server.batches.held = off_target_at_first, True
    study = write_study(doxa, server.url, 30, design={"reask": 1}, api=api, batch=True, price=PRICE)
    doxa("run", study, "--detach")
    wait_for(lambda: server.batches.jobs)
    kill_daemon(doxa)
    server.batches.held = False
    doxa("run", study)
    assert [len(job.lines) for job in server.batches.jobs.values()] == [30, 30]
    assert tally(doxa) == (30, 30, 30)
    assert doxa.value("select sum(cost) from progress") == pytest.approx(server.bill(1, 4))


@pytest.mark.parametrize("still_on", [True, False])
def test_cancelling_a_paused_run_cancels_its_batch(doxa, server, still_on):
    doxa.env["STUDY_KEY"] = server.key = KEY
    server.batches.held = True
    doxa(
        "run",
        write_study(doxa, server.url, 5, batch=True, key_env="STUDY_KEY"),
        "--detach",
        "--yes",
    )
    wait_for(lambda: server.batches.jobs)
    if not still_on:
        doxa("run", write_study(doxa, server.url, 5, key_env="STUDY_KEY"), "--detach", "--yes")
    doxa("pause")
    doxa("stop")
    doxa("cancel")
    wait_for(lambda: server.batches.jobs["batch_0"].status == "cancelled")
    assert all(asked.batched for asked in server.log)


def test_retry_redoes_failed_and_truncated_trials(doxa, server):
    server.fault = lambda asked: "too_long" if "10003" in asked.prompt.replace(",", "") else None
    server.answer = lambda asked: Says("", finish="length") if asked.cap < 100 else "A"
    doxa("run", write_study(doxa, server.url, 8, max_tokens=50), "--yes", code=1)
    statuses = doxa.sql("select status, count(*) as n from answers group by 1 order by 1")
    assert statuses == [{"status": "failed", "n": 1}, {"status": "truncated", "n": 7}]
    server.fault = lambda asked: None
    doxa("retry")
    assert tally(doxa) == (8, 8, 8)
