import asyncio

import orjson
import pytest

from doxa.daemon.senders import accounts as hosted
from doxa.daemon.senders import health
from doxa.daemon.senders.accounts import Accounts
from tests.hosted import faults
from tests.hosted.formats import Says
from tests.hosted.harness import KEY, PRICE, ask, call, calls, lane, send, until
from tests.hosted.limits import Limits
from tests.hosted.server import Server

APIS = ["openai", "anthropic", "gemini"]


@pytest.fixture(autouse=True)
def brief_delays(monkeypatch):
    monkeypatch.setattr(health, "LONGEST_RETRY_DELAY", 0.005)
    monkeypatch.setattr(health, "LONGEST_PROBE_DELAY", 0.005)


@pytest.mark.parametrize("api", APIS)
async def test_every_call_gets_one_reply_through_mixed_faults(api):
    with Server(answer=lambda asked: asked.prompt, fault=faults.mixed(0.2), late=0.6) as server:
        sent = calls(150)
        done = await send(server.url, sent, api=api, timeout=0.4)
    assert {key: reply.text for key, reply in done.replies.items()} == {
        call.hash: call.request.messages[0].content for call in sent
    }
    assert len(done.errors) >= sum(bool(asked.fault) for asked in server.log) > 15
    assert all(error.isprintable() and KEY not in error for error in done.errors)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("bad_key", "Incorrect API key provided: [key]"),
        ("no_model", "model's name"),
        ("no_credit", "out of credit"),
        ("daily", "daily quota"),
        ("bad_setting", "temperature"),
        ("redirect", "HTTP 307"),
    ],
)
async def test_a_bad_set_up_costs_one_request_and_no_trial(server, api, fault, cause):
    server.fault = lambda asked: fault
    done = await send(server.url, calls(100), api=api)
    assert cause in done.reason
    assert (len(server.log), done.failed) == (1, [])


async def test_credit_that_runs_out_in_mid_run_fails_no_trial(server):
    server.fault = lambda asked: "no_credit" if len(server.log) > 30 else None
    done = await send(server.url, calls(500), concurrency=8)
    assert (len(done.replies), done.failed) == (30, [])
    assert len(server.log) <= 30 + 16


@pytest.mark.parametrize(("key", "cause"), [(None, "set KEY"), ("sk-a\nb: c", "characters")])
async def test_a_missing_or_damaged_key_sends_nothing(server, key, cause):
    assert cause in (await send(server.url, calls(3), key=key)).reason
    assert not server.log


async def test_no_key_goes_to_an_unknown_host_unasked(server):
    await send(server.url, calls(1), key_env=None)
    assert KEY not in repr(dict(server.log[0].headers))


async def test_a_key_echoed_in_a_reply_is_not_kept(server):
    server.answer = lambda asked: asked.headers["authorization"]
    assert (await send(server.url, calls(1))).reply.text == "Bearer [key]"


@pytest.mark.parametrize("fault", ["too_long", "rejected", "huge", "500", "503", "hang", "drip"])
@pytest.mark.parametrize("position", [0, 9])
async def test_a_request_that_always_fails_fails_alone(server, fault, position):
    server.fault = lambda asked: fault if asked.prompt == f"Question {position}?" else None
    server.validate, sent = False, calls(10)
    done = await send(server.url, sent, timeout=0.1 if fault in ("hang", "drip") else 9)
    assert (done.failed, len(done.replies), done.reason) == ([sent[position]], 9, None)


async def test_unexplained_refusals_of_everything_halt(server):
    server.fault = lambda asked: "rejected"
    done = await send(server.url, calls(100))
    assert "Something about this request" in done.reason
    assert (len(server.log), done.failed) == (3, [])


@pytest.mark.parametrize("fault", ["500", "503", "reset"])
@pytest.mark.parametrize("count", [22, 200])
async def test_an_outage_costs_no_trial(fault, count):
    with Server() as server:
        server.fault = lambda asked: fault if 20 < len(server.log) < 150 else None
        done = await send(server.url, calls(count))
    assert (len(done.replies), done.failed) == (count, [])


@pytest.mark.parametrize("position", [0, 9])
async def test_a_billed_reply_that_stays_unreadable_is_bought_four_times(server, position):
    bad, sent = f"Question {position}?", calls(10)
    server.fault = lambda asked: "garbled" if asked.prompt == bad else None
    done = await send(server.url, sent)
    assert (done.failed, len(done.replies), len(server.log)) == ([sent[position]], 9, 9 + 4)


async def test_nothing_but_unreadable_replies_halts(server):
    server.fault = lambda asked: "garbled" if len(server.log) > 5 else None
    done = await send(server.url, calls(200), concurrency=1)
    assert "could not be read" in done.reason
    assert len(server.log) <= 5 + health.UNREADABLE_CALLS * health.UNREADABLE_TRIES


def raw(text):
    """A reply whose text is this piece of JSON, sound or not."""
    return Says(orjson.Fragment(text), output_tokens=1)


