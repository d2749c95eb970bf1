"""Which stored reply, if any, will do for a request."""

from collections.abc import Sequence
from dataclasses import dataclass

from doxa.adapters.models import SampledModel
from doxa.adapters.types import Request
from doxa.planning.bundle import Prepared
from doxa.sql.records import StoredReply
from doxa.studies.design.asking import CAP_RAISE


@dataclass(frozen=True)
class OutputCaps:
    """`max_tokens` changes only the replies that reach it. Here 0 stands for none being set."""

    max_tokens: int = 0
    in_hashes: int = 0
    """As the requests' hashes spell it, which is what replies stored without it were made under."""
    raises: int = 0

    @classmethod
    def of(cls, prepared: Prepared, name: str, cap_raises: int) -> "OutputCaps":
        model = prepared.study.models[name]
        own = model.max_tokens if isinstance(model, SampledModel) else None
        return cls(own or 0, prepared.spelt_source(name).get("max_tokens", 0), cap_raises)

    def allow(self, stored: StoredReply, request: Request) -> bool:
        under = self.in_hashes if stored.max_tokens is None else stored.max_tokens
        if under == self.max_tokens or request.options:
            return True
        # A cut reply that a retry has mended leads on to the whole one, which is stored too.
        mended: bool = request.cap_factor < CAP_RAISE**self.raises
        if stored.finish == "length":
            return mended
        return not self.max_tokens or stored.output_tokens <= self.max_tokens * request.cap_factor


def came_from(stored: Sequence[StoredReply], served: str | None) -> list[StoredReply]:
    """A filter's refusal names no model, and holds for whichever stands behind the filter."""
    return [
        reply
        for reply in stored
        if reply.served_model == served or (not reply.served_model and reply.finish == "refusal")
    ]
