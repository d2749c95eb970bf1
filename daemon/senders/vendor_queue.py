"""Batches at a vendor, from their submission to their results."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeVar

from doxa.adapters.hosted.batches import BatchApi
from doxa.adapters.hosted.bodies import MALFORMED, Json
from doxa.adapters.hosted.failures import Learned, Throttled, Unavailable, Unreachable, cleaned
from doxa.adapters.hosted.prices import BATCH_SHARE
from doxa.adapters.hosted.service import Service
from doxa.adapters.types import CallError, PassingError, Reply, SetupError
from doxa.daemon.limits.budget import Budget
from doxa.daemon.limits.forecast import Forecast
from doxa.daemon.senders.sender import Call, Outcomes
from doxa.sql.spending import StoredBatch

T = TypeVar("T")

KEPT_SECONDS = 29 * 86_400
"""How long vendors keep results."""
LISTED_SECONDS = 1.0
"""Time for a new batch to show in the vendor's list."""
FIRST_DELAY, LONGEST_DELAY = 0.25, 60


@dataclass(eq=False)
class Batch:
    row: StoredBatch
    unclaimed: set[str]
    """Hashes in it that the lane has not yet asked for, as after a restart."""
    own: bool
    """Whether this run and model pay for it."""
    behind: int = 0
    """How many of our batches were in the vendor's queue when this one joined it."""
    calls: dict[str, Call] = field(default_factory=dict)
    claimed: asyncio.Event = field(default_factory=asyncio.Event)
    replies: int = 0
    may_have_arrived: bool = False

    def claim(self, call: Call) -> None:
        self.unclaimed.remove(call.hash)
        self.calls[call.hash] = call
        self.claimed.set()


class Leftovers(NamedTuple):
    """The calls that a batch did not answer."""

    failed: dict[Call, CallError]
    never_run: list[Call]
    refusal: CallError | None = None
    """Why the whole batch was turned down."""


class VendorQueue:
    def __init__(
        self, service: Service, budget: Budget, outcomes: Outcomes, forecast: Forecast
    ) -> None:
        """The `forecast` is at the full price."""
        assert service.provider.BATCH_API is not None
        self.api: BatchApi = service.provider.BATCH_API(service.call, service.download)
        self.outage: str | None = None
        """The latest error, while the service is down."""
        self._service, self._budget = service, budget
        self._outcomes, self._forecast = outcomes, forecast

    async def retrying(self, action: Callable[[], Awaitable[T]]) -> T:
        """Tries until the service answers, for however long it is down."""
        delay = FIRST_DELAY
        while True:
            hint = None
            try:
                done = await action()
            except MALFORMED:
                self.outage = "The service's reply is not what its batch API should send."
            except PassingError as error:
                self.outage = str(cleaned(error))
                hint = error.wait if isinstance(error, Unavailable) else None
            else:
                self.outage = None
                return done
            await asyncio.sleep(max(delay, hint or 0))
            delay = min(delay * 2, LONGEST_DELAY)

    async def submit(
        self, batch: Batch, path: str, lines: Sequence[bytes], others: Collection[str]
    ) -> bool:
        """Returns whether the vendor confirmed it. If it may have arrived, looks for it."""
        try:
            batch.row.batch_id = await self.api.submit(batch.row.name, path, lines)
        except (Learned, Throttled, Unreachable):
            raise
        except (PassingError, *MALFORMED):
            batch.may_have_arrived = True
            await asyncio.sleep(LISTED_SECONDS)
            if not await self.find(batch.row, others):
                batch.may_have_arrived = False
                raise
            return False
        return True

    async def find(self, row: StoredBatch, others: Collection[str]) -> bool:
        """Looks for it among the vendor's batches, apart from those with these ids."""
        find = partial(self.api.find, row.name, len(row.hashes), row.created_at, others)
        row.batch_id = await self.retrying(find)
        return row.batch_id is not None

    async def cancel(self, row: StoredBatch) -> None:
        # A batch that can only be guessed at may be someone else's.
        if row.batch_id is None and self.api.FINDS_EXACTLY:
            await self.find(row, ())
        if row.batch_id:
            await self.api.cancel(row.batch_id)

    async def ended(self, batch: Batch) -> Json | None:
        """Asks ever less often until it has a record. None if it is out of reach for good."""
        if time.time() - batch.row.created_at > KEPT_SECONDS:
            return None
        batch_id, delay, record = batch.row.batch_id or "", FIRST_DELAY, None
        try:
            while record is None:
                await asyncio.sleep(delay)
                record = await self.retrying(partial(self.api.ended, batch_id))
                delay = min(delay * 1.3, LONGEST_DELAY)
        except SetupError as error:
            if batch.own:  # Another's may have been made with another key.
                cause = f"Batch {batch_id} cannot be read. It needs the key that it was made with."
                raise SetupError(f"{cause} {error}") from None
        return record

    async def collect(self, batch: Batch, record: Json | None) -> Leftovers:
        """Reports the replies to the calls claimed so far. A broken download can be run again."""
        refusal = self.api.refusal(record) if record else None
        if record is None or refusal:
            if record is None and batch.own:
                self._budget.charge(batch.row.worst, None)
            batch.unclaimed.clear()
            calls, batch.calls = list(batch.calls.values()), {}
            return Leftovers({}, calls, refusal)
        wanted, failed = dict(batch.calls), {}  # The lane may claim more during the download.
        async for request_hash, body in self.api.results(record):
            if (call := wanted.get(request_hash)) is None:
                continue
            if error := self._report(batch, call, body):
                failed[call] = error
            else:
                del wanted[request_hash], batch.calls[request_hash]
                failed.pop(call, None)
        for request_hash in wanted:
            del batch.calls[request_hash]
        return Leftovers(failed, [call for call in wanted.values() if call not in failed])

    def _report(self, batch: Batch, call: Call, body: Json | CallError) -> CallError | None:
        service, row = self._service, batch.row
        if isinstance(body, CallError):
            result = service.failed(body)
        else:
            result = service.read(call.request, body, {})
        worst = service.tariff.worst(service.provider.size(call.request))
        self._budget.charge(worst or 0, result.billed)
        self._budget.release_batch(row.name, row.worst / len(row.hashes))
        self._forecast.paid((result.cost or 0) / BATCH_SHARE)
        if not isinstance(result.outcome, Reply):
            self._outcomes.erred(call, result.outcome, row.created_at, result.cost)
            return result.outcome
        batch.replies += 1
        self._outcomes.replied(call, result.outcome, row.created_at)
        return None
