"""Ordinary edits and reruns never pay twice, nor pass what was agreed."""

import re

import pytest

from doxa.daemon.runs import served
from doxa.errors import InputError
from tests.daemon.researcher import Researcher
from tests.hosted.formats import Says
from tests.hosted.server import Server
from tests.surveys import hosted, table, write_study


def refuse(warning):
    raise InputError(warning)


def served_models(doxa, run):
    return doxa.value(
        f"""select list_sort(list(distinct served_model)) from store.links
        join store.calls using (key) where links.run = {run} and error is null"""
    )


def test_the_budget_caps_a_study_over_its_edits_and_only_fresh_renews_it(doxa, server):
    me = Researcher(doxa, server, people=80, budget=2)
    assert me.run() > 10
    for edit in ({"groups": ["party"]}, {"question": "For whom?"}, {"file": "renamed.toml"}):
        me.run(**edit)
        assert "budget of $2 is used up" in me.status.reason
    assert "of its budget of $2.00" in me.told[-1]
    for status in doxa.client.statuses():
        doxa.client.delete(status.run)
    me.run()
    assert 1.3 < me.bill <= 2
    first = me.run(fresh=True)
    assert 2.6 < me.bill <= 4
    fresh_run = me.status.run
    assert me.run(fresh=True, budget=10) == 80 - first
    assert "unfinished fresh run goes on" in me.told[0]
    assert (me.status.run, me.status.status) == (fresh_run, "complete")
    assert me.run(fresh=True) == 80


def test_a_new_run_pauses_the_one_it_replaces(doxa, server):
    server.latency = 0.05
    me = Researcher(doxa, server, people=900, settings=[("concurrency", 2)], question="Woh?")
    me.start()
    doxa.wait(lambda status: status.models[0].done)
    me.edit(question="Who?", sample=5)
    assert "Run 1 is paused, since run 2 replaces it." in doxa("run", me.path).stderr
    old = doxa.wait(run=1)
    assert (old.status, old.reason) == ("paused", "run 2 replaced it")
    assert old.models[0].done == sum("Woh?" in asked.prompt for asked in server.log) < 900


def test_studies_that_only_share_a_file_name_stay_apart(doxa, server):
    for name in ("a", "b"):
        (folder := doxa.folder / name).mkdir()
        price = {"input": 1000, "output": 0}
        models = hosted(server, name, price=price, reasoning="none")
        doxa("run", write_study(folder, models, rows=10, top="budget = 0.9\n"))
    assert server.bill(1000, 0) > 0.9


def test_edits_that_leave_a_request_the_same_send_nothing(doxa, server):
    me = Researcher(doxa, server, people=60, sample=30)
    assert me.run() == 30
    assert me.told == ["30 of 30 requests are new, at an estimated $2.04 to $9.36."]
    answers = "select truth, answer, count(*) from answers where run = {} group by all order by all"
    for edit in (
        {"ending": "/"},
        {"variable": "choice"},
        {"id": False},
        {"settings": [("reasoning", "none"), ("max_tokens", 40)], "ending": "/chat/completions"},
    ):
        assert me.run(**edit) == 0, edit
        assert me.told == ["0 of 30 requests are new. The others have stored replies."]
        assert doxa.sql(answers.format(me.status.run)) == doxa.sql(answers.format(1))
    me.edit(sample=40)
    assert re.search(r"\n *m +40 +10 ", doxa("plan", me.path).stdout)
    checks = sum(asked.prompt == served.PROMPT for asked in server.log)
    assert me.run() == 10
    assert sum(asked.prompt == served.PROMPT for asked in server.log) == checks == 4


def test_renaming_a_step_of_a_chain_sends_nothing(doxa, server):
    for step in ("muse", "ponder"):
        steps = table(f"steps.{step}", prompt="Think of {{ age }}.")
        done = doxa("run", write_study(doxa.folder, hosted(server) + steps, rows=6, chain=[step]))
    assert "0 of 12 requests are new" in done.stderr
    assert len(server.log) == 12 + 1


