import asyncio

import pytest

from doxa.adapters.providers.anthropic import AnthropicBatches
from doxa.adapters.providers.openai import OpenAIBatches
from doxa.daemon.senders import batch_sender, vendor_queue
from doxa.daemon.senders.accounts import Accounts
from doxa.sql import records
from tests.hosted import faults
from tests.hosted.formats import Says
from tests.hosted.harness import KEY, PRICE, Store, calls, lane, lettered, send, until

either_api = pytest.mark.parametrize("api", ["openai", "anthropic"])


@pytest.fixture(autouse=True)
def brief_waits(monkeypatch):
    monkeypatch.setattr(batch_sender, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(vendor_queue, "FIRST_DELAY", 0.005)
    monkeypatch.setattr(vendor_queue, "LISTED_SECONDS", 0)


def sizes(server):
    return [len(job.lines) for job in server.batches.jobs.values()]


def rows(store):
    return store.db.execute("select batch_id from store.batches").fetchall()


async def leave_open(server, sent, store, **settings):
    server.batches.held = True
    async with lane(server.url, store=store, batch=True, **settings) as run:
        run.sender.submit(sent)
        await until(lambda: any(name for (name,) in rows(store)))
        assert "vendor's queue" in run.sender.pace().waiting
    server.batches.held = False


@either_api
async def test_replies_find_their_calls_at_half_price(server, api):
    server.answer, sent, store = lambda asked: asked.prompt, calls(12), Store()
    done = await send(server.url, sent, api=api, store=store, batch=True, price=PRICE)
    assert [done.replies[c.hash].text for c in sent] == [
        c.request.messages[0].content for c in sent
    ]
    assert sum(reply.cost for reply in done.replies.values()) == pytest.approx(server.bill(1, 4))
    assert (sizes(server), rows(store)) == ([12], [])


@either_api
@pytest.mark.parametrize(("limit", "value"), [("MOST_REQUESTS", 5), ("MOST_BYTES", 1000)])
async def test_batches_are_split_at_the_limits(server, api, limit, value, monkeypatch):
    monkeypatch.setattr(OpenAIBatches if api == "openai" else AnthropicBatches, limit, value)
    assert len((await send(server.url, calls(12), api=api, batch=True)).replies) == 12
    assert sum(sizes(server)) == 12
    assert max(sizes(server)) <= 6


async def test_chat_and_plain_completions_go_in_separate_batches(server):
    await send(server.url, calls(2) + calls(3, completion=True) + calls(4)[2:], batch=True)
    assert sizes(server) == [4, 2]  # One went at once, to see that it is not made into a chat.


@either_api
async def test_only_the_rest_of_an_expired_batch_goes_again(server, api):
    server.batches.expire_after = 7
    done = await send(server.url, calls(12), api=api, batch=True)
    assert (len(done.replies), sizes(server), done.errors) == (12, [12, 5], [])


@either_api
@pytest.mark.parametrize("confirmed", [True, False])
async def test_a_restart_submits_nothing_twice(server, api, confirmed):
    store, sent = Store(), calls(12)
    await leave_open(server, sent, store, api=api)
    for count in (1, 2, 3):  # Other people's batches push ours off the first page of the list.
        await send(server.url, calls(count), api=api, batch=True)
    if not confirmed:
        store.db.execute("update store.batches set batch_id = null")
    async with lane(server.url, api=api, store=store, batch=True) as run:
        await run.finish(sent[:5])
        await run.finish(sent[5:])
    assert (len(run.replies), sizes(server), rows(store)) == (12, [12, 1, 2, 3], [])


@either_api
async def test_a_batch_that_never_arrived_is_submitted_after_a_restart(server, api):
    store = Store()
    await leave_open(server, calls(4), store, api=api)
    store.db.execute("update store.batches set batch_id = null")
    server.batches.jobs.clear()
    assert len((await send(server.url, calls(4), api=api, store=store, batch=True)).replies) == 4
    assert (sizes(server), rows(store)) == ([4], [])


@either_api
async def test_a_lost_confirmation_submits_nothing_twice(server, api):
    server.batches.lose_confirmations = 1
    assert len((await send(server.url, calls(4), api=api, batch=True)).replies) == 4
    assert sizes(server) == [4]


async def test_an_edited_study_takes_over_the_open_batch(server):
    store = Store()
    await leave_open(server, calls(8), store)
    assert len((await send(server.url, calls(11), store=store, run=2, batch=True)).replies) == 11
    assert sizes(server) == [8, 3]


@either_api
@pytest.mark.parametrize("run", [1, 2])
async def test_with_batch_turned_off_only_what_no_batch_answers_goes_live(server, api, run):
    server.batches.expire_after, store = 6, Store()
    await leave_open(server, calls(8), store, api=api, price=PRICE)
    done = await send(server.url, calls(11), api=api, store=store, run=run, price=PRICE)
    assert (len(done.replies), sizes(server)) == (11, [8])
    assert sorted(asked.batched for asked in server.log) == [False] * 5 + [True] * 6
    assert sum(reply.cost for reply in done.replies.values()) == pytest.approx(server.bill(1, 4))
    assert len(rows(store)) == run - 1


@pytest.mark.parametrize("batched", [True, False])
async def test_a_run_under_way_takes_over_the_batch_of_one_that_is_paused(server, batched):
    shared, sent = {"store": Store(), "accounts": Accounts()}, calls(9)
    async with lane(server.url, run=2, batch=batched, **shared) as other:
        await other.finish(sent[:1])
        await until(lambda: not rows(shared["store"]))
        await leave_open(server, sent[1:], **shared)
        await other.finish(sent[1:])
    await shared["accounts"].close()
    assert (len(other.replies), sizes(server)) == (9, [1] * batched + [8])
    assert [asked.batched for asked in server.log] == [batched] + [True] * 8


async def test_an_edited_study_keeps_the_batch_of_a_deleted_run(server):
    store = Store()
    await leave_open(server, calls(8), store)
    records.delete_run(store.db, 1)
    assert len((await send(server.url, calls(8), store=store, run=2, batch=True)).replies) == 8
    assert sizes(server) == [8]


@either_api
async def test_errors_in_a_batch_are_sorted_by_kind(server, api):
    server.fault, sent = faults.in_turn("500", "too_long", "rejected"), calls(6)
    done = await send(server.url, sent, api=api, batch=True)
    assert (len(done.replies), set(done.failed), sizes(server)) == (4, set(sent[1:3]), [6, 1])
    assert KEY not in repr(done.errors)


@either_api
@pytest.mark.parametrize("fault", ["bad_setting", "rejected", "no_model"])
async def test_a_bad_set_up_halts_and_fails_no_trial(server, api, fault):
    server.fault, store = lambda asked: fault, Store()
    done = await send(server.url, calls(6), api=api, store=store, batch=True)
    assert faults.ERRORS[fault][1] in done.reason
    assert (done.failed, rows(store)) == ([], [])


@pytest.mark.parametrize(("most_top", "batches"), [(0, []), (20, [8])])
async def test_log_probabilities_are_tried_before_a_batch_is_paid_for(server, most_top, batches):
    server.most_top = most_top
    done = await send(server.url, calls(9, options=lettered(2)), batch=True)
    assert (sizes(server), bool(done.reason)) == (batches, not most_top)


async def test_a_full_queue_gets_smaller_batches(server):
    server.batches.most_queued = 5
    assert len((await send(server.url, calls(16), batch=True)).replies) == 16
    assert len(server.log) == 16


async def test_the_budget_counts_open_batches_across_a_restart(server):
    server.answer, store = lambda asked: Says(output_tokens=250), Store()
    paid = {"dollars": 0.02, "price": PRICE, "max_tokens": 500, "reasoning": "none"}
    await leave_open(server, calls(99), store, **paid)
    done = await send(server.url, calls(99), store=store, batch=True, **paid)
    assert "budget" in done.reason
    assert 0.018 < server.bill(1, 4) <= 0.02


async def test_a_costly_batch_waits_until_a_few_replies_have_shown_their_cost(server):
    def reason(asked):
        asked.cap = None
        return Says(output_tokens=30_000)

    server.answer, paid = reason, {"price": {"input": 10, "output": 80}, "dollars": 50}
    done = await send(server.url, calls(900), batch=True, **paid)
    assert [asked.batched for asked in server.log[:4]] == [False] * 3 + [True]
    assert "budget" in done.reason
    assert 45 < server.bill(10, 80) <= 50


@either_api
async def test_waiting_writes_nothing_and_abandoning_cancels(server, api):
    server.batches.held, store = True, Store()
    async with lane(server.url, api=api, store=store, batch=True) as run:
        run.sender.submit(calls(3))
        await until(lambda: store.writes == 2)
        await asyncio.sleep(0.1)
        await run.sender.abandon()
    # The batch, the vendor's id for it, and that Doxa cancelled it.
    assert (store.writes, server.batches.jobs["batch_0"].status) == (3, "cancelled")


@either_api
async def test_a_batch_cancelled_at_the_vendor_pauses_until_it_is_resumed(server, api):
    server.batches.held, store = True, Store()
    async with lane(server.url, api=api, store=store, batch=True) as run:
        run.sender.submit(calls(5))
        await until(lambda: server.batches.jobs)
        server.batches.cancel_as_owner(done=2)
        await until(lambda: run.reason)
    assert "was cancelled at the vendor" in run.reason
    assert (len(run.replies), sizes(server)) == (2, [5])
    server.batches.held = False
    rest = [each for each in calls(5) if each.hash not in run.replies]
    resumed = await send(server.url, rest, api=api, store=store, batch=True)
    assert (resumed.reason, sizes(server)) == (None, [5, 3])


@either_api
async def test_a_batch_that_doxa_cancelled_pauses_nothing(server, api):
    server.batches.held, store = True, Store()
    async with lane(server.url, api=api, store=store, batch=True) as run:
        run.sender.submit(calls(3))
        await until(lambda: store.writes == 2)
        await run.sender.abandon()
    again = await send(server.url, calls(3), api=api, store=store)
    assert (again.reason, len(again.replies)) == (None, 3)
