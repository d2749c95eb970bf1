"""The contract between a lane, which decides what to ask, and a sender, which gets it answered."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from doxa.adapters.types import CallError, Reply, Request
from doxa.client.status import Pace


@dataclass(slots=True, eq=False)
class Call:
    """A request that has no stored reply."""

    key: str
    """32 hex digits, the same for the same request after a restart."""
    request: Request


class Outcomes(Protocol):
    """Where a sender reports. Times are `time.time()`. No method blocks."""

    def replied(self, call: Call, reply: Reply, sent_at: float) -> None:
        """Ends the call."""

    def erred(
        self, call: Call, error: CallError, sent_at: float, cost: float | None = None
    ) -> None:
        """Records an attempt that got no reply. The call stays with the sender."""

    def gave_up(self, call: Call) -> None:
        """Ends the call, and fails the trials that need it."""

    def halt(self, reason: str) -> None:
        """Pauses this model until the user resumes it. The lane then stops the sender."""


class Sender(Protocol):
    """Serves one model of one run, from its start or resumption until it ends or pauses."""

    def room(self) -> int:
        """How many more calls it wants now. Asked again after each outcome."""

    def submit(self, calls: Sequence[Call]) -> None:
        """Each call ends in `replied` or `gave_up`, or is dropped by `stop`."""

    def pace(self) -> Pace: ...

    async def stop(self, grace: float) -> None:
        """Drops the calls not yet sent, and gives those in flight `grace` seconds to report."""
