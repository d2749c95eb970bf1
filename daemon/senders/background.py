"""The background work of a batch sender, which outlasts outages and stops cleanly."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from doxa.adapters.hosted.bodies import MALFORMED
from doxa.adapters.hosted.failures import Unavailable, cleaned
from doxa.adapters.types import PassingError

T = TypeVar("T")
Work = Coroutine[Any, Any, None]

FIRST_DELAY = 0.25
LONGEST_DELAY = 60


class Errands:
    def __init__(self, on_failure: Callable[[Exception], None]) -> None:
        self.trouble: str | None = None
        """The latest error, while the service is down."""
        self.ended = False
        self._on_failure = on_failure
        self._loops: set[asyncio.Task[None]] = set()
        self._steps: set[asyncio.Task[None]] = set()

    def start(self, loop: Work) -> None:
        """Runs work that may be cancelled at any point. If it fails, all work ends."""
        task = asyncio.create_task(loop)
        self._loops.add(task)
        task.add_done_callback(self._loop_done)

    async def step(self, work: Work) -> None:
        """Runs work that is let finish if it can, since taking it up again is costly."""
        task = asyncio.create_task(work)
        self._steps.add(task)
        task.add_done_callback(self._steps.discard)
        await asyncio.shield(task)

    async def patiently(self, action: Callable[[], Awaitable[T]]) -> T:
        """Tries until the service answers, for however long it is down."""
        delay = FIRST_DELAY
        while True:
            hint = None
            try:
                done = await action()
            except MALFORMED:
                self.trouble = "The service's reply is not what its batch API should send."
            except PassingError as error:
                self.trouble = str(cleaned(error))
                hint = error.wait if isinstance(error, Unavailable) else None
            else:
                self.trouble = None
                return done
            await asyncio.sleep(max(delay, hint or 0))
            delay = min(delay * 2, LONGEST_DELAY)

    async def poll(self, action: Callable[[], Awaitable[T | None]]) -> T:
        """Asks ever less often until there is something."""
        delay = FIRST_DELAY
        while True:
            await asyncio.sleep(delay)
            if (found := await self.patiently(action)) is not None:
                return found
            delay = min(delay * 1.3, LONGEST_DELAY)

    async def stop(self, grace: float) -> None:
        self._end()
        try:
            if self._loops or self._steps:
                await asyncio.wait(self._loops | self._steps, timeout=grace)
        finally:
            for step in self._steps:
                step.cancel()

    def _loop_done(self, task: asyncio.Task[None]) -> None:
        self._loops.discard(task)
        error = None if task.cancelled() else task.exception()
        if isinstance(error, Exception) and not self.ended:
            self._end()
            self._on_failure(error)

    def _end(self) -> None:
        self.ended = True
        for task in self._loops:
            task.cancel()
