"""Send one run's calls through a vendor's batch API."""

import asyncio
import contextlib
import time
import uuid
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from doxa.adapters.batches import QueueFull
from doxa.adapters.failures import Garbled, Rejected, Throttled, Unavailable, Unreachable
from doxa.adapters.service import MALFORMED, Service
from doxa.adapters.types import CallError, PassingError, Reply, RequestError, SetupError
from doxa.adapters.wire import Json
from doxa.daemon.budget import Budget
from doxa.daemon.hosted_sender import HostedSender, halt_reason
from doxa.daemon.sending import Call, Outcomes, Pace
from doxa.sql import spending
from doxa.sql.spending import StoredBatch

if TYPE_CHECKING:
    from doxa.daemon.writer import Writer

T = TypeVar("T")

MOST_CALLS = 150_000
TOP_UP = 1000
QUIET_SECONDS = 1.0
"""A batch goes once no call has come for this long."""
FIRST_POLL_SECONDS = 0.25
LONGEST_POLL_SECONDS = 60
TRIES = 5
KEPT_SECONDS = 29 * 86_400
"""How long vendors keep results."""


@dataclass(eq=False)
class Batch:
    row: StoredBatch
    unclaimed: set[str] = field(default_factory=set)
    """Keys in it that the lane has not asked for since a restart."""
    calls: dict[str, Call] = field(default_factory=dict)
    claimed: asyncio.Event = field(default_factory=asyncio.Event)
    guessed: bool = False
    replies: int = 0


