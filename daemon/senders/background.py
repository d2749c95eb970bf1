"""The tasks of a batch sender, which end together."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from doxa.daemon.senders.sender import SenderState, halt_reason

Work = Coroutine[Any, Any, None]


class Background:
    def __init__(self, halt: Callable[[str], None]) -> None:
        self.state = SenderState.SENDING
        self._halt = halt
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

    async def stop(self, grace: float) -> None:
        self._drain()
        try:
            if self._loops or self._steps:
                await asyncio.wait(self._loops | self._steps, timeout=grace)
        finally:
            self.state = SenderState.STOPPED
            for step in self._steps:
                step.cancel()

    def _loop_done(self, task: asyncio.Task[None]) -> None:
        self._loops.discard(task)
        error = None if task.cancelled() else task.exception()
        if isinstance(error, Exception) and self.state is SenderState.SENDING:
            self._drain()
            self._halt(halt_reason(error))

    def _drain(self) -> None:
        self.state = SenderState.DRAINING
        for task in self._loops:
            task.cancel()
