"""Which starts of prompts recur, and so are worth writing to a vendor's cache, at a charge."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import orjson

from doxa.adapters.hosted.provider import Provider
from doxa.adapters.types import Request, guess_tokens
from doxa.daemon.senders.sender import Call

REMEMBERED = 200_000
"""Starts. The older half is then forgotten, as prompts that begin alike come together."""


@dataclass(slots=True)
class Start:
    """Some leading messages, with the request's schema, which vendors count as part of them."""

    calls: int = 0
    cached: bool = False
    writer: Call | None = None
    """The call in flight that puts it in the cache."""
    held: list[Call] = field(default_factory=list)


class SharedStarts:
    """It goes by the calls themselves, so it serves every task.

    A cached start can be read only once its first reply has begun. Requests that went out beside
    that one would each pay to write it again, so they wait.
    """

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._starts: dict[int, Start] = {}
        self._writing: dict[Call, Start] = {}

    def count(self, calls: Sequence[Call]) -> None:
        if len(self._starts) > REMEMBERED:
            self._starts = dict(islice(self._starts.items(), REMEMBERED // 2, None))
        for call in calls:
            for _, key in self._keys(call.request):
                self._starts.setdefault(key, Start()).calls += 1

    def holds(self, call: Call) -> bool:
        """Keeps the call back if another is writing a start of it. `release` hands it back."""
        for _, start in self._shared(call.request):
            if start.writer:
                start.held.append(call)
                return True
        return False

    def marked(self, call: Call, *, awaited: bool = True) -> Request:
        """The request, marked at its longest start that is cached and at its longest that recurs.

        `release` must follow, unless its reply is not `awaited`, as in a batch.
        """
        if not (shared := self._shared(call.request)):
            return call.request
        longest, start = shared[-1]
        read = [count for count, each in shared if each.cached][-1:]
        if not awaited:
            start.cached = True
        elif not start.cached:
            start.writer, self._writing[call] = call, start
        return call.request._replace(cache_marks=tuple(sorted({*read, longest})))

    def release(self, call: Call, *, cached: bool) -> list[Call]:
        """The calls that were waiting for this one's attempt to end."""
        if (start := self._writing.pop(call, None)) is None:
            return []
        held, start.held, start.writer, start.cached = start.held, [], None, cached
        return held

    def _shared(self, request: Request) -> list[tuple[int, Start]]:
        if not self._starts:
            return []
        found = ((count, self._starts.get(key)) for count, key in self._keys(request))
        return [(count, start) for count, start in found if start and start.calls > 1]

    def _keys(self, request: Request) -> Iterator[tuple[int, int]]:
        """For each start that is long enough to cache, its number of messages and its hash."""
        shortest, leading = self._provider.caches_from(), request.messages[:-1]
        if (
            shortest == math.inf
            or guess_tokens(sum(len(message.content) for message in leading)) < shortest
        ):
            return
        key, length = hash(orjson.dumps(request.schema)), 0
        for count, message in enumerate(leading, 1):
            key, length = hash((key, message)), length + len(message.content)
            if guess_tokens(length) >= shortest:
                yield count, key
