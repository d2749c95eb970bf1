"""Shared starts of prompts, against a cache that works as the vendors describe theirs."""

import pytest

from doxa.adapters.types import Message, Request
from tests.hosted.formats import PrefixCache, Refuses, Says
from tests.hosted.harness import call, send

MODELS = [{"api": "anthropic"}, {"model": "gpt-6-luna"}, {"model": "gpt-6", "route": "responses"}]


def tables(cells, schema=lambda known: None):
    """As a ratings study asks: each cell has examples of its own, and several tables to fill in."""
    for cell in range(cells):
        example = Message("user", f"Cell {cell}. " * 600), Message("assistant", "50")
        for known in range(6):
            messages = (Message("system", "Rate."), *example, Message("user", f"Given {known}"))
            yield call(Request(messages, schema=schema(known)))


@pytest.mark.parametrize("model", MODELS, ids=["anthropic", "chat", "responses"])
async def test_examples_are_written_to_the_cache_once_and_then_read(server, model):
    server.latency = 0.03
    server.answer = cache = PrefixCache(ready_after=0.02)
    lane = await send(server.url, list(tables(5)), **model)
    assert len(lane.replies) == 30
    assert (cache.writes, sum(reply.cached_tokens > 0 for reply in lane.replies.values())) == (
        5,
        25,
    )


async def test_a_start_that_no_other_request_can_read_is_not_written(server):
    server.answer = cache = PrefixCache()
    unlike = tables(2, lambda known: {"type": "object", "title": str(known)})
    assert len((await send(server.url, list(unlike), api="anthropic")).replies) == 12
    assert cache.writes == 0


async def test_requests_do_not_wait_for_ever_on_one_that_fails(server):
    server.fault = lambda asked: "too_long" if asked.prompt.endswith("Given 0") else None
    lane = await send(server.url, list(tables(3)), api="anthropic")
    assert (len(lane.failed), len(lane.replies)) == (3, 15)


async def test_a_deployment_that_bills_for_the_cache_is_known_by_its_reply(server):
    server.answer = lambda asked: Says(written_tokens=0 if "explicit" in str(asked.body) else 1024)
    await send(server.url, list(tables(1)), api="azure", model="campus-large")
    assert ["breakpoint" in str(asked.body) for asked in server.log] == [False] + [True] * 5


async def test_a_gateway_that_refuses_marks_gets_none(server):
    refusal = Refuses(400, "Unknown parameter: 'prompt_cache_options'.")
    server.answer = lambda asked: refusal if "prompt_cache" in str(asked.body) else "A"
    lane = await send(server.url, list(tables(1)), model="gpt-6-luna")
    assert (len(lane.replies), len(server.log)) == (6, 7)