@pytest.mark.parametrize(
    ("api", "batch"), [*((api, False) for api in APIS), ("openai", True), ("anthropic", True)]
)
async def test_what_a_strict_parser_refuses_is_paid_for_once(api, batch):
    texts = {
        rb'"Fig \udc00"': "Fig \ufffd",
        rb'"\ud83d\ude00 \ud83d"': "\U0001f600 \ufffd",
        b'"caf\xc3"': "caf\ufffd",
        b'"A\0\t"': "A\0\t",
        b'"B", "seed": ' + b"9" * 5000: "B",
        b'"C", "score": NaN, "least": -Infinity, "most": 1e999': "C",
    }
    sent, bodies = calls(len(texts)), list(texts)
    with Server(answer=lambda asked: raw(bodies[int(asked.prompt[-2])])) as server:
        done = await send(server.url, sent, api=api, batch=batch, price=PRICE)
    assert [done.replies[call.hash].text for call in sent] == list(texts.values())
    assert len(server.log) == len(texts)
    assert sum(reply.cost for reply in done.replies.values()) == pytest.approx(server.bill(1, 4))


@pytest.mark.parametrize("api", ["openai", "anthropic"])
@pytest.mark.parametrize("broken", [b'"A" "B"', b'"A\nB"', b"7"])
async def test_one_broken_line_of_a_batch_fails_alone_and_is_bought_once(api, broken):
    sent = calls(5)
    with Server(answer=lambda asked: raw(broken) if "3" in asked.prompt else "A") as server:
        done = await send(server.url, sent, api=api, batch=True)
    assert (done.failed, len(done.replies), len(server.log)) == ([sent[3]], 4, 5)


@pytest.mark.parametrize("batch", [False, True])
async def test_an_error_that_quotes_its_prompt_fails_that_request_alone(server, batch):
    server.fault = lambda asked: "quoting" if asked.prompt == faults.QUOTED else None
    sent = [call(ask(faults.QUOTED)), *calls(3)]
    done = await send(server.url, sent, batch=batch)
    assert (done.failed, len(done.replies), done.reason) == (sent[:1], 3, None)
    assert faults.QUOTED in done.errors[0]


async def test_a_server_that_goes_away_is_waited_for(monkeypatch):
    monkeypatch.setattr(health, "WRONG_ADDRESS_SECONDS", 0)
    first, *rest = calls(20)
    server = Server().__enter__()
    async with lane(server.url) as run:
        await run.finish([first])
        server.__exit__()
        finishing = asyncio.create_task(run.finish(rest))
        await until(lambda: len(run.errors) > 100)
        assert "Cannot connect" in run.sender.pace().waiting
        with Server(port=server.port):
            await finishing
    assert len(run.replies) == 20


async def test_an_address_that_never_answered_halts(monkeypatch):
    monkeypatch.setattr(health, "WRONG_ADDRESS_SECONDS", 0.05)
    with Server() as server:
        pass
    done = await send(server.url, calls(5))
    assert "Check base_url" in done.reason
    assert not done.failed


async def test_endless_throttling_halts(server, monkeypatch):
    monkeypatch.setattr(health, "THROTTLED_SECONDS", 0.05)
    server.fault = lambda asked: "429"
    assert "refused every request" in (await send(server.url, calls(5))).reason


@pytest.mark.parametrize("api", ["openai", "azure", "anthropic"])
async def test_limits_are_read_from_headers(server, api):
    server.limits = Limits(api, rpm=6000, tpm=9_000_000)
    async with lane(server.url, api=api) as run:
        await run.finish(calls(3))
        assert (run.sender.pace().rpm, run.sender.pace().tpm) == (6000, 9_000_000)


@pytest.mark.parametrize(
    ("settings", "second_wave"),
    [
        ({}, 2),
        ({"rpm": 60_000}, 12),
        ({"rpm": 60_000, "price": {"input": 0, "output": 2000}, "max_tokens": 100}, 5),
    ],
    ids=["no limit known", "a limit known", "20 cents a request"],
)
async def test_how_many_requests_follow_the_first_reply(server, settings, second_wave):
    server.fault = lambda asked: "hang" if len(server.log) > 1 else None
    async with lane(server.url, concurrency=12, **settings) as run:
        run.sender.submit(calls(20))
        await until(lambda: len(server.log) > second_wave)
        await asyncio.sleep(0.1)
        await run.sender.stop(0)
    assert len(server.log) == 1 + second_wave


async def test_runs_share_a_models_limits_and_no_other_models(server):
    server.latency, accounts = 0.01, Accounts()
    shared = {"accounts": accounts, "concurrency": 3}
    async with lane(server.url, accounts=accounts, model="slow", rpm=0.01) as slow:
        await slow.finish(calls(1))
        slow.sender.submit(calls(5)[1:])
        await asyncio.gather(*(send(server.url, calls(30), run=run, **shared) for run in (1, 2)))
    await accounts.close()
    assert (server.most_in_flight, len(slow.replies)) == (3, 1)


async def test_an_unused_account_is_closed(server, monkeypatch):
    monkeypatch.setattr(hosted, "LINGER_SECONDS", 0)
    before = asyncio.all_tasks()
    await send(server.url, calls(2), accounts=Accounts(), rpm=6000)
    await until(lambda: asyncio.all_tasks() == before)


async def test_stopping_keeps_what_arrives_within_the_grace(server):
    server.fault, server.late = faults.in_turn(None, "late", "hang"), 0.1
    async with lane(server.url, concurrency=2) as run:
        run.sender.submit(calls(3))
        await until(lambda: len(server.log) == 3)
        await run.sender.stop(1)
    assert (len(run.replies), run.errors) == (2, ["The run was stopped before the reply came."])


async def test_the_backlog_is_topped_up_in_bulk(server):
    async with lane(server.url, rpm=1) as run:
        wanted = run.sender.room()
        run.sender.submit(calls(wanted + 5))
        assert wanted >= 100
        await until(lambda: run.sender.room() == 0)
