"""What requests cost."""

import time
from functools import lru_cache
from typing import Any, NamedTuple

from doxa.adapters.hosted.provider import Provider, Size, Usage, provider_for
from doxa.adapters.models import HostedModel, Price
from doxa.adapters.types import Request

MILLION = 1_000_000
BATCH_SHARE = 0.5
CACHE_WRITE_FACTOR = 1.25
"""What the vendors that charge for writing to their cache add to the price of input."""


class Rates(NamedTuple):
    """Dollars per million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float


class Tariff:
    """One model's prices: the study's own, or else the vendor's list."""

    def __init__(self, provider: Provider) -> None:
        settings = provider.settings
        self._share = BATCH_SHARE if settings.batch else 1
        self._own = settings.price and _own_rates(settings.price)
        tier = str(settings.extra.get("service_tier", ""))
        self._listing = (provider.url(""), provider.PRICE_LIST, settings.model, tier)

    def rates(self, input_tokens: int) -> Rates | None:
        """Before any batch discount. List prices vary with a prompt's length and with the hour."""
        thousands = max(1, -(-input_tokens // 1000))
        return self._own or _list_rates(*self._listing, thousands * 1000, time.time() // 900)

    def cost(self, usage: Usage) -> float | None:
        if usage.dollars is not None and not self._own:
            return usage.dollars
        if (rates := self.rates(usage.input)) is None:
            return None
        return self._share * (
            max(0, usage.input - usage.cache_read - usage.cache_write) * rates.input
            + usage.cache_read * rates.cache_read
            + usage.cache_write * rates.cache_write
            + usage.output * rates.output
        ) / MILLION  # fmt: skip

    def worst(self, size: Size) -> float | None:
        """The most that a request can cost."""
        if (rates := self.rates(size.most_input)) is None:
            return None
        dearest = max(rates.input, rates.cache_write)
        return self._share * (size.most_input * dearest + size.cap * rates.output) / MILLION


def price(settings: HostedModel) -> Price | None:
    """What the model charges for short prompts, after any batch discount."""
    if (rates := Tariff(provider_for(settings)).rates(0)) is None:
        return None
    share = BATCH_SHARE if settings.batch else 1
    return Price(input=rates.input * share, output=rates.output * share)


def usages(provider: Provider, request: Request) -> tuple[Usage, Usage]:
    """What a request uses if its reply is short and has no reasoning, and if it fills its cap."""
    size = provider.size(request)
    read = size.input + 4 * len(request.messages)
    # The room for an answer is generous, and a terse reply uses a small part of it.
    short = min(size.cap, 2 if request.options else max(2, request.answer_tokens // 16))
    return Usage(read, short), Usage(read, size.cap)


def _own_rates(price: Price) -> Rates:
    cache_read = price.input if price.cached_input is None else price.cached_input
    return Rates(price.input, price.output, cache_read, price.input * CACHE_WRITE_FACTOR)


@lru_cache(maxsize=1024)
def _list_rates(
    url: str, vendor: str | None, model: str, tier: str, tokens: int, _quarter_hour: float
) -> Rates | None:
    """genai-prices is too slow to ask for each reply, so its rates are measured and kept."""
    import genai_prices

    def dollars(by_url: bool, **counts: int) -> float:
        usage = genai_prices.Usage(input_tokens=tokens, **counts)
        context = {"service_tier": tier} if tier else None
        seller: dict[str, Any] = {"provider_api_url": url} if by_url else {"provider_id": vendor}
        found = genai_prices.calc_price(usage, model, price_context=context, **seller)
        return float(found.total_price)

    # An unknown host that serves a vendor's model is taken for a gateway to that vendor.
    for by_url in (True, False) if vendor else (True,):
        try:
            plain = dollars(by_url)
        except LookupError:
            continue
        return Rates(
            plain * MILLION / tokens,
            round(dollars(by_url, output_tokens=MILLION) - plain, 9),
            dollars(by_url, cache_read_tokens=tokens) * MILLION / tokens,
            dollars(by_url, cache_write_tokens=tokens) * MILLION / tokens,
        )
    return None
