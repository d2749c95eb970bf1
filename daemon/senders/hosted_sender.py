"""Stream one run's calls to a hosted model."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import orjson

from doxa.adapters.hosted.failures import Lost, Rejected, Throttled, Unavailable, cleaned
from doxa.adapters.hosted.service import Result, Service
from doxa.adapters.types import (
    CallError,
    Message,
    PassingError,
    Reply,
    Request,
    RequestError,
    SetupError,
)
from doxa.client.status import Pace
from doxa.daemon.limits.budget import Budget, Held
from doxa.daemon.limits.expected_use import Forecast, Quote
from doxa.daemon.limits.gate import Gate
from doxa.daemon.senders.health import Health, Job
from doxa.daemon.senders.sender import Call, Outcomes
from doxa.sql.spending import Past

log = logging.getLogger(__name__)

SMALLEST_TOP_UP, LARGEST_TOP_UP = 250, 1000
FIRST_GAP_SECONDS = 0.002
LAUNCHED_AT_ONCE = 16
"""None of a wave of requests leaves until all of it is prepared, so waves are kept small."""
REJECTIONS_AT_FIRST = 3
REJECTIONS_LATER = 20
"""So many unexplained refusals in a row are the set-up's fault, not the requests'."""


class Attempt(NamedTuple):
    job: Job
    request: Request
    quote: Quote
    held: Held
    entered_at: float
    sent_at: float


class HostedSender:
    def __init__(
        self,
        service: Service,
        gate: Gate,
        budget: Budget,
        outcomes: Outcomes,
        past: Callable[[], Awaitable[Past]],
        on_stop: Callable[[], None],
    ) -> None:
        self._service, self._gate, self._budget, self._outcomes = service, gate, budget, outcomes
        self._on_stop = on_stop
        self.forecast = Forecast(service)
        self._health = Health()
        self._loop = asyncio.get_running_loop()
        self._fresh: deque[Call] = deque()
        self._again: deque[Job] = deque()
        self._rejected: list[Call] = []
        self._rejection = ""
        self._flying: dict[asyncio.Task[None], Attempt] = {}
        self._unfinished = 0
        self._sound = Request((Message("user", "Reply with OK."),))
        self._changed = asyncio.Event()
        self._ended = self._stopped = False
        gate.join(service.provider.settings)
        self._dispatcher = asyncio.create_task(self._dispatch(past))

    def room(self) -> int:
        # A top-up costs a look-up in the database, so the faster the service, the larger it is.
        top_up = min(max(8 * len(self._flying), SMALLEST_TOP_UP), LARGEST_TOP_UP)
        return top_up if not self._ended and self._unfinished - len(self._flying) < top_up else 0

    def submit(self, calls: Sequence[Call]) -> None:
        self._fresh.extend(calls)
        self._unfinished += len(calls)
        self._changed.set()

    async def answer(self, call: Call) -> None:
        """Submits one call, and waits until it has ended."""
        self.submit([call])
        while self._unfinished:
            self._changed.clear()
            await self._changed.wait()

    def pace(self) -> Pace:
        pace = self._gate.pace()
        if pace.waiting or not self._health.trouble:
            return pace
        until = time.time() + max(0, self._health.next_probe - self._loop.time())
        return replace(pace, waiting=self._health.trouble, until=until)

    async def stop(self, grace: float) -> None:
        self._ended = True
        self._dispatcher.cancel()
        try:
            await asyncio.wait([self._dispatcher])
            if self._flying:
                await asyncio.wait(self._flying, timeout=grace)
        finally:
            while self._flying:
                task, attempt = self._flying.popitem()
                task.cancel()
                self._gate.leave()
                self._budget.settle(attempt.held, None)
                error = Lost("The run was stopped before the reply came.")
                self._outcomes.erred(attempt.job.call, error, attempt.sent_at)
            if not self._stopped:
                self._stopped = True
                self._gate.part(self._service.provider.settings)
                self._on_stop()

    async def _dispatch(self, past: Callable[[], Awaitable[Past]]) -> None:
        try:
            self._health.ever_replied, dearest = await past()
            self.forecast.paid(dearest)
            for sent in count():
                job = await self._next()
                try:
                    await self._launch(job)
                except RequestError as error:
                    self._outcomes.erred(job.call, error, time.time())
                    self._give_up(job.call)
                if self._health.is_new:  # So that an unknown limit shows before a burst is refused.
                    await asyncio.sleep(FIRST_GAP_SECONDS)
                elif sent % LAUNCHED_AT_ONCE == 0:
                    await asyncio.sleep(0)
        except Exception as error:
            self._halt(error)

    async def _next(self) -> Job:
        health = self._health
        while True:
            if len(self._flying) >= health.window or not (self._fresh or self._again):
                self._changed.clear()
                await self._changed.wait()
            elif health.trouble and (delay := health.next_probe - self._loop.time()) > 0:
                await asyncio.sleep(max(delay, 0.001))
            # In an outage, untried calls go first, in case it is those tried that are at fault.
            elif self._again and not (health.trouble and self._fresh):
                return self._again.popleft()
            else:
                return Job(self._fresh.popleft())

    async def _launch(self, job: Job) -> None:
        request = job.check or job.call.request
        self._service.check_key()
        body = await self._service.body(request)
        quote = self.forecast.quote(request)
        held = await self._budget.hold(quote.worst, quote.runaway)
        try:
            entered_at = await self._gate.enter(quote.tokens, quote.output)
        except BaseException:
            self._budget.settle(held, 0)
            raise
        task = asyncio.create_task(self._send(request, orjson.dumps(body)))
        self._flying[task] = Attempt(job, request, quote, held, entered_at, time.time())

    async def _send(self, request: Request, body: bytes) -> None:
        try:
            result = await self._service.ask(request, body)
        except Exception as error:
            self._halt(error)
            result = Result(Lost("Doxa could not read the reply."))
        attempt = self._flying.pop(asyncio.current_task())  # type: ignore[arg-type]
        try:
            self._account(attempt, result)
            self._report(attempt, result)
            self._judge_rejections()
        except Exception as error:
            self._halt(error)
        self._changed.set()

    def _account(self, attempt: Attempt, result: Result) -> None:
        self._gate.leave()
        self._gate.announce(self._service.limits)
        self._budget.settle(attempt.held, result.billed)
        if result.usage or isinstance(result.outcome, Reply):
            self._gate.accepted(*self.forecast.learn(attempt.quote, result))

    def _report(self, attempt: Attempt, result: Result) -> None:
        job, outcome = attempt.job, result.outcome
        if not isinstance(outcome, Reply):
            self._outcomes.erred(job.call, outcome, attempt.sent_at, result.cost)
            self._handle(attempt, outcome)
            return
        self._health.succeeded()
        self._sound = attempt.request
        if job.check:
            note = PassingError("After failures, another prompt was sent to check the service.")
            self._outcomes.erred(job.call, note, attempt.sent_at, result.cost)
            self._health.blame(job)
            job.check = None
            self._retry(job)
        else:
            self._unfinished -= 1
            self._outcomes.replied(job.call, outcome, attempt.sent_at)
        self._give_up_rejected()

    def _handle(self, attempt: Attempt, error: CallError) -> None:
        job = attempt.job
        if isinstance(error, SetupError):
            raise error
        if isinstance(error, Throttled):
            self._gate.throttled(attempt.entered_at, error.wait)
            self._health.throttled(error)
            self._retry(job)
        elif isinstance(error, PassingError) or job.check:
            if isinstance(error, Unavailable) and error.wait:
                self._gate.cool(error.wait, "The service is overloaded")
            self._health.failed(error)
            self._retry_or_give_up(job, error)
        elif isinstance(error, Rejected):
            self._rejected.append(job.call)
            self._rejection = str(error)
        else:
            self._give_up(job.call)

    def _retry_or_give_up(self, job: Job, error: CallError) -> None:
        if job.check:
            job.check, job.unexplained = None, 0
        elif self._health.hopeless(job, error):
            self._give_up(job.call)
            return
        elif self._health.in_doubt(job) and not self._fresh:
            job.check = self._sound
            self._again.appendleft(job)
            return
        self._loop.call_later(job.retry_delay(), self._retry, job)

    def _retry(self, job: Job) -> None:
        self._again.append(job)
        self._changed.set()

    def _judge_rejections(self) -> None:
        """Unexplained refusals wait for a success, which shows that the set-up is sound."""
        if not self._rejected:
            return
        sound, last = self._health.ever_replied, len(self._rejected) == self._unfinished
        if len(self._rejected) >= (REJECTIONS_LATER if sound else REJECTIONS_AT_FIRST) or (
            last and not sound
        ):
            raise SetupError(f"The service refuses the study's requests. {self._rejection}")
        if last:
            self._give_up_rejected()

    def _give_up_rejected(self) -> None:
        while self._rejected:
            self._give_up(self._rejected.pop())

    def _give_up(self, call: Call) -> None:
        self._unfinished -= 1
        self._outcomes.gave_up(call)
        self._changed.set()

    def _halt(self, error: Exception) -> None:
        if not self._ended:
            self._ended = True
            self._dispatcher.cancel()
            self._outcomes.halt(halt_reason(error))


def halt_reason(error: Exception) -> str:
    if isinstance(error, CallError):
        return str(cleaned(error))
    log.error("A sender failed", exc_info=error)
    return f"Doxa failed while sending ({type(error).__name__}). The daemon's log has the details."
