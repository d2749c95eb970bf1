"""Which model an address serves now. Another may have been put behind the same name."""

import asyncio
import uuid
from collections.abc import Callable, Mapping
from functools import partial

from doxa.adapters.hosted.failures import Unreachable
from doxa.adapters.types import CallError, Message, PassingError, Reply, Request
from doxa.daemon.runs.journal import Cause, Journal
from doxa.daemon.senders.sender import Call, Outcomes, Sender
from doxa.planning.request_hash import HashedRequest, prompt_json
from doxa.studies.design.trials import Ask

PROMPT = "Reply with OK."
NOTE = PassingError("A short prompt was sent, to see which model the address serves now.")


class Served(Outcomes):
    """Learns it from a run's first reply or, where there is nothing to ask, from a short prompt."""

    _record: Callable[[CallError, float, float | None], None]

    def __init__(
        self, name: str, sender: Callable[[Outcomes], Sender], before: Mapping[str, str | None]
    ) -> None:
        """`before` is `CostTerms.served`, and `sender` makes one that uses no batch."""
        self.known = False
        self.model: str | None = None
        self._name, self._sender, self._before = name, sender, before
        self._fault: str | None = None
        self._ended = asyncio.Event()

    def note(self, reply: Reply) -> None:
        if reply.served_model or reply.finish != "refusal":
            self.known, self.model = True, reply.served_model

    async def ask(self, cause: Cause, journal: Journal, grace: float) -> str | None:
        """For the trial that is the `cause`. Returns why the model must pause, if it must."""
        # By the same route, as a model with no chat template can only continue text.
        request = Request((Message("user", PROMPT),), cause.ask.request.completion)
        hashed = HashedRequest(uuid.uuid4().hex, 0, prompt_json(request).decode())
        self._record = partial(journal.erred, Cause(cause.trial, Ask(request, "check"), hashed))
        sender = self._sender(self)
        try:
            sender.submit([Call(hashed.hash, request)])
            await self._ended.wait()
        finally:
            await sender.stop(grace)
        if self.known or self._fault is None:
            return None
        if self._name not in self._before:
            return self._fault
        self.known, self.model = True, self._before[self._name]
        return None

    def call_off(self) -> None:
        self._ended.set()

    def replied(self, call: Call, reply: Reply, sent_at: float) -> None:
        self._record(NOTE, sent_at, reply.cost)
        self.note(reply)
        self.gave_up(call)

    def erred(
        self, call: Call, error: CallError, sent_at: float, cost: float | None = None
    ) -> None:
        self._record(error, sent_at, cost)
        if isinstance(error, Unreachable) and self._name in self._before:
            self.halt(str(error))  # There is no need to wait for a server that was switched off.

    def gave_up(self, call: Call) -> None:
        self.halt("The service did not say which model it serves. The `calls` view has its error.")

    def halt(self, reason: str) -> None:
        self._fault = reason
        self._ended.set()
