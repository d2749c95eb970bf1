"""What a child process runs: it calls the functions that its parent names."""

import os
import pickle
import struct
import sys
from pkgutil import resolve_name
from queue import SimpleQueue
from threading import Thread
from typing import Any

from doxa.errors import DoxaError
from doxa.startup import start_lean

LENGTH = struct.Struct("!Q")
COMMAND = (sys.executable, "-P", "-c", f"from {__name__} import main; main()")
"""-P keeps the current folder's modules from the child."""

_inbox: SimpleQueue[tuple[int, str, tuple[Any, ...]] | None] = SimpleQueue()


class Abandoned(Exception):
    """Nobody waits for this call any more."""


def pack(message: object) -> bytes:
    body = pickle.dumps(message)
    return LENGTH.pack(len(body)) + body


def checkpoint() -> None:
    """For long work to call often. Any further message withdraws the call in hand."""
    if not _inbox.empty():
        raise Abandoned


def main() -> None:
    start_lean()
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever native code prints must not reach the channel.
    Thread(target=_listen, daemon=True).start()
    while True:
        if (call := _inbox.get()) is None:
            continue
        number, function, arguments = call
        try:
            outcome = resolve_name(function)(*arguments)
        except DoxaError as error:
            outcome = error
        except Abandoned:
            continue
        results.write(pack((number, outcome)))
        results.flush()


def _listen() -> None:
    """The pipe closes however the parent ends, and then so does this process, even in mid-call."""
    with open(sys.stdin.fileno(), "rb", closefd=False) as pipe:
        try:
            while True:
                (length,) = LENGTH.unpack(pipe.read(LENGTH.size))
                _inbox.put(pickle.loads(pipe.read(length)))
        finally:
            os._exit(0)
