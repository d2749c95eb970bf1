"""Watching and steering a run while it goes on."""

import asyncio
import os
import signal

import duckdb

from doxa.client.connection import Client
from tests.hosted.study import write_study
from tests.tui.user import SMALL, finish, monitor, start

PRICE = {"input": 100.0, "output": 100.0}


def state(doxa):
    return doxa.client.status(None).status


async def test_keys_steer_a_run(doxa, server, monkeypatch):
    monkeypatch.chdir(doxa.folder)
    start(doxa, write_study(doxa, server.url, 5000, top={"budget": 90}, rpm=600, price=PRICE))
    async with monitor(doxa, size=SMALL) as user:
        await user.finds(r"hosted ━+ \d+/5,000 [\d.]+/s \d+ min left \$0\.\d+")
        await user.finds(r"\d+% of 600 requests a minute")
        await user.sees("of $90.00", "Trials a second")
        await user.finds(r"peak [\d.]+/s")

        await user.press("l")
        await user.sees("Limits of hosted", "Requests a minute 600", "Requests at once 64")
        await user.paste("1,5")
        await user.press("enter")
        await user.sees("Requests a minute: give a number above 0")
        await user.paste("1,200")
        await user.press("down")
        await user.paste("90000")
        await user.press("enter")
        await user.sees("of 1,200 requests a minute", "of 90,000 tokens a minute")

        await user.press("p")
        await user.sees("you paused it", "r Resume")
        assert state(doxa) == "paused" and "p Pause" not in user.screen
        await user.press("r")
        await user.sees("p Pause")
        assert state(doxa) == "running"

        await user.press("b")
        await user.sees("Budget of run 1")
        await user.paste("$0.01")
        await user.press("enter")
        await user.sees("of $0.01")
        await user.finds("▲ Run 1 of voters is paused .*")
        await user.press("b")
        await user.sees("Budget of run 1")
        await user.paste("")
        await user.press("enter")
        await user.until(lambda: doxa.client.status(1).budget is None)

        await user.press("x")
        await user.sees("Cancel run 1 of voters?")
        await user.press("enter")  # on the safe button
        await user.sees_no("Cancel run 1")
        assert state(doxa) == "paused"
        await user.press("x")
        await user.sees("Cancel run 1 of voters?")
        await user.press("y")
        await user.until(lambda: state(doxa) == "cancelled")

        await user.press("w")
        await user.sees("The report is")
        assert "<html" in (doxa.folder / "voters-run-1.html").read_text()


async def test_a_stalled_run_says_why_and_failed_trials_can_be_retried(doxa, server, monkeypatch):
    server.fault = lambda asked: (
        "too_long" if "I earn 10003" in asked.prompt.replace(",", "") else None
    )
    finish(doxa, write_study(doxa, server.url, 40))
    async with monitor(doxa) as user:
        await user.sees("incomplete", "39/40 1 failed", "1 × hosted: HTTP 400")
        server.fault = lambda asked: None
        await user.press("t")
        await user.sees("Asking 1 trial again.", "40/40", " complete")
        await user.press("t")
        await user.sees("Run 1 has nothing to retry.")

        server.fault = lambda asked: "503" if len(server.log) > 60 else None
        await asyncio.to_thread(start, doxa, write_study(doxa, server.url, 900))
        await user.sees("running ▲")
        assert "#1 voters" in user.screen  # keys go on meaning the run that was chosen
        await user.press("up")
        await user.finds(r"▲ hosted: HTTP 503.*next try in \d+ s")
        monkeypatch.setattr("doxa.tui.runs.throughput.STANDSTILL", 0.5)
        server.fault, server.late = lambda asked: "late", 2.5
        await user.sees("▲ hosted: it is waiting for replies")
        server.fault = lambda asked: None


async def test_monitors_follow_a_run_through_a_restart_and_leave_it_alone(doxa, server):
    start(doxa, write_study(doxa, server.url, 5000, rpm=1200))
    async with monitor(doxa, size=SMALL) as user:
        async with monitor(doxa, size=SMALL) as other:
            await other.press("3")
            await other.sees(" ok ")
            first = other.lines[4]
            await other.until(lambda: other.lines[4] != first)
            await other.press("down")
            await other.sees("held")
            held, done = other.lines[3:-2], doxa.client.status(1).models[0].done
            await other.until(lambda: other.app.status.models[0].done > done + 30)
            assert other.lines[3:-2] == held
            await other.press("q")
        assert state(doxa) == "running"

        await user.press("2")
        await user.sees("Shares of the answers")
        await user.finds(r"provisional, from \d+ of 5,000 units, as of \d+ s ago")
        await user.press("1")
        os.kill(doxa.daemon_pid(), signal.SIGKILL)
        await user.sees("○ no daemon", "no daemon is running", "r Resume")
        await user.press("r")
        await user.sees("● live", "of 1,200 requests a minute")
        await asyncio.to_thread(doxa.client.stop)
        await user.sees("○ no daemon")
        doxa.client.start()
        await user.sees("● live", "of 1,200 requests a minute")


async def test_with_no_daemon_it_browses_and_then_leaves_the_file_alone(doxa, server, monkeypatch):
    async with monitor(doxa, size=SMALL) as user:
        for page in "123":
            await user.press(page, "enter", "p", "c", "v", "v", "f")
            await user.sees("There are no runs yet.")
        assert not doxa.home.folder.exists()
        await asyncio.to_thread(finish, doxa, write_study(doxa, server.url, 40))
        await user.sees("#1 voters complete ● live", " ok ")
        await asyncio.to_thread(doxa.client.stop)
        await user.sees("○ no daemon")
        await user.press("2")
        await user.sees("Shares of the answers")
        await user.press("end")
        await user.sees("vote (n = 40)")
        await user.until(lambda: not user.app.workers)

        reads = []
        monkeypatch.setattr(Client, "_read", lambda *_: reads.append(1))
        updates, record = [], user.app._runs.list_runs
        monkeypatch.setattr(user.app._runs, "list_runs", lambda *a: updates.append(record(*a)))
        await user.until(lambda: len(updates) > 2)
        duckdb.connect(doxa.home.database).close()
        assert not reads and not doxa.home.socket.exists()
