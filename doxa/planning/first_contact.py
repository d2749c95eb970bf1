"""What would stop a study's models: as far as can be told unasked, and then by one request each."""

import asyncio
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from doxa.adapters.gguf.adapter import GgufAdapter
from doxa.adapters.hosted import prices
from doxa.adapters.hosted.failures import KeyRefused, Learned, NoLogprobs
from doxa.adapters.hosted.http import Pool
from doxa.adapters.hosted.keys import Keys
from doxa.adapters.hosted.provider import Provider, Usage, provider_for
from doxa.adapters.hosted.service import Result, Service
from doxa.adapters.models import GgufModel, HostedModel
from doxa.adapters.types import CallError, Message, Reply, Request, SetupError
from doxa.planning.bundle import Bundle
from doxa.planning.estimate import dry_run, estimate
from doxa.text import count, dollars, in_words

READER_REQUEST = Request((Message("user", "Reply with OK."),))
"""What a reader is asked depends on replies that there are none of yet."""
LITTLE_MASS = 0.5
"""With less on its options, a reply says little of what the model would answer."""
MOST_LESSONS = 8
"""Each changes the request for good, so a service has only a handful to give."""


class Finding(NamedTuple):
    topic: str
    text: str
    state: str = "ok"
    """Or `fails`, if it would stop a run; `caution`; or `unknown`."""


def obstacles(bundle: Bundle) -> Iterator[str]:
    """Why a run would pause a hosted model before its first reply."""
    for name, model in bundle.prepared.hosted().items():
        provider = provider_for(model)
        faults = [_fault(provider, request) for request in _requests(bundle, name)]
        try:
            _keys(provider).check()
        except SetupError as error:
            faults.append(error)
        yield from (f"{name}: {text}" for text in dict.fromkeys(map(str, filter(None, faults))))


def check_model(bundle: Bundle, name: str) -> list[Finding]:
    """A local model's files must have been fetched."""
    model = bundle.prepared.study.models[name]
    if not isinstance(model, HostedModel | GgufModel):
        return [Finding("model", "Its replies are recorded, so nothing was sent.")]
    # The one that asks most of the model. Of those alike, the shortest is the cheapest.
    request = max(_requests(bundle, name), key=lambda r: (_demands(r), -_length(r)))
    if isinstance(model, GgufModel):
        return asyncio.run(_check_local(model, request))
    contact = Contact(provider_for(model), request)
    asyncio.run(contact.make())
    return [*contact.findings(), contact.cost(bundle, name)]


def _requests(bundle: Bundle, name: str) -> list[Request]:
    if name not in bundle.prepared.study.studied:
        return [READER_REQUEST]
    trials = bundle.task.specimens()
    return [ask.request for t in trials for ask in dry_run(bundle, name, t, lambda *_: "...")]


def _demands(request: Request) -> tuple[int, ...]:
    has_image = any(message.image for message in request.messages)
    return len(request.options), has_image, bool(request.schema), request.completion


def _length(request: Request) -> int:
    return sum(len(message.content) for message in request.messages)


def _keys(provider: Provider) -> Keys:
    return Keys(provider, {name: os.environ.get(name, "") for name in provider.secret_variables()})


def _fault(provider: Provider, request: Request) -> SetupError | None:
    try:
        provider.check_request(request)
    except SetupError as error:
        return error
    return None


async def _check_local(model: GgufModel, request: Request) -> list[Finding]:
    adapter = GgufAdapter(model)
    try:
        (outcome,) = await adapter.answer([request])
    except CallError as error:
        return [Finding("model", str(error), "fails")]
    finally:
        await adapter.close()
    if not isinstance(outcome, Reply):
        return [Finding("model", str(outcome), "fails")]
    return [
        Finding("model", f"{outcome.served_model} answered on this computer, at no cost."),
        *_cut_short(outcome),
        _probabilities(request, outcome),
    ]


