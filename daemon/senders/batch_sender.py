"""Answer one run's calls from the vendor's open batches, and send the rest in new ones or live."""

import asyncio
import contextlib
import math
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from doxa.adapters.hosted.bodies import Json
from doxa.adapters.hosted.failures import QueueFull, Rejected, Unreadable
from doxa.adapters.hosted.prices import BATCH_SHARE
from doxa.adapters.hosted.service import Service
from doxa.adapters.types import CallError, RequestError, SetupError
from doxa.client.status import Pace
from doxa.client.terms import PETTY_DOLLARS
from doxa.daemon.limits.budget import Payer
from doxa.daemon.limits.cost_watch import FIRST_REPLIES
from doxa.daemon.senders.health import UNREADABLE_CALLS
from doxa.daemon.senders.hosted_sender import HostedSender
from doxa.daemon.senders.sender import Call, Outcomes, Sender, SenderState, halt_reason
from doxa.daemon.senders.vendor_queue import Batch, Leftovers, VendorQueue
from doxa.sql import spending
from doxa.sql.spending import StoredBatch

Work = Coroutine[Any, Any, None]

MOST_CALLS = 150_000
"""Each call's trial stays in memory until its batch has ended."""
TOP_UP = 1000
QUIET_SECONDS = 1.0
"""A batch goes once no call has come for this long."""
TRIES = 5
"""Batches in which a call may fail."""
ABANDON_SECONDS = 10


