"""The sender for back ends that answer whole batches."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress

from doxa.adapters.types import LocalAdapter, Reply, SetupError
from doxa.daemon.senders.sender import Call, Outcomes, Sender

log = logging.getLogger(__name__)


class LocalSender(Sender):
    """Wants calls only when it has none, so that what shares a batch never depends on timing."""

    def __init__(self, adapter: LocalAdapter, outcomes: Outcomes, wants: int, batch: int) -> None:
        self._adapter, self._outcomes = adapter, outcomes
        self._wants, self._batch = wants, batch
        self._queue: list[Call] = []
        self._worker: asyncio.Task[None] | None = None

    def room(self) -> int:
        return 0 if self._queue else self._wants

    def submit(self, calls: Sequence[Call]) -> None:
        if not self._queue:
            self._worker = asyncio.create_task(self._work())
        self._queue += calls

    async def stop(self, grace: float) -> None:
        """A batch in hand is dropped at once, as it costs nothing to ask again."""
        if self._worker:
            self._worker.cancel()
            with suppress(asyncio.CancelledError):
                await self._worker
        await self._adapter.close()

    async def _work(self) -> None:
        try:
            while self._queue:
                await self._answer(self._queue[: self._batch])
        except SetupError as error:
            self._outcomes.halt(str(error))
        except Exception as error:
            log.exception("A local model failed")
            self._outcomes.halt(f"an internal error: {error!r}")

    async def _answer(self, calls: list[Call]) -> None:
        sent_at = time.time()
        outcomes = await self._adapter.answer([call.request for call in calls])
        del self._queue[: len(calls)]
        for call, outcome in zip(calls, outcomes, strict=True):
            if isinstance(outcome, Reply):
                self._outcomes.replied(call, outcome, sent_at)
            else:
                self._outcomes.erred(call, outcome, sent_at)
                self._outcomes.gave_up(call)
