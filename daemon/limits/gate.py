"""The limits of one account and model, shared by all the runs that use it."""

import asyncio
import math
import time
from collections.abc import Mapping

from aiolimiter import AsyncLimiter

from doxa.adapters.models import HostedModel
from doxa.client.status import Pace
from doxa.daemon.limits.rate_search import RateSearch

UNHINTED_WAIT, LONGEST_UNHINTED_WAIT = 0.5, 60
"""Seconds after a refusal that names no wait. They double until a request is accepted."""
REVIEW_SECONDS = 0.1
"""How often the rate being searched for is worked out anew."""
SHARE = 0.985
"""Of a limit. The rest allows for requests that bunch up on the way."""
PERIOD = 0.04
"""Seconds' worth that may go at once. Vendors enforce a minute's limit by the second."""
CREDIT_SECONDS = 0.5
"""The most that overestimates can save up, so that they allow no burst."""
LATELY_SECONDS = 10


class Meter:
    """Spaces out one kind of use, such as requests or tokens, to a limit a minute.

    An amount passes whole and is paid off afterwards, while the next one waits. So an amount of any
    size can pass, an overestimate can be given back, and the limiter can be swapped for one with
    another rate, none of which aiolimiter does alone.
    """

    def __init__(self) -> None:
        self.limit: float | None = None
        self._limiter: AsyncLimiter | None = None
        self._owed = 0.0
        self._paying: asyncio.Task[None] | None = None
        self._loop = asyncio.get_running_loop()
        self._lately = 0.0
        self._first_use = self._last_use = math.inf

    def set_limit(self, limit: float | None) -> None:
        if limit == self.limit or (limit and self.limit and abs(limit / self.limit - 1) < 0.004):
            return
        self.limit = limit
        self.restart()

    def restart(self) -> None:
        """Goes on with no burst. A new limiter would allow one, so its capacity is owed."""
        if self.limit is None:
            self._limiter, self._owed = None, 0.0
            return
        self._limiter = AsyncLimiter(self.limit * SHARE / 60 * PERIOD, PERIOD)
        self._owed += self._limiter.max_rate
        self._start_paying()

    def use(self, amount: float) -> None:
        """Negative to give back."""
        if self.limit is None:
            return
        now = self._loop.time()
        self._lately = self._faded(now) + amount
        self._first_use, self._last_use = min(self._first_use, now), now
        self._owed = max(self._owed + amount, -self.limit / 60 * CREDIT_SECONDS)
        self._start_paying()

    async def paid(self) -> None:
        limiter, owed = self._limiter, self._owed
        if limiter and owed > 0 and limiter.has_capacity(owed):
            self._owed = 0.0
            await limiter.acquire(owed)
        elif self._paying and owed > 0:
            await asyncio.shield(self._paying)

    def share_used(self) -> float | None:
        if self.limit is None:
            return None
        now = self._loop.time()
        seconds = LATELY_SECONDS * -math.expm1(-max(1, now - self._first_use) / LATELY_SECONDS)
        return max(0, self._faded(now) / seconds * 60 / self.limit)

    def close(self) -> None:
        if self._paying:
            self._paying.cancel()

    def _faded(self, now: float) -> float:
        return self._lately and self._lately * math.exp((self._last_use - now) / LATELY_SECONDS)

    def _start_paying(self) -> None:
        if self._owed > 0 and self._paying is None:
            self._paying = asyncio.create_task(self._pay())

    async def _pay(self) -> None:
        while (limiter := self._limiter) and self._owed > 0:
            # Half the capacity at a time, so that a late timer loses nothing.
            part = min(self._owed, limiter.max_rate / 2)
            await limiter.acquire(part)
            self._owed -= part
        self._paying = None


