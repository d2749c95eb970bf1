import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doxa.adapters.models import HostedModel
from doxa.daemon.limits.gate import Gate
from tests.hosted.limits import Limits
from tests.hosted.simulation import press, skipping

VENDORS = [("openai", 1), ("anthropic", 1), ("azure", 10), ("gemini", 60)]
SIZES = (100, 200, 300)


def joined(**limits):
    gate = Gate()
    gate.join(HostedModel(api="openai", model="m", **limits))
    return gate


async def entry(gate, tokens=0):
    entered_at = await gate.enter(tokens, 0)
    gate.leave()
    return entered_at


@pytest.mark.parametrize(("vendor", "span"), VENDORS)
@pytest.mark.parametrize("limit", [{"rpm": 600}, {"tpm": 120_000}])
@pytest.mark.parametrize(
    ("known", "least_used", "most_refused"),
    [("set", 0.95, 0.01), ("announced", 0.9, 0.03), ("hidden", 0.9, 0.03)],
)
def test_a_limit_is_used_and_seldom_passed(vendor, span, limit, known, least_used, most_refused):
    limits = Limits(vendor, **limit, seconds=span, announce=known == "announced")
    accepted, refused = skipping(press(limits, 180, SIZES, **(limit if known == "set" else {})))
    used = len(accepted) / 600 if "rpm" in limit else sum(accepted) / 120_000
    assert used / 3 >= least_used
    assert refused < most_refused


def test_a_limit_set_too_high_is_corrected():
    accepted, refused = skipping(press(Limits("openai", rpm=600, announce=False), 120, rpm=6000))
    assert len(accepted) >= 0.9 * 1200
    assert refused < 0.03


def test_a_limit_that_falls_is_followed():
    async def shared_with_a_colleague():
        limits = Limits("openai", rpm=1200, announce=False)
        asyncio.get_running_loop().call_later(100, setattr, limits.counters["requests"], "rate", 10)
        return await press(limits, 1000)

    accepted, refused = skipping(shared_with_a_colleague())
    assert len(accepted) >= 0.9 * (100 * 20 + 900 * 10)
    assert refused < 0.06


def test_refusals_at_random_do_not_grind_the_rate_down():
    accepted, _ = skipping(press(Limits("openai"), 20, stray=0.03, concurrency=8))
    assert len(accepted) > 0.5 * 20 * 8 / 0.05


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(1, 3000), st.floats(0, 3)), min_size=2, max_size=25))
def test_no_span_holds_more_than_its_share_of_tokens(requests):
    async def enter_all():
        gate, times = joined(tpm=60_000), []
        for tokens, pause in requests:
            await asyncio.sleep(pause)
            times.append(await entry(gate, tokens))
        return times

    times = skipping(enter_all())
    for first in range(len(times)):
        for last in range(first, len(times)):
            paid = sum(tokens for tokens, _ in requests[first:last])
            assert paid <= 1000 * (times[last] - times[first] + 0.05)


def test_small_requests_do_not_starve_a_large_one():
    async def race():
        gate, order = joined(tpm=6000), []

        async def run(tokens, count):
            for _ in range(count):
                await entry(gate, tokens)
                order.append(tokens)

        await asyncio.gather(run(10, 50), run(9000, 3))
        return order

    assert skipping(race())[:8].count(9000) == 3


def test_an_overestimate_is_given_back():
    async def second_entry():
        gate = joined(tpm=6000)
        first = await entry(gate, 6000)
        gate.accepted(-5900, 0)
        return await entry(gate) - first

    assert skipping(second_entry()) == pytest.approx(1, abs=0.1)


def test_a_hint_holds_back_everyone_and_one_stray_refusal_is_soon_forgotten():
    async def after_a_refusal():
        gate = joined()
        refused_at = await entry(gate)
        gate.throttled(refused_at, 2)
        assert gate.pace().waiting
        times = [await entry(gate) for _ in range(500)]
        return times[0] - refused_at, times[-1] - refused_at, gate.pace()

    first, last, pace = skipping(after_a_refusal())
    assert 2 <= first < last < 10
    assert pace.waiting is None


def test_the_lowest_limit_holds_only_while_its_run_does():
    async def limits():
        gate, slow = joined(rpm=600), HostedModel(api="openai", model="m", rpm=60)
        gate.join(slow)
        before = gate.pace().rpm
        gate.part(slow)
        for _ in range(300):
            await entry(gate)
        return before, gate.pace().rpm, gate.pace().rpm_used

    assert skipping(limits()) == (60, 600, pytest.approx(0.98, abs=0.02))