class BatchSender(Sender):
    """A call is unsorted until the open batches are known. Then it is claimed from one of them,
    waits for a new one, or goes live.

    A batch's row is committed before it is submitted, and removed after its replies are.
    """

    def __init__(
        self,
        service: Service,
        payer: Payer,
        outcomes: Outcomes,
        live: HostedSender,
        handovers: Counter[str],
        *,
        batched: bool,
    ) -> None:
        """`handovers` counts, for each address, the senders that stopped with batches open."""
        self._service, self._outcomes, self._live = service, outcomes, live
        self._payer, self._budget, self._writer = payer, payer.budget, payer.writer
        self._handovers, self._batched = handovers, batched
        self._state = SenderState.SENDING
        self._loops: set[asyncio.Task[None]] = set()
        self._steps: set[asyncio.Task[None]] = set()
        self._vendor = VendorQueue(service, payer.budget, outcomes, live.forecast)
        self._address = f"{service.provider.url('')} {service.provider.settings.model}"
        self._most_requests = self._vendor.api.MOST_REQUESTS
        self._most_queued = math.inf
        self._unsorted: list[Call] = []
        self._waiting: deque[Call] = deque()
        self._open: list[Batch] = []
        self._closed: set[str] = set()
        self._loaded: int | None = None
        """The count of handovers when the open batches were last read."""
        self._given = asyncio.Event()
        self._arrived, self._collected = asyncio.Event(), asyncio.Event()
        self._start(self._sort())
        if batched:
            self._start(self._dispatch())

    def room(self) -> int:
        held = len(self._unsorted) + len(self._waiting) + self._submitted()
        if held + TOP_UP > MOST_CALLS or self._state is not SenderState.SENDING:
            return 0
        return TOP_UP if self._batched else self._live.room()

    def submit(self, calls: Sequence[Call]) -> None:
        if self._unsorted or self._loaded != self._handovers[self._address]:
            self._unsorted += calls
            self._given.set()
        else:
            self._place(calls)

    def pace(self) -> Pace:
        pace, waiting = self._live.pace(), self._vendor.outage
        if not waiting and (requests := self._submitted()):
            waiting = f"{requests:,} requests are in the vendor's queue, for up to a day"
        if self._batched:
            return Pace(waiting=waiting or pace.waiting)
        return replace(pace, waiting=pace.waiting or waiting)

    async def stop(self, grace: float) -> None:
        """Open batches go on at the vendor, and the next sender collects them."""
        try:
            await asyncio.gather(self._stop_tasks(grace), self._live.stop(grace))
        finally:
            self._handovers[self._address] += bool(self._open)

    async def abandon(self) -> None:
        """Asks the vendor to drop what it has not begun."""
        await self._stop_tasks(ABANDON_SECONDS)
        own = [batch.row for batch in await self._stored() if batch.own]
        for row in own:
            await self._writer.write(partial(spending.note_cancelled, batch=row))
        cancels = asyncio.gather(*map(self._vendor.cancel, own), return_exceptions=True)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(cancels, ABANDON_SECONDS)

    def _submitted(self) -> int:
        return sum(len(batch.calls) for batch in self._open)

    def _queued(self) -> int:
        return sum(bool(batch.calls) for batch in self._open)

    def _ids(self) -> set[str]:
        return {batch.row.batch_id for batch in self._open if batch.row.batch_id}

    async def _sort(self) -> None:
        """Holds calls back until every open batch that could answer them is known."""
        while True:
            while self._loaded != (handovers := self._handovers[self._address]):
                await self._load()
                self._loaded = handovers
            calls, self._unsorted = self._unsorted, []
            self._place(calls)
            self._given.clear()
            await self._given.wait()

    def _place(self, calls: Sequence[Call]) -> None:
        rest = []
        for call in calls:
            for batch in reversed(self._open):
                if call.hash in batch.unclaimed:
                    batch.claim(call)
                    break
            else:
                rest.append(call)
        if self._batched:
            self._live.starts.count(rest)
            self._waiting += rest
            self._arrived.set()
        else:
            self._live.submit(rest)

    async def _dispatch(self) -> None:
        while True:
            await self._gathered()
            if first := await self._to_try_first():
                for _ in range(min(first, len(self._waiting))):
                    await self._live.answer(self._waiting.popleft())
                continue
            while self._queued() >= self._most_queued:
                self._collected.clear()
                await self._collected.wait()
            await self._budget.wait_for_room(self._worst(self._waiting[0]))
            await self._send_batch()

    async def _stored(self) -> list[Batch]:
        found = await self._writer.read(partial(spending.open_batches, service=self._address))
        owner = self._payer.run, self._payer.model
        return [Batch(row, hashes, own=(row.run, row.model) == owner) for row, hashes in found]

    async def _load(self) -> None:
        """Takes up open batches, those of other runs too: an edited study shares requests."""
        stored = await self._stored()
        known = self._closed | {batch.row.name for batch in self._open}
        batches = [batch for batch in stored if batch.row.name not in known]
        if batches or self._batched:
            self._service.keys.check()
        self._open += [batch for batch in batches if batch.row.batch_id]
        for batch in batches:
            if not batch.row.batch_id:
                arrived = await self._vendor.find(batch.row, self._ids())
                self._open.append(batch)
                if not arrived:
                    await self._close(batch)
                    continue
            self._start(self._follow(batch))

    async def _gathered(self) -> None:
        while len(self._waiting) < self._most_requests:
            self._arrived.clear()
            try:
                await asyncio.wait_for(
                    self._arrived.wait(), QUIET_SECONDS if self._waiting else None
                )
            except TimeoutError:
                return

    def _worst(self, call: Call) -> float | None:
        worst = self._live.forecast.expect(call.request).worst
        return worst and worst * BATCH_SHARE

    async def _to_try_first(self) -> int:
        """How many calls to send at once, for what would otherwise show only after a whole batch
        is paid for: what replies really cost, and how the service wants to be asked."""
        call = self._waiting[0]
        costly = (self._worst(call) or 0) * len(self._waiting) > PETTY_DOLLARS
        capped = self._budget.dollars is not None
        provider = self._service.provider
        if costly or (capped and provider.may_pass_cap(call.request)):
            is_first = not (self._open or (await self._payer.past()).replied)
            if is_first:
                return FIRST_REPLIES
        return int(provider.is_guessing(call.request))

    async def _send_batch(self) -> None:
        path = self._service.provider.path(self._waiting[0].request)
        calls, lines, worst = await self._fill(path)
        if not (calls and self._budget.fits(worst)):  # Another model may have taken the room.
            self._waiting.extendleft(reversed(calls))
            return
        name, hashes = f"doxa-{uuid.uuid4().hex}", [call.hash for call in calls]
        row = StoredBatch(
            run=self._payer.run,
            model=self._payer.model,
            account=self._budget.account,
            name=name,
            service=self._address,
            hashes=hashes,
            worst=worst,
            created_at=time.time(),
        )
        batch = Batch(row, set(hashes), own=True, behind=self._queued())
        self._open.append(batch)
        for call in calls:
            batch.claim(call)
        self._budget.hold_batch(name, worst)
        with self._budget.expecting():
            await self._writer.write(partial(spending.add_batch, batch=row))
            await self._complete(partial(self._submit_batch, batch, path, lines))
            self._start(self._follow(batch))
            await asyncio.sleep(0)  # So that the budget never sees the batch unattended.

    async def _fill(self, path: str) -> tuple[list[Call], list[bytes], float]:
        """Takes the waiting calls that fit into one batch, and into the budget."""
        calls: list[Call] = []
        lines, others, size, worst = [], [], 0, 0.0
        while self._waiting and len(calls) < self._most_requests:
            call = self._waiting.popleft()
            if self._service.provider.path(call.request) != path:
                others.append(call)
            elif line := await self._line(call, path):
                size, cost = size + len(line) + 1, self._worst(call) or 0
                too_large = calls and size > self._vendor.api.MOST_BYTES
                if too_large or not self._budget.fits(worst + cost):
                    others.append(call)
                    break
                calls.append(call)
                lines.append(line)
                worst += cost
                if len(calls) % TOP_UP == 0:
                    await asyncio.sleep(0)
        self._waiting.extendleft(reversed(others))
        return calls, lines, worst

    async def _line(self, call: Call, path: str) -> bytes | None:
        try:
            draft = await self._service.draft(self._live.starts.marked(call, awaited=False))
            line = self._vendor.api.line(call.hash, path, draft.body)
        except RequestError as error:
            self._outcomes.erred(call, error, time.time())
            self._outcomes.gave_up(call)
            return None
        return bytes(memoryview(line))  # orjson leaves 4 kB behind even the shortest.

    async def _submit_batch(self, batch: Batch, path: str, lines: list[bytes]) -> None:
        try:
            confirmed = await self._vendor.submit(batch, path, lines, self._ids())
        except (SetupError, RequestError):
            if not batch.may_have_arrived:
                await self._close(batch)
            raise
        if confirmed:
            await self._writer.write(partial(spending.confirm_batch, batch=batch.row))

    async def _follow(self, batch: Batch) -> None:
        """Until the lane has asked for all that is in it, and has been told what came of that."""
        while batch.calls or batch.unclaimed:
            if not batch.calls:
                batch.claimed.clear()
                await batch.claimed.wait()
            with self._budget.expecting():
                await self._complete(partial(self._collect, batch, await self._vendor.ended(batch)))
        await self._close(batch)

    async def _collect(self, batch: Batch, record: Json | None) -> None:
        left = await self._vendor.collect(batch, record)
        await self._budget.secure()
        if not (batch.calls or batch.unclaimed):
            await self._close(batch)
        self._shrink_if_turned_down(batch, left.refusal)
        if left.never_run and record and self._vendor.api.was_cancelled(record):
            await self._pause_if_news(batch)
        self._place([*self._worth_retrying(batch, left), *left.never_run])
        self._collected.set()

    async def _pause_if_news(self, batch: Batch) -> None:
        """Whoever cancels a batch at the vendor wants the spending to stop. They are told once."""
        if not batch.row.cancelled:
            await self._writer.write(partial(spending.note_cancelled, batch=batch.row))
            raise SetupError(
                f"Batch {batch.row.batch_id} was cancelled at the vendor. What it had finished is "
                "kept, and resuming submits the rest again."
            )

    def _worth_retrying(self, batch: Batch, left: Leftovers) -> list[Call]:
        """Gives up the calls that are at fault themselves, and raises the set-up's fault."""
        errors = list(left.failed.values())
        if fault := next((error for error in errors if isinstance(error, SetupError)), None):
            raise fault
        if errors and not batch.replies and all(isinstance(error, Rejected) for error in errors):
            raise SetupError(f"The service refuses the study's requests. {errors[0]}")
        unreadable = [error for error in errors if isinstance(error, Unreadable)]
        if len(unreadable) >= UNREADABLE_CALLS and not batch.replies:
            raise SetupError(f"No reply of a batch could be read. {unreadable[0]}")
        again = []
        for call, error in left.failed.items():
            call.failures += 1
            # A batch's reply is not damaged on its way, so buying it again would not help.
            if isinstance(error, RequestError | Unreadable) or call.failures >= TRIES:
                self._outcomes.gave_up(call)
            else:
                again.append(call)
        return again

    def _shrink_if_turned_down(self, batch: Batch, refusal: CallError | None) -> None:
        if refusal is None:
            return
        if not isinstance(refusal, QueueFull):
            raise refusal
        if batch.behind:
            self._most_queued = min(self._most_queued, batch.behind)
        elif len(batch.row.hashes) == 1:
            raise refusal
        else:
            self._most_requests = min(self._most_requests, len(batch.row.hashes) // 2)

    async def _close(self, batch: Batch) -> None:
        if batch not in self._open:
            return
        self._open.remove(batch)
        if batch.own:
            self._closed.add(batch.row.name)  # A read under way may still show its row.
            self._budget.release_batch(batch.row.name)
            await self._writer.write(partial(spending.remove_batch, batch=batch.row))

    def _start(self, loop: Work) -> None:
        """Runs work that may be cancelled at any point. If it fails, all work ends."""
        task = asyncio.create_task(loop)
        self._loops.add(task)
        task.add_done_callback(self._loop_done)

    async def _complete(self, step: Callable[[], Work]) -> None:
        """Runs work that is let finish if it can, since taking it up again is costly."""

        async def shielded() -> None:
            task = asyncio.create_task(step())
            self._steps.add(task)
            task.add_done_callback(self._steps.discard)
            await asyncio.shield(task)

        await self._vendor.retrying(shielded)

    async def _stop_tasks(self, grace: float) -> None:
        self._drain()
        try:
            if self._loops or self._steps:
                await asyncio.wait(self._loops | self._steps, timeout=grace)
        finally:
            self._state = SenderState.STOPPED
            for step in self._steps:
                step.cancel()

    def _loop_done(self, task: asyncio.Task[None]) -> None:
        self._loops.discard(task)
        error = None if task.cancelled() else task.exception()
        if isinstance(error, Exception) and self._state is SenderState.SENDING:
            self._drain()
            self._outcomes.halt(halt_reason(error))

    def _drain(self) -> None:
        self._state = SenderState.DRAINING
        for task in self._loops:
            task.cancel()
