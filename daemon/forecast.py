"""What a request will count against limits and budget, learned from the replies so far."""

from typing import NamedTuple

from doxa.adapters.service import Result, Service
from doxa.adapters.types import Request
from doxa.adapters.wire import Size, Usage

MEMORY = 50
"""Replies that the averages span."""


class Quote(NamedTuple):
    size: Size
    tokens: int
    output: int
    worst: float | None
    """In dollars."""


class Forecast:
    def __init__(self, service: Service) -> None:
        self._wire, self._tariff = service.wire, service.tariff
        self._replies = 0
        self._input_factor = 1.0
        self._cached_share = self._output = 0.0
        self._overrun = 1.0

    def quote(self, request: Request) -> Quote:
        size = self._wire.size(request)
        read = size.input * self._input_factor
        usage = Usage(
            round(read), min(round(self._output), size.cap), int(read * self._cached_share)
        )
        worst = self._tariff.worst(size)
        return Quote(
            size, self._wire.counted(size, usage), usage.output, worst and worst * self._overrun
        )

    def learn(self, quote: Quote, result: Result) -> tuple[int, int]:
        """Returns how many more tokens, and output tokens, were used than quoted."""
        if (usage := result.usage) is None:
            return 0, 0
        self._replies += 1
        weight = 1 / min(self._replies, MEMORY)
        self._input_factor += weight * (usage.input / max(quote.size.input, 1) - self._input_factor)
        self._cached_share += weight * (usage.cache_read / usage.input - self._cached_share)
        self._output += weight * (usage.output - self._output)
        # A server may add a prompt of its own, or ignore the cap. Its first reply, which comes
        # alone, shows that before the budget is at risk.
        if quote.worst and result.cost and result.cost > quote.worst:
            self._overrun = max(
                self._overrun, 2 * result.cost / (self._tariff.worst(quote.size) or 1)
            )
        return self._wire.counted(quote.size, usage) - quote.tokens, usage.output - quote.output
