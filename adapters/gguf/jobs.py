"""What the daemon and its worker process hand each other."""

from collections.abc import Sequence
from typing import NamedTuple

from doxa.adapters.models import GgufModel
from doxa.adapters.types import Reply, Request, RequestError

Outcomes = list[Reply | RequestError]


class Order(NamedTuple):
    settings: GgufModel
    requests: Sequence[Request]
    caller: int
    callers: frozenset[int]
    """All who still use the worker."""
