"""Tell a filter's refusal of some prompts from a set-up under which none gets through."""

from doxa.adapters.hosted.failures import Filtered
from doxa.adapters.types import CallError, Reply
from doxa.daemon.senders.sender import Call

REFUSAL = Reply(finish="refusal", cost=0.0)
"""It has no text. The service's message is in the row of the attempt that was blocked."""
MOST_BLOCKED = 100
"""Like prompts go together, so a run may well begin with a few dozen that a filter dislikes."""


class Blocked:
    """One lane's blocked calls. They become refusals only once its model has answered another."""

    def __init__(self) -> None:
        self.answered = False
        self._sent_at: dict[str, float] = {}
        """For each call whose latest attempt was blocked."""
        self._held: dict[Call, float] = {}
        self._message = ""

    def __contains__(self, call: Call) -> bool:
        return call in self._held

    def note(self, call: Call, error: CallError, sent_at: float) -> None:
        self._sent_at.pop(call.hash, None)
        if isinstance(error, Filtered):
            self._sent_at[call.hash], self._message = sent_at, str(error)

    def hold(self, call: Call) -> bool:
        """Takes over a call that its sender gave up, if a filter was the cause."""
        if call.hash in self._sent_at:
            self._held[call] = self._sent_at.pop(call.hash)
        return call in self._held

    def ended(self, request_hash: str, reply: Reply | None) -> None:
        self._sent_at.pop(request_hash, None)
        self.answered |= reply is not None and reply.finish != "refusal"

    def refusals(self) -> list[tuple[Call, float]]:
        """Hands back the calls that may now be stored as refused, with when they were sent."""
        if not self.answered:
            return []
        held, self._held = self._held, {}
        return list(held.items())

    def fault(self, awaited: int = MOST_BLOCKED) -> str | None:
        """Why the model must pause, if it must. `awaited` is how many calls the lane waits for."""
        if self.answered or not self._held or len(self._held) < awaited:
            return None
        return (
            "A content filter has blocked every prompt so far, so none is counted as a refusal. "
            f"Check the wording that they share, and the filter's settings. {self._message}"
        )
