"""A peer's side of `hosted_speed`, run in the peer's own environment."""

import asyncio
import json
import sys
import time
from pathlib import Path


def lm_eval(prompts, url, in_flight):
    """With its cache on."""
    from lm_eval.api.instance import Instance
    from lm_eval.api.model import CachingLM
    from lm_eval.models.api_models import JsonChatStr
    from lm_eval.models.openai_completions import LocalChatCompletion

    address = f"{url}/chat/completions"
    model = LocalChatCompletion(base_url=address, model="m", num_concurrent=in_flight)
    settings = {"max_gen_toks": 8, "temperature": 0, "until": []}
    requests = [
        Instance("generate_until", {}, (JsonChatStr(prompt), settings), index)
        for index, prompt in enumerate(prompts)
    ]
    assert CachingLM(model, "./cache.db").generate_until(requests) == ["A"] * len(prompts)


def inspect(prompts, url, in_flight):
    """With its log written as by default, and no scorer or display."""
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import get_model

    model = get_model("openai-api/loopback/m", base_url=url, api_key="none")
    task = inspect_ai.Task([Sample(input=json.loads(prompt)) for prompt in prompts])
    (log,) = inspect_ai.eval(
        task, model=model, max_connections=in_flight, max_tokens=8, temperature=0, display="none"
    )
    assert log.status == "success", log.error


def bare(prompts, url, in_flight):
    """No peer, but the ceiling: aiohttp alone, which reads no reply and stores nothing."""
    import aiohttp
    import uvloop

    bodies = (f'{{"model": "m", "max_tokens": 8, "messages": {p}}}'.encode() for p in prompts)

    async def send(session):
        for body in bodies:
            async with session.post(f"{url}/chat/completions", data=body) as response:
                await response.read()

    async def main():
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            await asyncio.gather(*(send(session) for _ in range(in_flight)))

    uvloop.run(main())


if __name__ == "__main__":
    peer, url, in_flight = sys.argv[1:]
    prompts = json.loads(Path("prompts.json").read_text())
    {"lm-eval": lm_eval, "inspect": inspect, "bare": bare}[peer](prompts, url, int(in_flight))
    Path("stored-at").write_text(str(time.monotonic()))
