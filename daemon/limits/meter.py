"""Space out one kind of use, such as requests or tokens, to a limit a minute."""

import asyncio
import math

from aiolimiter import AsyncLimiter

SHARE = 0.98
"""Of a limit. The rest allows for requests that bunch up on the way."""
PERIOD = 0.04
"""Seconds' worth that may go at once. Vendors enforce a minute's limit by the second."""
CREDIT_SECONDS = 0.5
LATELY_SECONDS = 10


class Meter:
    """An amount passes whole and is paid off afterwards, while the next one waits.

    So an amount of any size can pass, an overestimate can be given back, and the limiter can be
    swapped for one with another rate, none of which aiolimiter does alone.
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
