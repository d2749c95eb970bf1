"""The stand-in here does what Ollama 0.24 was seen to do with a prompt that does not fit."""

import contextlib

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.hosted.harness import ask, call, lettered, send

CONTEXT = 100
"""In letters."""
TOP = [{"token": "A", "logprob": -0.5}, {"token": "B", "logprob": -1.5}]


@contextlib.asynccontextmanager
async def ollama(*, own_routes=True):
    """Yields its address and the bodies that its own routes got. It echoes what it read."""
    bodies = []

    async def serve(request):
        body = await request.json()
        prompt = body.get("prompt") or body["messages"][-1]["content"]
        read = prompt[-CONTEXT:]
        if request.path.startswith("/v1/"):
            choice = {"message": {"content": read}, "finish_reason": "stop"}
            return web.json_response({"system_fingerprint": "fp_ollama", "choices": [choice]})
        if not own_routes:
            raise web.HTTPNotFound
        bodies.append(body)
        if read != prompt and not body.get("truncate", True):
            error = {"error": "the input length exceeds the context length"}
            return web.json_response(error, status=400)
        text = {"message": {"content": read}} if "chat" in request.path else {"response": read}
        ending = {"done": True, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 2}
        return web.json_response(text | ending | {"logprobs": [TOP[0] | {"top_logprobs": TOP}]})

    app = web.Application()
    for path in ("/v1/chat/completions", "/v1/completions", "/api/chat", "/api/generate"):
        app.router.add_post(path, serve)
    async with TestServer(app) as server:
        yield str(server.make_url("/v1")), bodies


@pytest.mark.parametrize("completion", [False, True])
async def test_a_prompt_that_would_be_cut_fails_with_the_cure(completion):
    long, short = (call(ask("x" * n, completion=completion)) for n in (CONTEXT + 1, CONTEXT))
    async with ollama() as (url, bodies):
        done = await send(url, [long, short])
    assert (done.failed, done.reply.text) == ([long], "x" * CONTEXT)
    assert any("OLLAMA_CONTEXT_LENGTH" in error for error in done.errors)
    assert all(not body["shift"] and body.get("raw", False) == completion for body in bodies)


@pytest.mark.parametrize("completion", [False, True])
async def test_probabilities_and_usage_are_read(completion):
    async with ollama() as (url, bodies):
        reply = (await send(url, [call(ask(options=lettered(2), completion=completion))])).reply
    assert reply.probabilities == pytest.approx([0.6065, 0.2231], abs=1e-4)
    assert (reply.input_tokens, reply.output_tokens) == (9, 2)
    assert (bodies[0]["logprobs"], bodies[0]["top_logprobs"]) == (True, 20)


async def test_the_studys_settings_carry_over():
    schema, settings = {"type": "object"}, {"temperature": 0, "max_tokens": 7, "reasoning": "none"}
    async with ollama() as (url, bodies):
        await send(url, [call(ask(schema=schema))], **settings, extra={"seed": 3})
    (body,) = bodies
    assert body["options"] == {"temperature": 0, "top_p": 1, "seed": 3, "num_predict": 7}
    assert (body["format"], body["think"]) == (schema, False)


async def test_a_gateway_that_hides_its_own_routes_still_answers():
    async with ollama(own_routes=False) as (url, _):
        assert (await send(url, [call(ask("Who won?"))])).reply.text == "Who won?"


async def test_extra_reaches_its_own_routes():
    extra = {"top_k": 0, "min_p": 0, "num_ctx": 99, "keep_alive": -1, "options": {"new": 1}}
    async with ollama() as (url, bodies):
        done = await send(url, [call(ask())], max_tokens=7, reasoning="xhigh", extra=extra)
        await send(url, [call(ask())], model="gpt-4-local", extra={"think": False})
    sampling = {"temperature": 1, "top_p": 1, "top_k": 0, "min_p": 0, "repeat_penalty": 1}
    assert bodies[0]["options"] == sampling | {"num_ctx": 99, "num_predict": 7, "new": 1}
    assert (bodies[0]["keep_alive"], bodies[0]["think"], bodies[1]["think"]) == (-1, "max", False)
    assert done.reply.sent_as == (
        "/api/chat; reasoning as max; without the server's own trimming of unlikely tokens"
    )


@pytest.mark.parametrize(("own_routes", "name"), [(True, "logit_bias"), (False, "top_k")])
async def test_extra_that_would_be_dropped_pauses(own_routes, name):
    async with ollama(own_routes=own_routes) as (url, _):
        done = await send(url, [call(ask())], extra={name: 1})
    assert (f"extra.{name}" in done.reason, done.replies) == (True, {})