def test_a_cap_asks_again_only_for_replies_that_it_changes(doxa, server):
    def answer(asked):
        needs = 150 if re.search(r"am \d*0 ", asked.prompt) else 1
        return Says("", finish="length") if asked.cap < needs else Says(output_tokens=needs)

    def cap(tokens):
        return [("reasoning", "none"), ("max_tokens", tokens)]

    server.answer, me = answer, Researcher(doxa, server, price={"input": 1, "output": 1})
    assert me.run(settings=cap(50)) == 30
    assert me.run(settings=cap(60)) == 3
    assert doxa.client.retry(2) == 3
    doxa.wait()
    assert me.run(groups=["party"]) == 0
    assert me.run(settings=cap(400)) == 0
    assert doxa.value("select count(*) from answers where run = 4 and status = 'ok'") == 30
    assert me.run(settings=cap(30)) == 3  # Even four times this cap would have cut them.


def test_a_renamed_or_copied_study_keeps_its_fresh_replies(doxa, server):
    me = Researcher(doxa, server, people=8)
    me.run()
    server.answer = lambda _: "Nash"
    me.run(fresh=True)
    assert me.run(file="renamed.toml") == 0
    doxa("run", doxa.write(me.path.read_text(), "copy.toml"))
    assert doxa.value("select count(*) from answers where run > 2 and answer = 'Nash'") == 16


def test_no_reply_is_reused_from_a_model_that_the_address_no_longer_serves(doxa):
    with Server(serves="old") as server:
        me = Researcher(doxa, server, people=24, sample=20, name="first")
        me.run()
        server.serves = "new"
        assert me.run(name="second", sample=24) == 24
        assert me.run(groups=["party"]) == 0
        server.serves = "newest"
        assert me.run(name="third", sample=5) == 5
        server.serves = "old"
        assert me.run(name="fourth", sample=20) == 0
    # With the server gone, the study can still be analysed anew.
    assert me.run(groups=[]) == 0
    assert me.status.status == "complete"
    assert [served_models(doxa, run) for run in range(1, 7)] == [
        ["old"], ["new"], ["new"], ["newest"], ["old"], ["old"],
    ]  # fmt: skip


def test_reasoning_that_is_asked_for_counts_in_full_before_a_run_starts(doxa, server):
    price = {"input": 1, "output": 10}
    me = Researcher(doxa, server, people=600, price=price, settings=[("reasoning", "high")])
    planned = " ".join(doxa("plan", me.path).stdout.split())
    assert "$0.06 to $98.73" in planned
    assert "each fills its cap of 16,449 tokens" in planned
    with pytest.raises(InputError, match=r"may cost about \$0.06 to \$98.73"):
        me.start(confirm=refuse)
    assert not server.log


def test_a_run_pauses_as_soon_as_it_heads_past_the_threshold_unasked(doxa, server):
    server.answer, server.latency = lambda _: Says(output_tokens=2000), 0.01
    me = Researcher(doxa, server, people=600, price={"input": 1, "output": 10}, settings=[])
    assert me.run(confirm=refuse) < 15
    assert "heading for about $12.03 in all" in me.status.reason
    for command in (("run", me.path), ("resume",)):
        assert "the rest will cost about $11." in doxa(*command, code=2, input="").stderr
    assert me.bill < 0.3
    doxa("resume", "--yes")
    assert len(server.log) == 600


@pytest.mark.parametrize("batch", [False, True])
def test_a_run_pauses_as_soon_as_it_heads_past_twice_what_was_shown(doxa, server, batch):
    def reason_beyond_the_cap(asked):
        asked.cap = None
        return Says(output_tokens=20_000)

    server.answer, server.latency = reason_beyond_the_cap, 0.01
    price = {"input": 1, "output": 10}
    me = Researcher(doxa, server, people=600, price=price, settings=[("batch", batch)])
    assert me.run() < 15
    assert f"heading for about ${60 if batch else 120}." in me.status.reason
    assert not server.batches.jobs