@dataclass
class Contact:
    """One request to a hosted model, sent as a run would send it."""

    provider: Provider
    request: Request
    lessons: list[str] = field(default_factory=list)
    paid: float = 0
    seconds: float = 0

    def __post_init__(self) -> None:
        self._pool = Pool(self.provider.address)
        self._service = Service(self.provider, _keys(self.provider), self._pool, batch=False)
        self._result = Result(CallError("Nothing was sent."))
        self._sent = False

    async def make(self) -> None:
        service = self._service
        try:
            service.keys.check()
        except SetupError as error:
            self._result = Result(KeyRefused(str(error)))
            return
        try:
            for _ in range(MOST_LESSONS):
                draft, start = await service.draft(self.request), time.monotonic()
                self._result, self._sent = await service.ask(self.request, draft), True
                self.seconds = time.monotonic() - start
                self.paid += self._result.cost or 0
                if not isinstance(self._result.outcome, Learned):
                    break
                self.lessons.append(str(self._result.outcome).partition(" HTTP")[0])
        except CallError as error:
            self._result = service.failed(error)
        finally:
            await self._pool.close()

    def findings(self) -> Iterator[Finding]:
        outcome, host = self._result.outcome, self.provider.address.netloc
        keys = self._service.keys
        sent = [f"{name} (from {keys.source(name)})" for name in keys.sent]
        if isinstance(outcome, KeyRefused):
            yield Finding("key", str(outcome), "fails")
        elif isinstance(outcome, Reply) or self._result.usage:
            yield Finding(
                "key", f"{host} took {in_words(sent)}." if sent else f"{host} needs none."
            )
        else:
            yield Finding("key", f"{in_words(sent) or 'None is set'}, for {host}.", "unknown")
        if isinstance(outcome, Reply):
            who, route = outcome.served_model, (outcome.sent_as or "").partition(";")[0]
            said = f"{who or 'A model that gave no name'} answered in {self.seconds:.1f} s"
            yield Finding("model", " ".join([f"{said}, through {route}.", *self.lessons]))
            yield from _cut_short(outcome)
        elif isinstance(outcome, KeyRefused | NoLogprobs):
            yield Finding("model", "No answer was read.", "unknown")
        else:
            yield Finding("model", str(outcome), "fails")
        # A key that fails need not hide what is known without one.
        known = _fault(self.provider, self.request)
        yield _probabilities(self.request, known if isinstance(known, NoLogprobs) else outcome)
        yield self._limits()

    def _limits(self) -> Finding:
        settings, limits = self.provider.settings, self._service.limits
        names = {"requests": "requests", "tokens": "tokens", "output": "output tokens"}
        parts = []
        if limits:
            stated = in_words([f"{limit:,.0f} {names[name]}" for name, limit in limits.items()])
            parts.append(f"The service allows {stated} a minute.")
        own = {"requests": settings.rpm, "tokens": settings.tpm}
        if chosen := [f"{limit:,.0f} {name}" for name, limit in own.items() if limit]:
            parts.append(f"The study allows {in_words(chosen)} a minute.")
        if parts:
            return Finding("limits", " ".join(parts))
        return Finding("limits", "None is stated. A run learns them from refusals.", "unknown")

    def cost(self, bundle: Bundle, name: str) -> Finding:
        usage = self._result.usage
        if usage is None:
            text = "Not measured." if self._sent else "Nothing was sent."
            return Finding("cost", text, "unknown")
        tokens = f"{count(usage.input, 'token')} in and {usage.output:,} out"
        if (cost := self._result.cost) is None:
            advice = "Give the model a `price` to have costs counted."
            return Finding("cost", f"{tokens}, at an unknown price. {advice}", "unknown")
        tier = f", on the {usage.tier} tier" if usage.tier in prices.TIERS else ""
        spent = f"This check cost {_fine_dollars(self.paid)} ({tokens}{tier})."
        if name not in bundle.prepared.study.studied or not isinstance(self._result.outcome, Reply):
            return Finding("cost", spent)
        total, trials = self._whole_study(bundle, name, usage, cost), len(bundle.task.trials)
        return Finding(
            "cost",
            f"About {_fine_dollars(total / trials)} a trial, and {dollars(total)} for all "
            f"{trials:,}, going by this one reply. {spent}",
        )

    def _whole_study(self, bundle: Bundle, name: str, usage: Usage, cost: float) -> float:
        """The plan's tokens, corrected by the service's count. Each reply is as long as this."""
        planned, guess = estimate(bundle, name), prices.usages(self.provider, self.request)[0]
        read = planned.input_tokens * usage.input / guess.input
        written = max(planned.output_tokens.low, planned.calls * usage.output)
        share = prices.BATCH_SHARE if self.provider.settings.batch else 1
        if usage.dollars is not None or not (rates := self._service.tariff.rates(usage.input)):
            return share * cost * (read + written) / (usage.input + usage.output)
        return share * (read * rates.input + written * rates.output) / prices.MILLION


def _cut_short(reply: Reply) -> Iterator[Finding]:
    if reply.finish == "length":
        yield Finding("reply", "It reached the output cap. Raise max_tokens.", "caution")
    elif reply.finish == "refusal":
        yield Finding("reply", "The model refused the study's prompt.", "caution")


def _probabilities(request: Request, outcome: Reply | CallError) -> Finding:
    topic = "probabilities"
    if isinstance(outcome, NoLogprobs):
        return Finding(topic, str(outcome), "fails")
    if not request.options:
        return Finding(topic, "The study does not ask for them.", "unused")
    if not isinstance(outcome, Reply) or outcome.probabilities is None:
        return Finding(topic, "None came.", "unknown")
    mass, options = sum(outcome.probabilities), count(len(request.options), "option")
    text = f"It put {mass:.0%} of its probability on the {options}."
    if mass < LITTLE_MASS:
        return Finding(topic, f'{text} Reword the prompt, or use answer = "text".', "caution")
    return Finding(topic, text)


def _fine_dollars(amount: float) -> str:
    """One request often costs less than a hundredth of a cent."""
    return f"${amount:.6f}" if 0 < amount < 0.001 else dollars(amount)
