"""Stream one run's calls to a hosted model."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from doxa.adapters.hosted.failures import Learned, Lost, Rejected, Throttled, Unavailable
from doxa.adapters.hosted.provider import Draft
from doxa.adapters.hosted.service import Result, Service
from doxa.adapters.types import CallError, PassingError, Reply, Request, RequestError, SetupError
from doxa.client.status import Pace
from doxa.client.terms import PETTY_DOLLARS
from doxa.daemon.limits.budget import Held, Payer
from doxa.daemon.limits.forecast import Expected, Forecast
from doxa.daemon.limits.gate import Gate
from doxa.daemon.senders.health import SOUND_REQUEST, Health, retry_delay
from doxa.daemon.senders.sender import Call, Outcomes, Sender, SenderState, halt_reason
from doxa.daemon.senders.shared_starts import SharedStarts

SMALLEST_TOP_UP, LARGEST_TOP_UP = 250, 2000
FIRST_GAP_SECONDS = 0.002
LAUNCHED_AT_ONCE = 64
"""None of them leaves until all are prepared. But each step is quicker when it is done for many in
a row: with 16, a fast service takes a sixth more CPU."""
REJECTIONS_AT_FIRST = 3
REJECTIONS_LATER = 20
"""So many unexplained refusals in a row are the set-up's fault, not the requests'."""


class Attempt(NamedTuple):
    """One sending of a call, or of its check, while it is in flight."""

    call: Call
    request: Request
    expected: Expected
    held: Held
    entered_at: float
    sent_at: float


class HostedSender(Sender):
    """A call is fresh, then in flight. If it fails, it waits to go again, is set aside as rejected,
    or is given up."""

    def __init__(
        self,
        service: Service,
        gate: Gate,
        payer: Payer,
        outcomes: Outcomes,
        on_stop: Callable[[], None],
    ) -> None:
        self._service, self._gate, self._budget = service, gate, payer.budget
        self._outcomes, self._on_stop = outcomes, on_stop
        self.forecast = Forecast(service)
        self.starts = SharedStarts(service.provider)
        self._health = Health()
        self._loop = asyncio.get_running_loop()
        self._state = SenderState.SENDING
        self._fresh: deque[Call] = deque()
        self._again: deque[Call] = deque()
        self._rejected: list[Call] = []
        self._rejection = ""
        self._flying: dict[asyncio.Task[None], Attempt] = {}
        self._unfinished = 0
        self._sound = SOUND_REQUEST
        self._changed = asyncio.Event()
        gate.join(service.provider.settings)
        self._dispatcher = asyncio.create_task(self._dispatch(payer))

    def room(self) -> int:
        # A top-up costs a look-up in the database, so the faster the service, the larger it is.
        top_up = min(max(8 * len(self._flying), SMALLEST_TOP_UP), LARGEST_TOP_UP)
        backlog = self._unfinished - len(self._flying)
        return top_up if self._state is SenderState.SENDING and backlog < top_up else 0

    def submit(self, calls: Sequence[Call]) -> None:
        self.starts.count(calls)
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
        if pace.waiting or not self._health.outage:
            return pace
        until = time.time() + max(0, self._health.next_probe - self._loop.time())
        return replace(pace, waiting=self._health.outage, until=until)

    async def stop(self, grace: float) -> None:
        self._drain()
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
                self._outcomes.erred(attempt.call, error, attempt.sent_at)
            if self._state is SenderState.DRAINING:
                self._state = SenderState.STOPPED
                self._gate.part(self._service.provider.settings)
                self._on_stop()

    async def _dispatch(self, payer: Payer) -> None:
        try:
            self._health.ever_replied, dearest = await payer.past()
            self.forecast.paid(dearest)
            for sent in count():
                call = await self._next()
                if self.starts.holds(call):
                    continue
                try:
                    await self._launch(call)
                except RequestError as error:
                    self._again += self.starts.release(call, cached=False)
                    self._outcomes.erred(call, error, time.time())
                    self._give_up(call)
                if self._health.is_new:  # So that an unknown limit shows before a burst is refused.
                    await asyncio.sleep(FIRST_GAP_SECONDS)
                elif sent % LAUNCHED_AT_ONCE == 0:
                    await asyncio.sleep(0)
        except Exception as error:
            self._halt(error)

    async def _next(self) -> Call:
        health = self._health
        while True:
            if len(self._flying) >= health.window or not (self._fresh or self._again):
                self._changed.clear()
                await self._changed.wait()
            elif health.outage and (delay := health.next_probe - self._loop.time()) > 0:
                await asyncio.sleep(max(delay, 0.001))
            # In an outage, untried calls go first, in case it is those tried that are at fault.
            elif self._again and not (health.outage and self._fresh):
                return self._again.popleft()
            else:
                return self._fresh.popleft()

    async def _launch(self, call: Call) -> None:
        request = call.check or self.starts.marked(call)
        self._service.keys.check()
        draft = await self._service.draft(request)
        expected = self.forecast.expect(request)
        held = await self._budget.hold(expected.worst, expected.runaway)
        try:
            entered_at = await self._gate.enter(expected.tokens, expected.output)
        except BaseException:
            self._budget.settle(held, 0)
            raise
        task = asyncio.create_task(self._send(request, draft))
        self._flying[task] = Attempt(call, request, expected, held, entered_at, time.time())

    async def _send(self, request: Request, draft: Draft) -> None:
        try:
            result = await self._service.ask(request, draft)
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
            self._gate.accepted(*self.forecast.learn(attempt.expected, result))

    def _report(self, attempt: Attempt, result: Result) -> None:
        call, outcome = attempt.call, result.outcome
        self._again += self.starts.release(call, cached=isinstance(outcome, Reply))
        if not isinstance(outcome, Reply):
            self._outcomes.erred(call, outcome, attempt.sent_at, result.cost)
            self._handle(attempt, outcome)
            return
        is_first = not self._health.has_succeeded
        self._health.succeeded()
        if is_first and self._gate.knows_a_limit:
            self._widen(max(attempt.expected.worst or 0, result.cost or 0))
        self._sound = attempt.request
        if call.check:
            note = PassingError("After failures, another prompt was sent to check the service.")
            self._outcomes.erred(call, note, attempt.sent_at, result.cost)
            self._health.check_passed(call)
            call.check = None
            self._retry(call)
        else:
            self._unfinished -= 1
            self._outcomes.replied(call, outcome, attempt.sent_at)
        self._give_up_rejected()

    def _widen(self, dollars_each: float) -> None:
        """The first reply has shown the set-up sound, and the gate keeps to the limit. But what
        goes out before the run's real cost is known must still be a petty sum."""
        window = self._service.provider.settings.concurrency
        if dollars_each:
            window = min(window, int(PETTY_DOLLARS / dollars_each))
        self._health.window = max(self._health.window, window)

    def _handle(self, attempt: Attempt, error: CallError) -> None:
        call = attempt.call
        if isinstance(error, SetupError):
            raise error
        if isinstance(error, Learned):
            self._retry(call)
        elif isinstance(error, Throttled):
            self._gate.throttled(attempt.entered_at, error.wait)
            self._health.throttled(error)
            self._retry(call)
        elif isinstance(error, PassingError) or call.check:
            if isinstance(error, Unavailable) and error.wait:
                self._gate.cool(error.wait, "The service is overloaded")
            self._health.failed(error)
            self._retry_or_give_up(call, error)
        elif isinstance(error, Rejected):
            self._rejected.append(call)
            self._rejection = str(error)
        else:
            self._give_up(call)

    def _retry_or_give_up(self, call: Call, error: CallError) -> None:
        if call.check:
            call.check, call.unexplained = None, 0
        elif self._health.hopeless(call, error):
            self._give_up(call)
            return
        elif self._health.needs_check(call) and not self._fresh:
            call.check = self._sound
            self._again.appendleft(call)
            return
        self._loop.call_later(retry_delay(call), self._retry, call)

    def _retry(self, call: Call) -> None:
        self._again.append(call)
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
        if self._state is SenderState.SENDING:
            self._drain()
            self._outcomes.halt(halt_reason(error))

    def _drain(self) -> None:
        if self._state is SenderState.SENDING:
            self._state = SenderState.DRAINING
            self._dispatcher.cancel()
