"""What the daemon and its worker process send each other. Both ends are ours, so it is pickled."""

import pickle
import struct
from collections.abc import Sequence
from typing import NamedTuple

from doxa.adapters.settings import GgufModel
from doxa.adapters.types import Reply, Request, RequestError

LENGTH = struct.Struct("<Q")

Outcomes = list[Reply | RequestError]


class Order(NamedTuple):
    """Answered with its number, and either the outcomes or a `SetupError`."""

    number: int
    settings: GgufModel
    requests: Sequence[Request]
    caller: int
    callers: frozenset[int]
    """All who still use the worker."""


def pack(message: object) -> bytes:
    body = pickle.dumps(message)
    return LENGTH.pack(len(body)) + body
