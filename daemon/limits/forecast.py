"""What a request will count against limits and budget, learned from the replies so far."""

from typing import NamedTuple

from doxa.adapters.hosted.prices import MILLION
from doxa.adapters.hosted.provider import Size, Usage
from doxa.adapters.hosted.service import Result, Service
from doxa.adapters.types import Request

MEMORY = 50
"""Replies that the averages span."""
RUNAWAY_TOKENS = 32_768
"""The reasoning to allow for in each request in flight, at a server that may bill it on top of the
cap. A run's replies so far cannot rule that out, as a later question may be the first hard one."""


class Expected(NamedTuple):
    size: Size
    tokens: int
    output: int
    worst: float | None
    """In dollars."""
    runaway: float
    """The dollars that it could cost on top of that."""


class Forecast:
    def __init__(self, service: Service) -> None:
        self._provider, self._tariff = service.provider, service.tariff
        self._replies = 0
        self._input_factor = 1.0
        self._cached_share = self._output = 0.0
        self._dearest = 0.0

    def paid(self, cost: float | None) -> None:
        """Notes a request's cost, at the full price."""
        self._dearest = max(self._dearest, cost or 0)

    def expect(self, request: Request) -> Expected:
        size = self._provider.size(request)
        read = size.input * self._input_factor
        usage = Usage(
            round(read), min(round(self._output), size.cap), int(read * self._cached_share)
        )
        worst, runaway = self._tariff.worst(size), 0.0
        # A server may add a prompt of its own, or ignore the cap.
        if worst is not None and self._dearest > worst:
            worst = 2 * self._dearest
        if self._provider.may_pass_cap(request) and (rates := self._tariff.rates(size.input)):
            runaway = RUNAWAY_TOKENS * rates.output / MILLION
        return Expected(size, self._provider.counted(size, usage), usage.output, worst, runaway)

    def learn(self, expected: Expected, result: Result) -> tuple[int, int]:
        """Returns how many more tokens, and output tokens, were used than expected."""
        if (usage := result.usage) is None:
            return 0, 0
        self._replies += 1
        weight = 1 / min(self._replies, MEMORY)
        self._input_factor += weight * (
            usage.input / max(expected.size.input, 1) - self._input_factor
        )
        self._cached_share += weight * (usage.cache_read / usage.input - self._cached_share)
        self._output += weight * (usage.output - self._output)
        self.paid(result.cost)
        tokens = self._provider.counted(expected.size, usage)
        return tokens - expected.tokens, usage.output - expected.output
