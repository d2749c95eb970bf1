"""Run a study's own code, a template or a condition, under a cap on time and on memory.

Neither Jinja nor DuckDB can be stopped within one operation, such as padding a text to a billion
characters. The operating system can stop a process, so such code runs in one of its own.
"""

import os
import pickle
import resource
import signal
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from doxa.errors import DoxaError, InputError
from doxa.worker.loop import COMMAND, LENGTH, pack

T = TypeVar("T")

_SIZES = Path("/proc/self/statm")
"""Only Linux has this, and only Linux holds a process to a limit on its memory."""


class Cap(NamedTuple):
    seconds: float
    """Of the processor, so that a busy computer refuses no more than an idle one."""
    megabytes: int


class CappedProcess:
    """Starts at the first call, and ends with `close` or with its parent."""

    def __init__(self, cap: Cap) -> None:
        self._cap = cap
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """`function` may raise `DoxaError`. Past the cap, this raises `InputError`."""
        with self._turn:
            try:
                outcome: T = self._exchange((self._cap, function, arguments))
            except BaseException:
                self.close()  # after Ctrl-C too, or the next call would get this one's answer
                raise
        if isinstance(outcome, DoxaError):
            raise outcome
        return outcome

    def close(self) -> None:
        if self._process:
            with suppress(BrokenPipeError), self._process:
                self._process.kill()
        self._process = None

    def _exchange(self, call: tuple[Any, ...]) -> Any:
        if self._process is None or self._process.poll() is not None:
            self.close()
            self._process = subprocess.Popen(
                COMMAND,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
                # The stack of each thread that a library starts would count as memory.
                env=os.environ | {"OMP_NUM_THREADS": "1"},
            )
        process = self._process
        assert process.stdin is not None and process.stdout is not None
        process.stdin.write(pack((0, f"{__name__}:call_within", call)))
        process.stdin.flush()
        if header := process.stdout.read(LENGTH.size):
            _, outcome = pickle.loads(process.stdout.read(*LENGTH.unpack(header)))
            return outcome
        if process.wait() == -signal.SIGPROF:
            raise InputError(f"it takes longer than the limit of {self._cap.seconds:g} s")
        raise InputError(f"the process that ran it ended with status {process.returncode}")


def call_within(cap: Cap, function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    """In the capped process. The timer's signal ends it, whatever it is doing."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    if _SIZES.exists():
        used = int(_SIZES.read_bytes().split()[5]) * resource.getpagesize()
        # A limit that is already lower stays.
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (used + cap.megabytes * 10**6, before[1]))
    signal.setitimer(signal.ITIMER_PROF, cap.seconds)
    try:
        return function(*arguments)
    except MemoryError:
        raise InputError(f"it needs more than the limit of {cap.megabytes:,} MB") from None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_DATA, before)
