"""A process for work that could crash the daemon, bloat it, or hold up its event loop."""

import asyncio
import os
import pickle
from asyncio.subprocess import PIPE
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from doxa.worker.loop import COMMAND, LENGTH, pack


class Crash(Exception):
    """The child ended before it answered."""


class Child:
    """Takes one call at a time, and ends when its parent does."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin is not None and process.stdout is not None
        self._process, self._calls = process, process.stdin
        self._numbers = count()
        self._awaited: dict[int, asyncio.Future[Any]] = {}
        # One task does all the reading, so a cancelled call never leaves half a message behind.
        self._reader = asyncio.create_task(self._read(process.stdout))

    @classmethod
    async def start(cls, defaults: Mapping[str, str] | None = None) -> "Child":
        """`defaults` are for environment variables that are not set."""
        # Its own session keeps a terminal's Ctrl-C from it.
        environment = {**(defaults or {}), **os.environ}
        return cls(
            await asyncio.create_subprocess_exec(
                *COMMAND, stdin=PIPE, stdout=PIPE, start_new_session=True, env=environment
            )
        )

    @property
    def alive(self) -> bool:
        return not self._reader.done()

    async def call(self, function: str, *arguments: Any) -> Any:
        """`function` is "module:name", so only the child imports it. It may raise `DoxaError`."""
        number = next(self._numbers)
        self._awaited[number] = asyncio.get_running_loop().create_future()
        self._send((number, function, arguments))
        try:
            if not self.alive:
                raise Crash("it had ended")
            return await self._awaited[number]
        except asyncio.CancelledError:
            self._send(None)
            raise
        finally:
            del self._awaited[number]

    async def stop(self) -> None:
        self._calls.close()
        with suppress(ProcessLookupError):
            self._process.kill()
        await asyncio.shield(self._reader)

    def _send(self, message: object) -> None:
        if not self._calls.is_closing():
            self._calls.write(pack(message))

    async def _read(self, pipe: asyncio.StreamReader) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                (length,) = LENGTH.unpack(await pipe.readexactly(LENGTH.size))
                self._settle(*pickle.loads(await pipe.readexactly(length)))
        status = await self._process.wait()
        self._calls.close()
        how = f"signal {-status}" if status < 0 else f"exit status {status}"
        for number in self._awaited:
            self._settle(number, Crash(how))

    def _settle(self, number: int, outcome: object) -> None:
        if (future := self._awaited.get(number)) and not future.done():
            if isinstance(outcome, Exception):
                future.set_exception(outcome)
            else:
                future.set_result(outcome)
