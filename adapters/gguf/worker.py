"""The process that holds a model, so that a native crash cannot take the daemon down."""

import os
import pickle
import sys
from queue import SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING

from doxa.adapters.gguf.engine import Engine
from doxa.adapters.gguf.messages import LENGTH, Order, pack
from doxa.adapters.settings import GgufModel
from doxa.adapters.types import SetupError

if TYPE_CHECKING:
    from doxa.adapters.gguf.cluster import Cluster


class Abandoned(Exception):
    """Nobody waits for these replies any more."""


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever native code prints must not reach the channel.
    inbox: SimpleQueue[Order | None] = SimpleQueue()
    Thread(target=_listen, args=[inbox], daemon=True).start()
    engine = None
    while True:
        if (order := inbox.get()) is None:
            continue
        outcome: object
        try:
            engine = engine or _load(order.settings, inbox)
            engine.keep_only(order.callers)
            outcome = engine.answer(order.requests, order.settings, order.caller)
        except SetupError as error:
            outcome = error
        except Abandoned:
            continue
        replies.write(pack((order.number, outcome)))
        replies.flush()


def _load(settings: GgufModel, inbox: SimpleQueue[Order | None]) -> "Engine | Cluster":
    def checkpoint() -> None:
        # Orders come one at a time, so any further message withdraws the one in hand.
        if not inbox.empty():
            raise Abandoned

    if settings.ray is None:
        return Engine(settings, checkpoint)
    from doxa.adapters.gguf.cluster import Cluster

    return Cluster(settings, checkpoint)


def _listen(inbox: SimpleQueue[Order | None]) -> None:
    """The pipe closes however the parent ends, and then so does this process, even in mid-batch."""
    with open(sys.stdin.fileno(), "rb", closefd=False) as pipe:
        try:
            while True:
                (length,) = LENGTH.unpack(pipe.read(LENGTH.size))
                inbox.put(pickle.loads(pipe.read(length)))
        finally:
            os._exit(0)


if __name__ == "__main__":
    main()
