"""A gate against a simulated service, on a clock that skips every wait."""

import asyncio
import random
import selectors
from types import SimpleNamespace

from doxa.adapters.hosted.limit_headers import number, wait_hint
from doxa.adapters.hosted.provider import provider_for
from doxa.adapters.models import HostedModel
from doxa.daemon.limits.gate import Gate


class SkippingLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.now = 1000.0
        selector = selectors.SelectSelector()
        selector.select = self._skip
        super().__init__(selector)

    def _skip(self, timeout):
        assert timeout is not None, "nothing is left to wait for"
        self.now += timeout + 1e-7
        return []

    def time(self):
        return self.now


def skipping(work):
    with asyncio.Runner(loop_factory=SkippingLoop) as runner:
        return runner.run(work)


async def press(limits, seconds, sizes=(100,), latency=0.05, stray=0, **settings):
    """Keeps a gate busy. Returns the tokens of each accepted request, and the share refused."""
    settings = HostedModel(api=limits.vendor, model="m", base_url="http://h", **settings)
    headers = provider_for(settings).LIMIT_HEADERS
    gate, loop, rng = Gate(), asyncio.get_running_loop(), random.Random(1)
    gate.join(settings)
    accepted, refused, window = [], [], asyncio.Semaphore(1)

    async def request(asked, entered_at):
        await asyncio.sleep(rng.uniform(0.001, 0.004))
        wait = 0.02 if rng.random() < stray else limits.admit(asked, loop.time())
        told = limits.headers()
        (refused if wait else accepted).append(limits.tokens(asked))
        await asyncio.sleep(0.002 if wait else latency)
        gate.leave()
        gate.announce({name: number(told[h]) for name, h in headers.items() if h in told})
        window.release()
        if wait:
            hint, body = limits.refusal("gemini", wait)
            gate.throttled(entered_at, wait_hint(hint, str(body).replace("'", '"')))
        else:
            gate.accepted(0, 0)
            window.release()

    ends, tasks = loop.time() + seconds, []
    while loop.time() < ends:
        await window.acquire()
        asked = SimpleNamespace(tokens=rng.choice(sizes), cap=16)
        tasks.append(asyncio.create_task(request(asked, await gate.enter(limits.tokens(asked), 0))))
    return accepted, len(refused) / (len(accepted) + len(refused))
