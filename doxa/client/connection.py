"""The daemon as the commands, the monitor and the Python API use it."""

import logging
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import orjson

from doxa.client import messages
from doxa.client.home import Home
from doxa.client.status import RunStatus, pick, read_statuses
from doxa.errors import DoxaError
from doxa.version import __version__

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection

    from doxa.client.record import RunRecord
    from doxa.client.terms import Ancestry, CostTerms

T = TypeVar("T")
Response = tuple[dict[str, Any], bytes]
Tell = Callable[[str], None]
"""Is given each line that the user should read."""

DAEMON_COMMAND = (sys.executable, "-P", "-m", "doxa.daemon")
"""-P keeps the current folder's modules from it."""
START_SECONDS = 60
ALREADY_RUNNING = 3
"""The exit status of a daemon that finds another in its home."""

log = logging.getLogger(__name__)


class NoDaemon(DoxaError):
    """No daemon is there, or it went away before it had answered."""


class Interrupted(NoDaemon):
    """The client itself ended the request."""


class _Unreachable(NoDaemon):
    """Nothing listens on the socket."""


class PackedBundle(NamedTuple):
    """All that a run needs, as it is sent to the daemon."""

    prepared: str
    inputs: Mapping[str, bytes]
    key_variables: Iterable[str]


