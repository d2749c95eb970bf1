"""The contract between a lane, which decides what to ask, and a sender, which gets it answered."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from doxa.adapters.hosted.failures import cleaned
from doxa.adapters.types import CallError, Reply, Request
from doxa.client.status import Pace

log = logging.getLogger(__name__)


@dataclass(slots=True, eq=False)
class Call:
    """A request that has no stored reply, and how it has fared with its sender."""

    hash: str
    """32 hex digits, the same for the same request after a restart."""
    request: Request
    reply_id: str | None = None
    """To store the reply under, where the hash already names one that would not do."""
    failures: int = 0
    strikes: int = 0
    """Failures while other requests were succeeding."""
    unexplained: int = 0
    """Failures in a row during which nothing else succeeded either."""
    unreadable: int = 0
    successes_seen: int = -1
    """The sender's count of successes at the last strike."""
    check: Request | None = None
    """A request known to be sound, to send before the call's next try."""


class SenderState(Enum):
    SENDING = auto()
    DRAINING = auto()
    """It has halted or been told to stop. What is under way may still report."""
    STOPPED = auto()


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

    def pace(self) -> Pace:
        return Pace()

    async def abandon(self) -> None:
        """Before `stop`, if the run is cancelled: calls off what would go on without it."""
        return

    async def stop(self, grace: float) -> None:
        """Drops the calls not yet sent, and gives those in flight `grace` seconds to report."""


def halt_reason(error: Exception) -> str:
    if isinstance(error, CallError):
        return str(cleaned(error))
    log.error("A sender failed", exc_info=error)
    return f"Doxa failed while sending ({type(error).__name__}). The daemon's log has the details."
