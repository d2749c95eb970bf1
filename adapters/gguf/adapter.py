"""GGUF models, each in a process of its own, so that a native crash cannot take the daemon down."""

import asyncio
from collections.abc import Hashable, Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from doxa.adapters.models import GgufModel, SampledModel
from doxa.adapters.types import Replies, Request, RequestError, SetupError
from doxa.worker.process import Child, Crash

if TYPE_CHECKING:
    from doxa.adapters.gguf.cluster import Cluster
    from doxa.adapters.gguf.engine import Engine

MOST_CRASHES_IN_A_ROW = 24
"""More than it takes to halve the largest batch down to one prompt."""
SHORT_SPIN = {"GOMP_SPINCOUNT": "10000"}
"""By default a waiting thread spins 30 times as long, on a core that a busy machine needs."""

_numbers = count()
_workers: dict[Hashable, "Worker"] = {}
_engine: "Engine | Cluster | None" = None
"""Only the child has one, and only the child imports llama.cpp."""


class Order(NamedTuple):
    """What the daemon hands to that process."""

    settings: GgufModel
    requests: Sequence[Request]
    caller: int
    callers: frozenset[int]
    """All who still use the worker."""


class Worker:
    """One loaded model, which serves its callers in the order of their arrival."""

    def __init__(self, identity: Hashable) -> None:
        self.identity = identity
        self.callers: set[int] = set()
        self._turn = asyncio.Lock()
        self._process: Child | None = None
        self._crashes = 0

    async def answer(
        self, settings: GgufModel, requests: Sequence[Request], caller: int
    ) -> Replies:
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

    async def _isolate(self, order: Order) -> Replies:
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

    async def _ask(self, order: Order) -> Replies:
        if order.caller not in self.callers:
            raise SetupError("The model was closed before it answered.")
        if not (self._process and self._process.alive):
            self._process = await Child.start(SHORT_SPIN)
        outcomes: Replies = await self._process.call(f"{__name__}:answer_in_child", order)
        if outcomes:
            self._crashes = 0
        return outcomes


class GgufAdapter:
    """A `LocalAdapter`. Those that differ only in how they sample share a worker."""

    def __init__(self, settings: GgufModel) -> None:
        self._settings = settings
        self._worker: Worker | None = None
        self._caller = 0

    async def answer(self, requests: Sequence[Request]) -> Replies:
        if self._worker is None:
            identity = _identity(self._settings)
            self._worker = _workers.setdefault(identity, Worker(identity))
            self._caller = next(_numbers)
            self._worker.callers.add(self._caller)
        return await self._worker.answer(self._settings, list(requests), self._caller)

    async def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.callers.remove(self._caller)
            if not worker.callers:
                await _workers.pop(worker.identity).stop()


def _identity(settings: GgufModel) -> Hashable:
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


def answer_in_child(order: Order) -> Replies:
    """All the orders that one process gets are for the same model."""
    global _engine
    _engine = _engine or _load(order.settings)
    _engine.keep_only(order.callers)
    return _engine.answer(order.requests, order.settings, order.caller)


def _load(settings: GgufModel) -> "Engine | Cluster":
    from doxa.adapters.gguf.engine import Engine

    if settings.ray is None:
        return Engine(settings)
    from doxa.adapters.gguf.cluster import Cluster

    return Cluster(settings)