class Client:
    """Blocks, and is safe to use from several threads. Only steering a run starts a daemon."""

    def __init__(self, home: Home | None = None) -> None:
        self.home = home or Home.find()
        self._child: subprocess.Popen[bytes] | None = None
        self._notice: str | None = None
        self._connections: set[socket.socket] = set()
        self._interrupted = False
        self._holds_file = False

    def statuses(self) -> list[RunStatus]:
        def stored(db: "DuckDBPyConnection") -> list[RunStatus]:
            statuses = read_statuses(db)
            for status in statuses:
                if status.status == "running":
                    status.reason = "no daemon is running; `doxa resume` goes on"
            return statuses

        return self._read(lambda: _statuses(self._call("status")), stored)

    def status(self, run: int | str | None) -> RunStatus:
        return pick(self.statuses(), run)

    def watch(self, run: int | None = None) -> Iterator[list[RunStatus]]:
        """All runs a few times a second, for ever; or one, until it is no longer active."""
        return map(_statuses, self._responses("watch", run=run))

    def sql(self, text: str) -> "pa.Table":
        import pyarrow as pa

        def stored(db: "DuckDBPyConnection") -> "pa.Table":
            from doxa.sql.queries import query

            return query(db, text)

        def served() -> "pa.Table":
            return pa.ipc.open_stream(self._call("sql", text=text)[1]).read_all()

        # A daemon may be waiting for the file that is held, and must not be waited for in turn.
        return (self._read_file if self._holds_file else self._read)(served, stored)

    @contextmanager
    def many_queries(self) -> Iterator[None]:
        """Keep the file open meanwhile, unless a daemon is writing it. To open it takes longer
        than most queries do."""
        import duckdb

        with ExitStack() as held:
            with suppress(DoxaError, duckdb.Error):  # If it is a fault, the first query meets it.
                held.enter_context(_open_to_read(self.home.database))
                held.callback(setattr, self, "_holds_file", self._holds_file)
                self._holds_file = True
            yield

    def copy_database(self, target: Path) -> None:
        from doxa.sql.copying import copy_database

        with self.scratch() as folder:
            draft = folder / target.name
            self._read(
                lambda: self._call("copy", target=str(draft)), lambda db: copy_database(db, draft)
            )
            shutil.move(draft, target)

    def write_log(self, run: int, folder: Path) -> None:
        """The files of `sql.packing`, into a `scratch` folder."""
        from doxa.sql.packing import write_log

        self._read(
            lambda: self._call("log", run=run, folder=str(folder)),
            lambda db: write_log(db, run, folder),
        )

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for files to or from the daemon, which under systemd has only its home."""
        self.home.make()
        with tempfile.TemporaryDirectory(dir=self.home.folder) as folder:
            yield Path(folder)

    def interrupt(self) -> None:
        """End this client's queries and watches, from any thread. Later ones are ended too, so
        one call is enough, whenever it comes."""
        self._interrupted = True
        for connection in list(self._connections):
            with suppress(OSError):  # it may have ended by itself meanwhile
                connection.shutdown(socket.SHUT_RDWR)

    def submit(
        self, bundle: PackedBundle, ancestry: "Ancestry", terms: "CostTerms", tell: Tell = log.info
    ) -> int:
        """Like `resume` and `retry`, it rescores an outdated run, and `tell`s what changed."""
        run: int = self._hand_over(
            "submit",
            bundle,
            tell,
            keys=_keys(bundle.key_variables),
            ancestry=ancestry.model_dump(),
            terms=terms.model_dump(),
        )
        return run

    def replay(
        self, bundle: PackedBundle, digest: str, record: "RunRecord", folder: Path, tell: Tell
    ) -> tuple[int, bool]:
        """The package's run, and whether it has the packed figures. `folder` has its log."""
        fields = record.model_dump(mode="json")
        run, same = self._hand_over(
            "replay", bundle, tell, digest=digest, record=fields, folder=str(folder)
        )
        return run, same

    def resume(self, run: int, tell: Tell = log.info) -> None:
        self._steer("resume", tell=tell, run=run, keys=self._keys_for(run))

    def retry(self, run: int, tell: Tell = log.info) -> int:
        """Returns how many trials are asked again."""
        trials: int = self._steer("retry", tell=tell, run=run, keys=self._keys_for(run))
        return trials

    def rescore(self, run: int, tell: Tell = log.info) -> None:
        self._steer("rescore", tell=tell, run=run)

    def pause(self, run: int) -> None:
        self._steer("pause", run=run)

    def cancel(self, run: int) -> None:
        self._steer("cancel", run=run, keys=self._keys_for(run))

    def delete(self, run: int) -> None:
        self._steer("delete", run=run)

    def set_budget(self, run: int, dollars: float | None) -> None:
        self._steer("adjust", run=run, changes={"budget": dollars})

    def set_limits(self, run: int, model: str, **limits: float | None) -> None:
        """Change a hosted model's `rpm`, `tpm` or `concurrency`."""
        self._steer("adjust", run=run, changes=limits, model=model)

    def stop(self) -> bool:
        """Returns once the daemon has committed all that it has; False if none was running.

        Raises `DoxaError` if it could not.
        """
        deadline, seen = time.monotonic() + START_SECONDS, False
        while time.monotonic() < deadline:
            try:
                list(self._responses("stop"))
            except _Unreachable:
                # A daemon that is starting, or whose socket was deleted, is about to make one.
                if not self.home.has_daemon():
                    return seen
                seen = True
                time.sleep(0.05)
                continue
            except NoDaemon:
                pass
            return True
        raise DoxaError(f"The daemon in {self.home.folder} does not answer.")

    def start(self) -> None:
        """Start a daemon if none runs, without waiting for it."""
        try:
            self._connect().close()
        except NoDaemon:
            if self._child is None or self._child.poll() is not None:
                self._child = self._spawn()

    def _spawn(self) -> "subprocess.Popen[bytes]":
        with self.home.appending(self.home.log) as log:
            return subprocess.Popen(
                DAEMON_COMMAND,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.home.folder,
                env=os.environ | {"DOXA_HOME": str(self.home.folder)},
                start_new_session=True,
            )

    def _hand_over(self, operation: str, bundle: PackedBundle, tell: Tell, **arguments: Any) -> Any:
        sizes = {name: len(parquet) for name, parquet in bundle.inputs.items()}
        data = b"".join(bundle.inputs.values())
        return self._steer(
            operation, data, tell, prepared=bundle.prepared, inputs=sizes, **arguments
        )

    def _steer(
        self, operation: str, data: bytes = b"", tell: Tell = log.info, **arguments: Any
    ) -> Any:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            self._raise_if_interrupted()
            with suppress(NoDaemon):
                response = self._call(operation, data, **arguments)[0]
                self._tell_of_loss()
                for line in response["news"]:
                    tell(line)
                return response["result"]
            if self._child and (self._child.poll() or 0) > 0:
                code, self._child = self._child.returncode, None
                if code != ALREADY_RUNNING:
                    raise DoxaError(self._last_words())
            self.start()
            time.sleep(0.02)
        raise DoxaError(f"The daemon did not start. Its log is {self.home.log}.")

    def _last_words(self) -> str:
        with suppress(OSError, IndexError):  # On a full disk, the log may have stayed empty.
            return self.home.log.read_text(errors="replace").splitlines()[-1]
        return f"The daemon could not start in {self.home.folder}. Is the disk full?"

    def _tell_of_loss(self) -> None:
        """Once, whichever process it was that recovered a damaged log."""
        with suppress(OSError):
            note = self.home.loss_note.read_text()
            self.home.loss_note.unlink()
            log.warning(note.strip())

    def _keys_for(self, run: int) -> dict[str, str]:
        return _keys(self._steer("key_variables", run=run))

    def _read(self, served: Callable[[], T], stored: Callable[["DuckDBPyConnection"], T]) -> T:
        """Ask the daemon or, if none runs, open the file."""
        try:
            with suppress(NoDaemon):  # it may also have left, being idle, just as it was asked
                return served()
            self._raise_if_interrupted()
            return self._read_file(served, stored)
        finally:
            self._tell_of_loss()

    def _read_file(self, served: Callable[[], T], stored: Callable[["DuckDBPyConnection"], T]) -> T:
        from doxa.sql.damage import naming_damage
        from doxa.sql.database import Locked

        try:
            db = _open_to_read(self.home.database)
        except Locked:
            with suppress(_Unreachable):  # a daemon may have started this moment
                return served()
            raise
        # In a thread, since Ctrl-C does not reach Python while DuckDB streams a result.
        with naming_damage(self.home.database), db, ThreadPoolExecutor(1) as thread:
            job = thread.submit(stored, db)
            try:
                while not wait([job], timeout=0.02).done:
                    self._raise_if_interrupted()
                return job.result()
            finally:
                while not job.done():  # DuckDB forgets an interrupt that comes before its query
                    db.interrupt()
                    wait([job], timeout=0.02)

    def _raise_if_interrupted(self) -> None:
        if self._interrupted:
            raise Interrupted("The request was cancelled.") from None

    def _call(self, operation: str, data: bytes = b"", **arguments: Any) -> Response:
        with closing(self._responses(operation, data, **arguments)) as responses:
            return next(responses)

    def _responses(
        self, operation: str, data: bytes = b"", **arguments: Any
    ) -> Generator[Response, None, None]:
        message = {"operation": operation, "version": __version__, "arguments": arguments}
        with self._connect() as connection, connection.makefile("rb") as stream:

            def read(size: int) -> bytes:
                if len(part := stream.read(size)) < size:
                    raise ConnectionResetError
                return part

            self._connections.add(connection)
            try:
                self._raise_if_interrupted()
                connection.sendall(messages.encode(message, data))
                while True:
                    text_size, data_size = messages.sizes(read(messages.HEADER.size))
                    response = orjson.loads(read(text_size))
                    messages.raise_any_error(response)
                    if notice := response.get("notice"):
                        if notice != self._notice:
                            log.warning("The daemon is %s", notice)
                        self._notice = notice
                        continue
                    yield response, read(data_size)
                    if not response.get("more"):
                        return
            except ConnectionError:
                self._raise_if_interrupted()
                raise NoDaemon("The daemon stopped before it had answered.") from None
            finally:
                self._connections.discard(connection)

    def _connect(self) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(str(self.home.socket))
        except (FileNotFoundError, NotADirectoryError, ConnectionError):
            connection.close()
            raise _Unreachable("No daemon is running.") from None
        except PermissionError:
            connection.close()
            raise DoxaError(f"{self.home.folder} belongs to another user.") from None
        return connection


def _open_to_read(path: Path) -> "DuckDBPyConnection":
    from doxa.sql.database import Unopened, connect
    from doxa.sql.reserve import Reserve

    with suppress(Unopened):
        return connect(path, read_only=True)
    # Recovering a log or upgrading the file takes room, and on a full disk a deletion starts here.
    with ExitStack() as borrowed:
        with suppress(OSError):
            reserve = Reserve(path)
            reserve.kept()  # so that no reply in it is cut off
            if reserve.lend():
                borrowed.callback(reserve.fill)
        return connect(path, read_only=True)


def _statuses(response: Response) -> list[RunStatus]:
    return [RunStatus.from_json(fields) for fields in response[0]["runs"]]


def _keys(variables: Iterable[str]) -> dict[str, str]:
    return {name: os.environ[name] for name in variables if os.environ.get(name)}
