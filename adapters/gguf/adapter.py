"""The adapter for GGUF models."""

import asyncio
from collections.abc import Hashable, Sequence
from itertools import count
from pathlib import Path

from doxa.adapters.gguf.jobs import Order, Outcomes
from doxa.adapters.models import GgufModel, SampledModel
from doxa.adapters.types import Request, RequestError, SetupError
from doxa.worker.process import Child, Crash

MOST_CRASHES_IN_A_ROW = 24
SHORT_SPIN = {"GOMP_SPINCOUNT": "10000"}
"""By default a waiting thread spins 30 times as long, on a core that a busy machine needs."""

_numbers = count()
_workers: dict[Hashable, "Worker"] = {}


class Worker:
    """One loaded model, which serves its callers in the order of their arrival."""

    def __init__(self, key: Hashable) -> None:
        self.key = key
        self.callers: set[int] = set()
        self._turn = asyncio.Lock()
        self._process: Child | None = None
        self._crashes = 0

    async def answer(
        self, settings: GgufModel, requests: Sequence[Request], caller: int
    ) -> Outcomes:
        async with self._turn:
            order = Order(settings, requests, caller, frozenset(self.callers))
            self._crashes = 0
            try:
                return await self._ask(order)
            except Crash:
                await self._isolate(order._replace(requests=()))  # Does the model even load?
                return await self._isolate(order)

    async def stop(self) -> None:
        if self._process:
            await self._process.stop()

    async def _isolate(self, order: Order) -> Outcomes:
        """Halve the requests until one that crashes the worker is alone."""
        try:
            return await self._ask(order)
        except Crash as crash:
            self._crashes += 1
            if not order.requests or self._crashes > MOST_CRASHES_IN_A_ROW:
                raise _keeps_crashing(order, crash) from None
            if len(order.requests) == 1:
                return [RequestError(f"This prompt crashed the model twice ({crash}).")]
        middle = len(order.requests) // 2
        first = await self._isolate(order._replace(requests=order.requests[:middle]))
        return first + await self._isolate(order._replace(requests=order.requests[middle:]))

    async def _ask(self, order: Order) -> Outcomes:
        if order.caller not in self.callers:
            raise SetupError("The model was closed before it answered.")
        if not (self._process and self._process.alive):
            self._process = await Child.start(SHORT_SPIN)
        outcomes: Outcomes = await self._process.call("doxa.adapters.gguf.worker:answer", order)
        if outcomes:
            self._crashes = 0
        return outcomes


class GgufAdapter:
    """A `LocalAdapter`. Those that differ only in how they sample share a worker."""

    def __init__(self, settings: GgufModel) -> None:
        self._settings = settings
        self._worker: Worker | None = None
        self._caller = 0

    async def answer(self, requests: Sequence[Request]) -> Outcomes:
        if self._worker is None:
            key = _worker_key(self._settings)
            self._worker = _workers.setdefault(key, Worker(key))
            self._caller = next(_numbers)
            self._worker.callers.add(self._caller)
        return await self._worker.answer(self._settings, list(requests), self._caller)

    async def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.callers.remove(self._caller)
            if not worker.callers:
                await _workers.pop(worker.key).stop()


def _worker_key(settings: GgufModel) -> Hashable:
    try:
        # A file that was replaced is another model.
        changed = [Path(f).stat().st_mtime_ns for f in (settings.gguf, settings.mmproj) if f]
    except OSError as error:
        raise SetupError(f"Cannot read {error.filename}: {error.strerror}.") from None
    loading = settings.model_dump_json(exclude=set(SampledModel.model_fields))
    return asyncio.get_running_loop(), loading, *changed


def _keeps_crashing(order: Order, crash: Crash) -> SetupError:
    return SetupError(
        f"{order.settings.gguf} keeps crashing ({crash}). "
        "The file may be damaged, or too large for this machine's memory."
    )
