"""What the vendors' batch APIs have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from typing import ClassVar

from doxa.adapters.hosted.bodies import MALFORMED, Json, parsed
from doxa.adapters.hosted.failures import Garbled, Unreadable
from doxa.adapters.types import CallError


class BatchApi(ABC):
    """A request goes into a batch under its hash, by which its result is known again."""

    MOST_REQUESTS: ClassVar[int]
    MOST_BYTES: ClassVar[int]
    FINDS_EXACTLY: ClassVar[bool]
    """Whether `find` is sure of its answer, or can only pick the likeliest batch."""
    HASH: ClassVar = re.compile(rb'"custom_id": ?"([\w-]+)"')
    """Finds the hash in a line of results, even in one that is broken."""

    def __init__(
        self, call: Callable[..., Awaitable[Json]], download: Callable[[str], AsyncIterator[bytes]]
    ) -> None:
        """These are `Service.call` and `Service.download`."""
        self.call, self.download = call, download

    @abstractmethod
    def line(self, request_hash: str, path: str, body: Json) -> bytes: ...

    @abstractmethod
    async def submit(self, name: str, path: str, lines: Sequence[bytes]) -> str:
        """Returns the vendor's id for the batch."""

    @abstractmethod
    async def find(self, name: str, count: int, since: float, known: Collection[str]) -> str | None:
        """The id of a batch whose submission was never confirmed, if it did arrive."""

    @abstractmethod
    async def ended(self, batch_id: str) -> Json | None:
        """The batch's record, once nothing more will come of it."""

    @abstractmethod
    def result_paths(self, record: Json) -> list[str]: ...

    @abstractmethod
    def result_body(self, line: Json) -> Json | None:
        """The body of a reply or an error, as if it had come at once. None if it never ran."""

    @abstractmethod
    async def cancel(self, batch_id: str) -> None: ...

    def refusal(self, record: Json) -> CallError | None:
        """Why the whole batch was turned down, if it was."""
        return None

    def was_cancelled(self, record: Json) -> bool:
        return False

    async def results(self, record: Json) -> AsyncIterator[tuple[str, Json | CallError]]:
        """Each hash with its body, for the requests that ran."""
        for path in self.result_paths(record):
            lines = hashes = 0
            async for line in self.download(path):
                lines += 1
                if found := self.HASH.search(line):
                    hashes += 1
                    if (result := self._result(line)) is not None:
                        yield found[1].decode(), result
            if lines and not hashes:
                raise Garbled("The service's reply is not a batch's results.")

    async def listing(self, path: str, cursor: str) -> AsyncIterator[Json]:
        """The items of a list that comes in pages."""
        params = {"limit": "100"}
        while True:
            page = await self.call("GET", path, params=params)
            for item in page["data"]:
                yield item
            if not page.get("has_more"):
                return
            params[cursor] = page["data"][-1]["id"]

    def _result(self, line: bytes) -> Json | CallError | None:
        try:
            return self.result_body(parsed(line))
        except MALFORMED:  # One bad line must not hold up all the others.
            return Unreadable("The reply's line in the batch's results is broken.")
