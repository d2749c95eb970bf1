"""What the vendors' batch APIs have in common."""

from collections.abc import AsyncIterator, Collection, Sequence
from typing import Protocol

from doxa.adapters.hosted.provider import Json
from doxa.adapters.types import CallError, PassingError


class QueueFull(PassingError):
    """The account may not have so much queued at once."""


class Batches(Protocol):
    most_requests: int
    most_bytes: int
    finds_exactly: bool
    """Whether `find` is sure of its answer, or can only pick the likeliest batch."""

    def line(self, key: str, path: str, body: Json) -> bytes: ...

    async def submit(self, name: str, path: str, lines: Sequence[bytes]) -> str:
        """Returns the vendor's id for the batch."""

    async def find(self, name: str, count: int, since: float, known: Collection[str]) -> str | None:
        """The id of a batch whose submission was never confirmed, if it did arrive."""

    async def ended(self, batch_id: str) -> Json | None:
        """The batch's record, once nothing more will come of it."""

    def refusal(self, record: Json) -> CallError | None:
        """Why the whole batch was turned down, if it was."""

    def results(self, record: Json) -> AsyncIterator[tuple[str, Json | CallError]]:
        """Each key with its reply's body or its error. Requests that never ran are left out."""

    async def cancel(self, batch_id: str) -> None: ...
