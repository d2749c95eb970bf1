"""The daemon's end of a worker process."""

import asyncio
import os
import pickle
import sys
from asyncio.subprocess import PIPE
from contextlib import suppress

from doxa.adapters.gguf.messages import LENGTH, Order, Outcomes, pack
from doxa.adapters.types import SetupError

SHORT_SPIN = {"GOMP_SPINCOUNT": "10000"}
"""By default a waiting thread spins 30 times as long, on a core that a busy machine needs."""


class Crash(Exception):
    """The worker ended before it answered."""


class Process:
    """Takes one order at a time."""

    def __init__(self, child: asyncio.subprocess.Process) -> None:
        assert child.stdin is not None and child.stdout is not None
        self._child, self._orders = child, child.stdin
        self._awaited: dict[int, asyncio.Future[Outcomes]] = {}
        # One task does all the reading, so a cancelled order never leaves half a message behind.
        self._reader = asyncio.create_task(self._read(child.stdout))

    @classmethod
    async def start(cls) -> "Process":
        # Its own session keeps a terminal's Ctrl-C from it; -P keeps the current folder's modules.
        command = (sys.executable, "-P", "-m", "doxa.adapters.gguf.worker")
        return cls(
            await asyncio.create_subprocess_exec(
                *command,
                stdin=PIPE,
                stdout=PIPE,
                start_new_session=True,
                env={**SHORT_SPIN, **os.environ},
            )
        )

    @property
    def alive(self) -> bool:
        return not self._reader.done()

    async def ask(self, order: Order) -> Outcomes:
        self._awaited[order.number] = asyncio.get_running_loop().create_future()
        self._send(order)
        try:
            return await self._awaited[order.number]
        except asyncio.CancelledError:
            self._send(None)
            raise
        finally:
            del self._awaited[order.number]

    async def stop(self) -> None:
        self._orders.close()
        with suppress(ProcessLookupError):
            self._child.kill()
        await asyncio.shield(self._reader)

    def _send(self, order: Order | None) -> None:
        if not self._orders.is_closing():
            self._orders.write(pack(order))

    async def _read(self, pipe: asyncio.StreamReader) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                (length,) = LENGTH.unpack(await pipe.readexactly(LENGTH.size))
                self._settle(*pickle.loads(await pipe.readexactly(length)))
        status = await self._child.wait()
        self._orders.close()
        how = f"signal {-status}" if status < 0 else f"exit status {status}"
        for number in self._awaited:
            self._settle(number, Crash(how))

    def _settle(self, number: int, outcome: Outcomes | SetupError | Crash) -> None:
        if (future := self._awaited.get(number)) and not future.done():
            if isinstance(outcome, Exception):
                future.set_exception(outcome)
            else:
                future.set_result(outcome)
