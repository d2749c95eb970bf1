"""Seeds and `extra` against a real llama-server and a real Ollama."""

import os
import shutil

import httpx
import pytest

from doxa.adapters.gguf.demo_model import demo_model
from tests.hosted import ollama_server
from tests.hosted.harness import ask, call, lettered, send

DRAWS = 12
OPENING = "My favourite word is"


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    if not (program := os.environ.get("DOXA_OLLAMA") or shutil.which("ollama")):
        pytest.skip("put ollama on the PATH, or name it in DOXA_OLLAMA")
    with ollama_server.running(program, demo_model(), tmp_path_factory.mktemp("ollama")) as url:
        yield f"{url}/v1"


@pytest.fixture(params=["llama_server", "ollama"])
def url(request):
    return request.getfixturevalue(request.param)


async def texts(url, seeds, **extra):
    """The replies to one prompt, as a study's repeats would ask it."""
    requests = [call(ask(OPENING, completion=True, seed=seed)) for seed in seeds]
    settings = {"max_tokens": 3, "temperature": 1.5, "concurrency": 1, "extra": extra}
    done = await send(url, requests, within=600, key=None, key_env=None, **settings)
    assert done.reason is None
    assert all("as chat" not in reply.sent_as for reply in done.replies.values())
    return [done.replies[request.hash].text for request in requests]


async def test_a_seed_gives_draws_that_differ_and_can_be_had_again(url):
    drawn = await texts(url, range(DRAWS), seed=7)
    assert len(set(drawn)) >= DRAWS - 2
    assert await texts(url, range(3), seed=7) == drawn[:3]
    # What one seed for all requests did: these three add up to the same.
    assert len({(await texts(url, [seed], seed=9 - seed))[0] for seed in range(3)}) == 1


@pytest.mark.parametrize("extra", [{"top_k": 1}, {"min_p": 1.0}])
async def test_sampling_settings_in_extra_arrive(url, extra):
    assert len(set(await texts(url, range(4), **extra))) == 1


async def test_ollama_takes_its_context_and_how_long_to_stay_loaded(ollama):
    await texts(ollama, [0], num_ctx=320, keep_alive="1000h", think=False)
    async with httpx.AsyncClient(trust_env=False) as client:
        (loaded,) = (await client.get(ollama.replace("/v1", "/api/ps"))).json()["models"]
        (listed,) = (await client.get(ollama.replace("/v1", "/api/tags"))).json()["models"]
    assert loaded["context_length"] == 320
    assert loaded["expires_at"][:7] > listed["modified_at"][:7]  # 1,000 hours is over a month.


async def test_ollama_scores_options_and_names_an_effort_that_it_refuses(ollama):
    settings = {"within": 600, "key": None, "key_env": None, "extra": {"num_ctx": 320}}
    request = ask("Is snow white?\nA. Yes\nB. No\nReply with one letter.", options=lettered(2))
    reply = (await send(ollama, [call(request)], reasoning="none", **settings)).reply
    assert (sum(reply.probabilities) > 0.01, reply.sent_as.split(";")[0]) == (True, "/api/chat")
    refused = await send(ollama, [call(ask())], reasoning="minimal", **settings)
    assert "Change or remove reasoning" in refused.reason
