"""One batch at a vendor, from its submission to its results."""

import asyncio
import time
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from doxa.adapters.hosted.batches import BatchApi
from doxa.adapters.hosted.bodies import MALFORMED, Json
from doxa.adapters.hosted.failures import Throttled, Unreachable
from doxa.adapters.hosted.prices import BATCH_SHARE
from doxa.adapters.hosted.service import Service
from doxa.adapters.types import CallError, PassingError, Reply, SetupError
from doxa.daemon.limits.budget import Budget
from doxa.daemon.limits.expected_use import Forecast
from doxa.daemon.senders.background import Errands
from doxa.daemon.senders.sender import Call, Outcomes
from doxa.sql.spending import StoredBatch

KEPT_SECONDS = 29 * 86_400
"""How long vendors keep results."""
LISTED_SECONDS = 1.0
"""Time for a new batch to show in the vendor's list."""


class Desk(NamedTuple):
    """What the batches of one sender share."""

    service: Service
    api: BatchApi
    budget: Budget
    outcomes: Outcomes
    errands: Errands
    forecast: Forecast
    """At the full price."""


class Leftovers(NamedTuple):
    """The calls that a batch did not answer."""

    failed: list[tuple[Call, CallError]]
    never_run: list[Call]
    refusal: CallError | None = None
    """Why the whole batch was turned down."""


class Batch:
    def __init__(self, desk: Desk, row: StoredBatch, keys: Iterable[str], *, own: bool) -> None:
        self._desk, self.row = desk, row
        self.own = own
        """Whether this run and model pay for it."""
        self.unclaimed = set(keys)
        """Keys in it that the lane has not yet asked for, as after a restart."""
        self.calls: dict[str, Call] = {}
        self.claimed = asyncio.Event()
        self.replies = 0
        self.behind = 0
        """How many of our batches were in the vendor's queue when this one joined it."""
        self.may_have_arrived = False

    def claim(self, call: Call) -> None:
        self.unclaimed.remove(call.key)
        self.calls[call.key] = call
        self.claimed.set()

    async def submit(self, path: str, lines: Sequence[bytes], others: Collection[str]) -> bool:
        """Returns whether the vendor confirmed it. If it may have arrived, looks for it."""
        try:
            self.row.batch_id = await self._desk.api.submit(self.row.name, path, lines)
        except (Throttled, Unreachable):
            raise
        except (PassingError, *MALFORMED):
            self.may_have_arrived = True
            await asyncio.sleep(LISTED_SECONDS)
            if not await self.find(others):
                self.may_have_arrived = False
                raise
            return False
        return True

    async def find(self, others: Collection[str]) -> bool:
        """Looks for it among the vendor's batches, apart from those with these ids."""
        row, api = self.row, self._desk.api
        find = partial(api.find, row.name, len(row.keys), row.created_at, others)
        row.batch_id = await self._desk.errands.patiently(find)
        return row.batch_id is not None

    async def cancel(self) -> None:
        # A batch that can only be guessed at may be someone else's.
        if self.row.batch_id is None and self._desk.api.FINDS_EXACTLY:
            await self.find(())
        if self.row.batch_id:
            await self._desk.api.cancel(self.row.batch_id)

    async def ended(self) -> Json | None:
        """Waits for its record. None if it is out of reach for good."""
        if time.time() - self.row.created_at > KEPT_SECONDS:
            return None
        desk, batch_id = self._desk, self.row.batch_id or ""
        try:
            return await desk.errands.poll(partial(desk.api.ended, batch_id))
        except SetupError as error:
            if not self.own:  # It may have been made with another key.
                return None
            cause = f"Batch {batch_id} cannot be read. It needs the key that it was made with."
            raise SetupError(f"{cause} {error}") from None

    async def collect(self, record: Json | None) -> Leftovers:
        """Reports the replies to the calls claimed so far. A broken download can be run again."""
        refusal = self._desk.api.refusal(record) if record else None
        if record is None or refusal:
            if record is None and self.own:
                self._desk.budget.charge(self.row.worst, None)
            self.unclaimed.clear()
            calls, self.calls = list(self.calls.values()), {}
            return Leftovers([], calls, refusal)
        wanted, errors = set(self.calls), {}
        async for key, found in self._desk.api.results(record):
            if key in wanted and key in self.calls and (error := self._report(key, found)):
                errors[key] = error
        failed = [
            (self.calls.pop(key), error) for key, error in errors.items() if key in self.calls
        ]
        return Leftovers(failed, [self.calls.pop(key) for key in list(self.calls) if key in wanted])

    def _report(self, key: str, found: Json | CallError) -> CallError | None:
        service, _, budget, outcomes, _, forecast = self._desk
        call = self.calls[key]
        if isinstance(found, CallError):
            result = service.failed(found)
        else:
            result = service.read(call.request, found, {})
        budget.charge(service.worst(call.request) or 0, result.billed)
        budget.release_batch(self.row.name, self.row.worst / len(self.row.keys))
        forecast.paid((result.cost or 0) / BATCH_SHARE)
        if not isinstance(result.outcome, Reply):
            outcomes.erred(call, result.outcome, self.row.created_at, result.cost)
            return result.outcome
        del self.calls[key]
        self.replies += 1
        outcomes.replied(call, result.outcome, self.row.created_at)
        return None
