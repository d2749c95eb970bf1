"""What requests cost."""

import re
import time
from functools import lru_cache
from typing import Any, NamedTuple

from doxa.adapters.hosted.provider import Provider, Size, Usage, provider_for
from doxa.adapters.models import HostedModel, Price
from doxa.adapters.types import Request

MILLION = 1_000_000
BATCH_SHARE = FLEX_SHARE = 0.5
TIERS = ("flex", "priority", "fast")
"""Those that are not at the standard price."""
REGIONAL_FACTOR = 1.1
"""What OpenAI, Anthropic and Vertex AI add for keeping requests in one region."""
MOST_SERVINGS = 8
"""A router may serve any number of models, and each is looked at before every request."""
CACHE_WRITE_FACTOR = 1.25
"""What the vendors that charge for writing to their cache add to the price of input."""


class Rates(NamedTuple):
    """Dollars per million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float

    def times(self, factor: float) -> "Rates":
        return self if factor == 1 else Rates(*(rate * factor for rate in self))


class Serving(NamedTuple):
    """What a price depends on, besides the tokens."""

    model: str
    tier: str | None
    regional: bool


class Tariff:
    """One model's prices: the study's own, or else the vendor's list.

    A reply is priced by the model and the tier that it says served it, and what is yet to be sent
    by the dearest of those so far.
    """

    def __init__(self, provider: Provider, *, batch: bool | None = None) -> None:
        self._provider, settings = provider, provider.settings
        self._batch = settings.batch if batch is None else batch
        self._share = BATCH_SHARE if self._batch else 1
        self._own = settings.price and _own_rates(settings.price)
        self._url = provider.url("")
        at_regional_host = re.fullmatch(provider.REGIONAL_HOSTS, provider.address.hostname or "")
        regional = bool(at_regional_host) or settings.extra.get("inference_geo") == "us"
        self._asked = Serving(settings.model, provider.tier(), regional)
        self._servings = {self._asked}

    def rates(self, input_tokens: int) -> Rates | None:
        """Before any batch discount. List prices vary with a prompt's length and with the hour."""
        known = (self._rates(serving, input_tokens) for serving in self._servings)
        return max(filter(None, known), key=sum, default=None)

    def cost(self, usage: Usage, served_model: str | None = None) -> float | None:
        if usage.dollars is not None and not self._own:
            return usage.dollars
        asked = self._asked
        serving = Serving(
            served_model or asked.model, usage.tier or asked.tier, usage.regional or asked.regional
        )
        if len(self._servings) < MOST_SERVINGS:
            self._servings.add(serving)
        if (rates := self._rates(serving, usage.input)) is None:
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

    def _rates(self, serving: Serving, input_tokens: int) -> Rates | None:
        tier = None if self._batch else serving.tier  # A batch is a tier of its own.
        if self._own:  # It is the price of what the study asks for.
            factor = self._factor(tier) / self._factor(self._asked.tier) if tier else 1
            return self._own.times(factor)
        tokens = 1000 * max(1, -(-input_tokens // 1000))
        for model in (serving.model, self._asked.model):
            listing = self._url, self._provider.price_list, model, tokens, time.time() // 900
            if standard := _list_rates(*listing, None):
                rates = _list_rates(*listing, tier) if tier in TIERS else None
                if rates is None or rates == standard:  # The list has tiers for some models only.
                    rates = standard.times(self._factor(tier))
                return rates.times(REGIONAL_FACTOR if serving.regional else 1)
        return None

    def _factor(self, tier: str | None) -> float:
        if tier not in TIERS:
            return 1
        return FLEX_SHARE if tier == "flex" else self._provider.PRIORITY_FACTOR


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
    if not provider.bills_output(request):
        return Usage(read, 0), Usage(read, 0)
    return Usage(read, short), Usage(read, size.cap)


def _own_rates(price: Price) -> Rates:
    cache_read = price.input if price.cached_input is None else price.cached_input
    return Rates(price.input, price.output, cache_read, price.input * CACHE_WRITE_FACTOR)


@lru_cache(maxsize=1024)
def _list_rates(
    url: str, vendor: str | None, model: str, tokens: int, _quarter_hour: float, tier: str | None
) -> Rates | None:
    """genai-prices is too slow to ask for each reply, so its rates are measured and kept."""
    import genai_prices

    def dollars(by_url: bool, **counts: int) -> float:
        usage = genai_prices.Usage(input_tokens=tokens, **counts)
        context = {"service_tier": tier, "speed": tier} if tier else None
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
