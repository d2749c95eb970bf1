"""The requests that the daemon answers on its socket."""

import asyncio
import io
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, TypeVar

import orjson
import pyarrow as pa
from duckdb import DuckDBPyConnection as Connection

from doxa.client import messages
from doxa.daemon.runs.scheduler import Scheduler
from doxa.daemon.storage.database_file import DatabaseFile
from doxa.daemon.storage.writer import Writer
from doxa.errors import DoxaError, InputError
from doxa.sql.copying import copy_database
from doxa.sql.packing import write_log
from doxa.sql.queries import query
from doxa.version import __version__

T = TypeVar("T")

WATCH_SECONDS = 0.25
MAX_QUERIES = 4
"""More wait their turn, so that queries cannot take every thread."""
URGENT = ("pause", "cancel", "delete", "key_variables")
"""These work on a full disk. The last is a step of `cancel`."""
RESCORING = ("rescore", "submit", "resume", "retry", "replay")
"""These may score a run again, and then say what changed."""
STEERING = (*URGENT, *RESCORING, "adjust")
"""Each is a method of `Scheduler`."""
PARTING_SECONDS = 0.2
"""Time for a last message to reach its client before the process ends."""

log = logging.getLogger(__name__)


class Server:
    def __init__(
        self,
        opening: asyncio.Task[Scheduler],
        writer: Writer,
        database: DatabaseFile,
        is_homeless: Callable[[], bool],
    ) -> None:
        self.stop_asked = asyncio.Event()
        self._opening, self._writer, self._database = opening, writer, database
        self._is_homeless = is_homeless
        self._stop_failed, self._stop_fault = asyncio.Event(), ""
        self._clients = 0
        self._last_client = time.monotonic()
        self._queries = asyncio.Semaphore(MAX_QUERIES)

    @property
    def seconds_unused(self) -> float:
        return 0 if self._clients else time.monotonic() - self._last_client

    async def fail_stop(self, message: str) -> None:
        """Tell whoever asks for a stop that it was not clean, and give that time to go out."""
        self._stop_fault = message
        self._stop_failed.set()
        await asyncio.sleep(PARTING_SECONDS)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(ConnectionError, asyncio.IncompleteReadError):
            async for response in self._responses(reader):
                writer.write(response)
                await writer.drain()

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        self._clients += 1
        try:
            yield
        finally:
            self._clients -= 1
            self._last_client = time.monotonic()

    async def _responses(self, reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
        try:
            text_size, data_size = messages.sizes(await reader.readexactly(messages.HEADER.size))
            request = orjson.loads(await reader.readexactly(text_size))
            data = await reader.readexactly(data_size)
            # An open monitor must not keep an idle daemon alive.
            with nullcontext() if request["operation"] == "watch" else self._in_use():
                async for response in self._answer(request, data, reader):
                    yield response
        except DoxaError as error:
            yield messages.encode_error(error)
        except (ConnectionError, asyncio.IncompleteReadError):
            raise
        except Exception as error:
            log.exception("A request failed")
            yield messages.encode_error(DoxaError(f"The daemon failed: {error!r}"[:500]))

    async def _answer(
        self, request: dict[str, Any], data: bytes, client: asyncio.StreamReader
    ) -> AsyncIterator[bytes]:
        operation, arguments = request["operation"], request["arguments"]
        if operation == "stop":
            self.stop_asked.set()
            yield messages.encode({"more": True})
            # After a clean stop the connection ends with the process, which tells the client.
            await self._stop_failed.wait()
            raise DoxaError(self._stop_fault)
        if self._is_homeless():  # the client turns to whatever is in the home now
            return
        if request["version"] != __version__:
            raise DoxaError(
                f"The daemon is Doxa {__version__}, and this is {request['version']}. Run "
                "`doxa stop`, then try again; unfinished runs go on."
            )
        async for notice in self._notices(self._opening):
            yield notice
        scheduler = self._opening.result()
        match operation:
            case "watch":
                async for response in self._watch(scheduler, arguments["run"]):
                    yield response
            case "sql":
                table = await self._read(lambda db: _packed(query(db, arguments["text"])), client)
                yield messages.encode({}, table)
            case "copy":
                await self._read(lambda db: copy_database(db, Path(arguments["target"])), client)
                yield messages.encode({})
            case "log":
                run, folder = arguments["run"], Path(arguments["folder"])
                await self._read(lambda db: write_log(db, run, folder), client)
                yield messages.encode({})
            case "status":
                yield messages.encode({"runs": scheduler.statuses()})
            case _ if not self.stop_asked.is_set():  # else the client tries the next daemon
                steering = asyncio.create_task(self._steer(scheduler, operation, arguments, data))
                async for notice in self._notices(steering, scheduler):
                    if operation == "rescore" and client.at_eof():  # the user pressed Ctrl-C
                        scheduler.call_off_rescoring(arguments["run"])
                    yield notice
                if operation == "submit" and client.at_eof():  # the user pressed Ctrl-C
                    await scheduler.pause(steering.result()["result"])
                yield messages.encode(steering.result())

    async def _steer(
        self, scheduler: Scheduler, operation: str, arguments: dict[str, Any], data: bytes
    ) -> dict[str, Any]:
        run = arguments.get("run", 0)
        result: object
        async with self._writer.urgent() if operation in URGENT else nullcontext():
            if "inputs" in arguments:
                parts, sizes = io.BytesIO(data), arguments["inputs"]
                arguments["inputs"] = {name: parts.read(size) for name, size in sizes.items()}
            if operation == "submit":
                run = result = await scheduler.submit(**arguments)
            elif operation == "replay":
                run, _ = result = await scheduler.replay(**arguments)
            elif operation in STEERING:
                result = await getattr(scheduler, operation)(**arguments)
            else:
                raise InputError(f'The daemon knows no request "{operation}".')
            if operation == "delete" and self._writer.reserve.lent:
                await self._writer.release()  # Runs that wait for its room will never rest.
        return {
            "result": result,
            "news": scheduler.take_news(run) if operation in RESCORING else [],
        }

    async def _notices(
        self, task: asyncio.Task[Any], scheduler: Scheduler | None = None
    ) -> AsyncIterator[bytes]:
        """Until the task is done, tell the client what it may be held up by."""
        while not (await asyncio.wait([task], timeout=1))[0]:
            if self._writer.trouble:
                yield messages.encode({"notice": self._writer.trouble})
            elif scheduler and scheduler.is_rescoring:
                yield messages.encode({"notice": "scoring a run again from its stored replies."})

    async def _watch(self, scheduler: Scheduler, run: int | None) -> AsyncIterator[bytes]:
        more = True
        while more and not self.stop_asked.is_set():
            statuses = scheduler.statuses(run)
            more = run is None or statuses[0].active
            yield messages.encode({"runs": statuses, "more": more})
            if more:
                await scheduler.next_ending(WATCH_SECONDS)

    async def _read(self, work: Callable[[Connection], T], client: asyncio.StreamReader) -> T:
        """Run `work` in a thread, for as long as the client stays."""
        async with self._queries:
            job = asyncio.create_task(self._database.in_thread(work, write=False))
            gone = asyncio.create_task(client.read())
            await asyncio.wait([job, gone], return_when=asyncio.FIRST_COMPLETED)
            gone.cancel()
            if job.cancel():
                await asyncio.wait([job])
                raise ConnectionResetError
            return job.result()


def _packed(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    packed: bytes = sink.getvalue().to_pybytes()
    return packed
