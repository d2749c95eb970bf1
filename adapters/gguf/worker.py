"""Runs in the process that holds a model, so that a native crash cannot take the daemon down."""

from typing import TYPE_CHECKING

from doxa.adapters.gguf.engine import Engine
from doxa.adapters.gguf.jobs import Order, Outcomes
from doxa.adapters.models import GgufModel

if TYPE_CHECKING:
    from doxa.adapters.gguf.cluster import Cluster

_engine: "Engine | Cluster | None" = None


def answer(order: Order) -> Outcomes:
    """All the orders that one process gets are for the same model."""
    global _engine
    _engine = _engine or _load(order.settings)
    _engine.keep_only(order.callers)
    return _engine.answer(order.requests, order.settings, order.caller)


def _load(settings: GgufModel) -> "Engine | Cluster":
    if settings.ray is None:
        return Engine(settings)
    from doxa.adapters.gguf.cluster import Cluster

    return Cluster(settings)