class BatchSender:
    """A batch's row is committed before it is submitted, and removed after its replies are."""

    def __init__(
        self,
        service: Service,
        budget: Budget,
        outcomes: Outcomes,
        writer: "Writer",
        run: int,
        model: str,
        live: HostedSender,
    ) -> None:
        self._service, self._budget, self._outcomes = service, budget, outcomes
        self._writer, self._run, self._model, self._live = writer, run, model, live
        self._api = service.wire.batches(service)
        self._address = f"{service.wire.url('')} {service.wire.settings.model}"
        self._most_requests = self._api.most_requests
        self._waiting: deque[Call] = deque()
        self._open: list[Batch] = []
        self._tries: Counter[str] = Counter()
        self._unfinished = 0
        self._arrived = asyncio.Event()
        self._queue_free = asyncio.Event()
        self._queue_free.set()
        self._trouble: str | None = None
        self._ended = False
        self._loops: set[asyncio.Task[Any]] = set()
        self._steps: set[asyncio.Task[Any]] = set()
        self._start(self._dispatch())

    def room(self) -> int:
        return TOP_UP if not self._ended and self._unfinished + TOP_UP <= MOST_CALLS else 0

    def submit(self, calls: Sequence[Call]) -> None:
        self._unfinished += len(calls)
        self._queue(calls)

    def pace(self) -> Pace:
        if self._trouble or not (requests := sum(len(batch.calls) for batch in self._open)):
            return Pace(waiting=self._trouble or self._live.pace().waiting)
        return Pace(
            waiting=f"{requests:,} requests are in the vendor's batch queue, for up to a day"
        )

    async def stop(self, grace: float) -> None:
        """Open batches go on at the vendor, and the next sender collects them."""
        self._end()
        try:
            await self._live.stop(grace)
            if self._loops or self._steps:
                await asyncio.wait(self._loops | self._steps, timeout=grace)
        finally:
            for step in self._steps:
                step.cancel()

    async def abandon(self) -> None:
        """Asks the vendor to drop what it has not begun. A resumed run still gets the rest."""
        self._end()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(10):
                await asyncio.gather(*self._steps, return_exceptions=True)
                for batch in self._open:
                    if batch.row.batch_id and self._owns(batch) and not batch.guessed:
                        with contextlib.suppress(CallError):
                            await self._api.cancel(batch.row.batch_id)

    def _queue(self, calls: Sequence[Call]) -> None:
        for call in calls:
            holder = next((b for b in reversed(self._open) if call.key in b.unclaimed), None)
            if holder:
                holder.unclaimed.remove(call.key)
                holder.calls[call.key] = call
                holder.claimed.set()
            else:
                self._waiting.append(call)
        self._arrived.set()

    async def _dispatch(self) -> None:
        await self._load()
        while True:
            await self._gathered()
            self._service.check_key()
            if self._waiting[0].request.options and not await self._proven():
                # Missing log-probabilities would otherwise show only once the batch is paid for.
                self._unfinished -= 1
                await self._live.answer(self._waiting.popleft())
                continue
            await self._queue_free.wait()
            await self._send_batch()

    async def _proven(self) -> bool:
        replied = partial(spending.has_replied, run=self._run, model=self._model)
        return bool(self._open) or await self._writer.read(replied)

    async def _load(self) -> None:
        """Takes up open batches, those of other runs too: an edited study shares their keys."""
        found = await self._writer.read(partial(spending.open_batches, service=self._address))
        self._open = [Batch(row, unanswered) for row, unanswered in found]
        if self._open:
            self._service.check_key()
        for batch in list(self._open):
            if batch.row.batch_id is None and not await self._find(batch):
                await self._close(batch)
        for batch in self._open:
            self._follow(batch)
        early, self._waiting = list(self._waiting), deque()
        self._queue(early)

    async def _gathered(self) -> None:
        while True:
            self._arrived.clear()
            if len(self._waiting) >= self._most_requests:
                return
            try:
                await asyncio.wait_for(
                    self._arrived.wait(), QUIET_SECONDS if self._waiting else None
                )
            except TimeoutError:
                return

    async def _send_batch(self) -> None:
        path = self._service.wire.path(self._waiting[0].request)
        await self._budget.wait_for_room(self._worst(self._waiting[0]))
        calls, lines, worst = await self._fill(path)
        if not calls:
            return
        name = f"doxa-{uuid.uuid4().hex}"
        row = StoredBatch(
            self._run, self._model, name, None, self._address, list(calls), worst, time.time()
        )
        batch = Batch(row, calls=calls)
        self._open.append(batch)
        self._budget.hold_batch(worst)
        self._budget.watch_batches(1)
        try:
            await self._writer.write(partial(spending.add_batch, batch=row))
            await self._patiently(lambda: self._step(self._deliver(batch, path, lines)))
        finally:
            self._budget.watch_batches(-1)
        self._follow(batch)

    async def _fill(self, path: str) -> tuple[dict[str, Call], list[bytes], float]:
        """Takes the waiting calls that fit into one batch, and into the budget."""
        calls: dict[str, Call] = {}
        lines: list[bytes] = []
        others: list[Call] = []
        size, worst = 0, 0.0
        while self._waiting and len(calls) < self._most_requests:
            call = self._waiting.popleft()
            if self._service.wire.path(call.request) != path:
                others.append(call)
                continue
            try:
                line = self._api.line(call.key, path, await self._service.body(call.request))
            except RequestError as error:
                self._outcomes.erred(call, error, time.time())
                self._give_up(call)
                continue
            cost = self._worst(call)
            size += len(line) + 1
            if (calls and size > self._api.most_bytes) or not self._budget.fits(
                cost and worst + cost
            ):
                others.append(call)
                break
            calls[call.key] = call
            lines.append(line)
            worst += cost or 0
            if len(calls) % TOP_UP == 0:
                await asyncio.sleep(0)
        self._waiting.extendleft(reversed(others))
        if calls and not self._budget.fits(worst):  # Another model took the room meanwhile.
            self._waiting.extendleft(reversed(calls.values()))
            return {}, [], 0
        return calls, lines, worst

    def _worst(self, call: Call) -> float | None:
        return self._service.tariff.worst(self._service.wire.size(call.request))

    async def _deliver(self, batch: Batch, path: str, lines: list[bytes]) -> None:
        try:
            batch.row.batch_id = await self._api.submit(batch.row.name, path, lines)
        except (SetupError, RequestError):
            await self._close(batch)
            raise
        except (Throttled, Unreachable):
            raise
        except (PassingError, *MALFORMED):
            await asyncio.sleep(QUIET_SECONDS)  # It may have arrived, and needs time to be listed.
            if await self._find(batch):
                return
            raise
        await self._writer.write(partial(spending.confirm_batch, batch=batch.row))

    async def _find(self, batch: Batch) -> bool:
        row = batch.row
        known = {other.row.batch_id or "" for other in self._open}
        find = partial(self._api.find, row.name, len(row.keys), row.created_at, known)
        row.batch_id = await self._patiently(find)
        batch.guessed = not self._api.finds_exactly
        return row.batch_id is not None

    def _follow(self, batch: Batch) -> None:
        self._start(self._see_through(batch))

    async def _see_through(self, batch: Batch) -> None:
        if batch.calls:
            batch.claimed.set()
        while batch.calls or batch.unclaimed:
            await batch.claimed.wait()
            self._budget.watch_batches(1)
            try:
                record = await self._awaited(batch)
                await self._patiently(partial(self._collect_whole, batch, record))
            finally:
                self._budget.watch_batches(-1)
        await self._close(batch)

    async def _awaited(self, batch: Batch) -> Json | None:
        """The ended batch's record, or None if it is out of reach for good."""
        delay = FIRST_POLL_SECONDS
        while True:
            await asyncio.sleep(delay)
            delay = min(delay * 1.3, LONGEST_POLL_SECONDS)
            if time.time() - batch.row.created_at > KEPT_SECONDS:
                return None
            try:
                if record := await self._patiently(
                    partial(self._api.ended, batch.row.batch_id or "")
                ):
                    return record
            except SetupError as error:
                if not self._owns(batch):  # It may have been made with another key.
                    return None
                raise SetupError(
                    f"Batch {batch.row.batch_id} cannot be read. It needs the key that it was "
                    f"made with. {error}"
                ) from None

    async def _collect_whole(self, batch: Batch, record: Json | None) -> None:
        await self._step(self._collect(batch, record))

    async def _collect(self, batch: Batch, record: Json | None) -> None:
        batch.claimed.clear()
        wanted = set(batch.calls)
        failed: list[tuple[Call, CallError]] = []
        refusal = record and self._api.refusal(record)
        if record is None or refusal:
            if record is None and self._owns(batch):
                self._budget.charge(batch.row.worst, None)
            wanted |= batch.unclaimed
            batch.unclaimed.clear()
        else:
            async for key, result in self._api.results(record):
                if key in batch.calls and (error := self._take(batch, batch.calls[key], result)):
                    wanted.add(key)
                    failed.append((batch.calls[key], error))
        fatal = self._judge(batch, failed) or self._turned_down(batch, refusal or None)
        unanswered = [batch.calls.pop(key) for key in list(batch.calls) if key in wanted]
        await self._budget.secure()
        if not (batch.calls or batch.unclaimed):
            await self._close(batch)
        if fatal:
            raise fatal
        self._queue(unanswered)

    def _take(self, batch: Batch, call: Call, found: Json | CallError) -> CallError | None:
        """Reports one result. Returns its error, if it has one."""
        service = self._service
        if isinstance(found, CallError):
            result = service.failed(call.request, found)
        else:
            result = service.read(call.request, found, {})
        self._budget.charge(
            self._worst(call) or 0, None if result.bill_unknown else result.cost or 0
        )
        if not isinstance(result.outcome, Reply):
            self._outcomes.erred(call, result.outcome, batch.row.created_at, result.cost)
            return result.outcome
        del batch.calls[call.key]
        batch.replies += 1
        self._unfinished -= 1
        self._outcomes.replied(call, result.outcome, batch.row.created_at)
        return None

    def _judge(self, batch: Batch, failed: list[tuple[Call, CallError]]) -> CallError | None:
        """Gives up the calls that are at fault themselves. Returns the set-up's fault, if any."""
        for _, error in failed:
            if isinstance(error, SetupError):
                return error
        if failed and not batch.replies and all(isinstance(e, Rejected) for _, e in failed):
            return SetupError(f"The service refuses the study's requests. {failed[0][1]}")
        for call, error in failed:
            self._tries[call.key] += 1
            if isinstance(error, RequestError) or self._tries[call.key] >= TRIES:
                del batch.calls[call.key], self._tries[call.key]
                self._give_up(call)
        return None

    def _turned_down(self, batch: Batch, refusal: CallError | None) -> CallError | None:
        if not isinstance(refusal, QueueFull):
            return refusal
        if any(other.calls for other in self._open if other is not batch):
            self._queue_free.clear()
        elif len(batch.row.keys) == 1:
            return refusal
        else:
            self._most_requests = min(self._most_requests, len(batch.row.keys) // 2)
        return None

    async def _close(self, batch: Batch) -> None:
        if batch not in self._open:
            return
        self._open.remove(batch)
        if batch.replies or not any(other.calls for other in self._open):
            self._queue_free.set()
        if self._owns(batch):
            self._budget.hold_batch(-batch.row.worst)
            await self._writer.write(partial(spending.remove_batch, batch=batch.row))

    def _owns(self, batch: Batch) -> bool:
        return (batch.row.run, batch.row.model) == (self._run, self._model)

    def _give_up(self, call: Call) -> None:
        self._unfinished -= 1
        self._outcomes.gave_up(call)

    async def _patiently(self, action: Callable[[], Awaitable[T]]) -> T:
        """Tries until the service answers, for however long it is down."""
        delay = FIRST_POLL_SECONDS
        while True:
            try:
                done = await action()
            except MALFORMED:
                error: CallError = Garbled("The service's reply is not what its batch API sends.")
            except PassingError as passing:
                error = self._service.cleaned(passing)
            else:
                self._trouble = None
                return done
            self._trouble = str(error)
            hint = error.wait if isinstance(error, Unavailable) else None
            await asyncio.sleep(max(delay, hint or 0))
            delay = min(delay * 2, LONGEST_POLL_SECONDS)

    async def _step(self, work: Coroutine[Any, Any, None]) -> None:
        """Runs work that `stop` lets finish, if it can within its grace."""
        step = asyncio.create_task(work)
        self._steps.add(step)
        step.add_done_callback(self._steps.discard)
        await asyncio.shield(step)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._loops.add(task)
        task.add_done_callback(self._loop_done)

    def _loop_done(self, task: asyncio.Task[Any]) -> None:
        self._loops.discard(task)
        error = None if task.cancelled() else task.exception()
        if isinstance(error, Exception) and not self._ended:
            self._end()
            cleaned = self._service.cleaned(error) if isinstance(error, CallError) else error
            self._outcomes.halt(halt_reason(cleaned))

    def _end(self) -> None:
        self._ended = True
        for task in self._loops:
            task.cancel()