class Gate:
    """Lets requests through in the order they come. Each run queues one, so runs take turns."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._members: list[HostedModel] = []
        self._requests, self._tokens, self._output = Meter(), Meter(), Meter()
        self._meters = self._requests, self._tokens, self._output
        self._announced: Mapping[str, float] = {}
        self._search = RateSearch()
        self._turn = asyncio.Lock()
        self._left = asyncio.Event()
        self._in_flight = self._concurrency = 0
        self._cool_from = self._cool_until = self._reviewed = -math.inf
        self._cooling_for = ""
        self._unhinted_wait = UNHINTED_WAIT

    def join(self, settings: HostedModel) -> None:
        """Where runs set different limits, the lowest holds."""
        self._members.append(settings)
        self._review()

    def part(self, settings: HostedModel) -> None:
        self._members.remove(settings)
        if self._members:
            self._review()
            self._left.set()

    def announce(self, limits: Mapping[str, float]) -> None:
        if limits and limits != self._announced:
            self._announced = dict(limits)
            self._review()

    @property
    def knows_a_limit(self) -> bool:
        """Whether a study or the service has stated one, so that none need be felt for."""
        return bool(self._announced) or any(member.rpm or member.tpm for member in self._members)

    async def enter(self, tokens: float, output: float) -> float:
        """Waits for a request's turn, and returns the time. `leave` must follow."""
        async with self._turn:
            while True:
                while self._in_flight >= self._concurrency:
                    self._left.clear()
                    await self._left.wait()
                if self._loop.time() < self._cool_until:
                    await self._cool_down()
                if self._loop.time() > self._reviewed + REVIEW_SECONDS:
                    self._review()
                for meter in self._meters:
                    if meter.limit:
                        await meter.paid()
                if (now := self._loop.time()) >= self._cool_until:
                    break
            self._in_flight += 1
            self._search.admitted(now)
            self._requests.use(1)
            self._tokens.use(tokens)
            self._output.use(output)
            return now

    def leave(self) -> None:
        self._in_flight -= 1
        self._left.set()

    def accepted(self, more_tokens: float, more_output: float) -> None:
        """Corrects the amounts that a request entered with, once its reply has told them."""
        self._unhinted_wait = UNHINTED_WAIT
        self._tokens.use(more_tokens)
        self._output.use(more_output)

    def throttled(self, entered_at: float, wait: float | None) -> None:
        now = self._loop.time()
        if wait is None and entered_at <= self._cool_from:
            wait = 0  # It was already in flight when the cool-down began.
        elif wait is None:
            wait = self._unhinted_wait
            self._unhinted_wait = min(2 * wait, LONGEST_UNHINTED_WAIT)
        self._search.refused(entered_at, now, wait)
        self.cool(wait, "The service asked us to slow down")

    def cool(self, seconds: float, reason: str) -> None:
        """Holds back every run."""
        now = self._loop.time()
        if now + seconds > self._cool_until:
            self._cool_from, self._cool_until, self._cooling_for = now, now + seconds, reason

    def cooling_seconds(self) -> float:
        return max(0, self._cool_until - self._loop.time())

    def pace(self) -> Pace:
        cooling = self.cooling_seconds()
        return Pace(
            waiting=self._cooling_for if cooling else None,
            until=time.time() + cooling if cooling else None,
            rpm=self._requests.limit,
            tpm=self._tokens.limit,
            rpm_used=self._requests.share_used(),
            tpm_used=self._tokens.share_used(),
        )

    def close(self) -> None:
        for meter in self._meters:
            meter.close()

    async def _cool_down(self) -> None:
        while seconds := self.cooling_seconds():  # noqa: ASYNC110  It may be extended meanwhile.
            await asyncio.sleep(max(seconds, 0.001))
        self._review()
        for meter in self._meters:
            meter.restart()

    def _review(self) -> None:
        self._reviewed = now = self._loop.time()
        members, announced = self._members, self._announced.get
        rate = self._search.rate(now)
        learned = rate and rate * 60 / SHARE
        self._concurrency = min(member.concurrency for member in members)
        self._requests.set_limit(_lowest(learned, announced("requests"), *(m.rpm for m in members)))
        self._tokens.set_limit(_lowest(announced("tokens"), *(m.tpm for m in members)))
        self._output.set_limit(announced("output"))


def _lowest(*limits: float | None) -> float | None:
    return min(filter(None, limits), default=None)
