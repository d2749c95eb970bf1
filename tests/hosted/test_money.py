import asyncio

import genai_prices
import pytest

from doxa.adapters.hosted.prices import Tariff, price, usages
from doxa.adapters.hosted.provider import Usage, provider_for
from doxa.adapters.models import HostedModel
from doxa.daemon.limits.budget import Budget
from doxa.daemon.senders import health
from tests.hosted import faults
from tests.hosted.formats import Says
from tests.hosted.harness import PRICE, Store, ask, calls, lane, lettered, send, until
from tests.hosted.server import Server

PAID = {"price": PRICE, "max_tokens": 500, "reasoning": "none"}


@pytest.fixture
def wordy():
    """Every reply fills its cap, at $0.002."""
    with Server(answer=lambda asked: Says(output_tokens=10**6), latency=0.005) as server:
        yield server


@pytest.mark.parametrize(
    ("api", "vendor", "model"),
    [
        ("openai", "openai", "gpt-6-luna"),
        ("openai", "openai", "gpt-5.4-mini"),
        ("anthropic", "anthropic", "claude-haiku-5-5"),
        ("gemini", "google", "gemini-2.5-pro"),
    ],
)
@pytest.mark.parametrize("tokens", [1234, 300_001])
def test_costs_equal_genai_prices(api, vendor, model, tokens):
    usage = genai_prices.Usage(
        input_tokens=tokens, output_tokens=77, cache_read_tokens=500, cache_write_tokens=300
    )
    for batch in {False, api != "gemini"}:
        context = {"processing": "batch"} if batch else None
        listed = genai_prices.calc_price(usage, model, provider_id=vendor, price_context=context)
        tariff = Tariff(provider_for(HostedModel(api=api, model=model, batch=batch)))
        assert tariff.cost(Usage(tokens, 77, 500, 300)) == pytest.approx(float(listed.total_price))


def test_estimates():
    own = HostedModel(api="openai", model="mine", base_url="http://h/v1")
    assert price(own) is None
    assert usages(provider_for(own), ask("word " * 80, options=lettered(2))) == (Usage(104, 1),) * 2
    assert usages(provider_for(own), ask("word " * 80)) == (Usage(104, 4), Usage(104, 64 + 2048))
    paid = HostedModel(api="openai", model="mine", price=PRICE, reasoning="none", batch=True)
    assert (price(paid).input, price(paid).output) == (0.5, 2)
    assert usages(provider_for(paid), ask("word " * 80)) == (Usage(104, 4), Usage(104, 64))


async def test_the_budget_is_used_but_never_passed(wordy):
    store = Store()
    done = await send(wordy.url, calls(900), store=store, dollars=1, **PAID)
    assert "budget of $1 is used up" in done.reason
    assert 0.99 < wordy.bill(1, 4) <= 1
    assert store.writes < len(wordy.log) / 4
    assert not done.failed
    assert not (await send(wordy.url, calls(9), store=store, dollars=1, **PAID)).replies
    assert len((await send(wordy.url, calls(9), store=store, dollars=1.1, **PAID)).replies) == 9


async def test_requests_that_were_lost_count_as_billed(wordy, monkeypatch):
    monkeypatch.setattr(health, "LONGEST_RETRY_DELAY", 0.005)
    wordy.fault, store = faults.mixed(0.3, kinds=("hang", "cut", "garbled")), Store()
    for _ in range(2):
        done = await send(wordy.url, calls(900), store=store, dollars=0.2, timeout=0.2, **PAID)
    assert "never came" in done.reason
    assert 0.18 < wordy.bill(1, 4) <= 0.2


async def test_a_crash_does_not_forget_requests_in_flight(wordy):
    wordy.fault, store = lambda asked: "hang" if len(wordy.log) > 20 else None, Store()
    async with lane(wordy.url, store=store, dollars=0.2, concurrency=16, **PAID) as run:
        run.sender.submit(calls(900))
        await until(lambda: len(wordy.log) == 36 and len(run.replies) == 20)
        survivor = Store()
        for row in store.db.execute("from store.accounts").fetchall():
            survivor.db.execute("insert into store.accounts values (?, ?, ?)", row)
        await run.sender.stop(0)
    wordy.fault = lambda asked: None
    await send(wordy.url, calls(900), store=survivor, dollars=0.2, **PAID)
    assert 0.17 < wordy.bill(1, 4) <= 0.2


async def test_a_server_that_bills_more_than_it_could_is_allowed_for(wordy):
    def ignore_the_cap(asked):
        asked.cap = 5000
        return Says(output_tokens=5000)

    wordy.answer = ignore_the_cap
    await send(wordy.url, calls(900), dollars=0.5, **PAID)
    assert 0.4 < wordy.bill(1, 4) <= 0.5


@pytest.mark.parametrize("cheap", [1, 30, 200])
async def test_reasoning_billed_on_top_of_the_cap_cannot_pass_the_budget(cheap):
    def reason_later(asked):
        asked.cap = None
        return Says(output_tokens=5 if len(server.log) <= cheap else 30_000)

    price, store = {"input": 10, "output": 80}, Store()
    with Server(answer=reason_later, latency=0.02) as server:
        for _ in range(3):  # What one sender learned holds for the next.
            done = await send(server.url, calls(900), store=store, dollars=50, price=price)
    assert "budget of $50 is used up" in done.reason
    assert 45 < server.bill(10, 80) <= 50


async def test_a_budget_needs_a_price(server):
    assert "price is unknown" in (await send(server.url, calls(1), dollars=5)).reason
    assert not server.log


async def test_a_raised_budget_frees_a_waiting_request():
    budget = await Budget.load(Store(), 1, 1.0)
    await budget.hold(0.8)
    waiting = asyncio.create_task(budget.hold(0.8))
    await asyncio.sleep(0)
    assert not waiting.done()
    budget.set_cap(2)
    assert (await waiting).worst == 0.8
