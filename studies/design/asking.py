"""Ask for a written reply until it can be read."""

from collections.abc import Callable, Sequence
from typing import Any

from doxa.adapters.types import Reply, Request
from doxa.studies.design.trials import NO_REPLY, Ask, Dialogue, Role, Traits
from doxa.studies.replies.answer import Answer

CAP_RAISE = 4


def ask_until_read(
    request: Request,
    read: Callable[[Reply], Sequence[Answer]],
    reask: int,
    traits: Traits,
    step: str = "answer",
    role: Role = "answer",
    narrowed: Callable[[Sequence[Answer]], Request] | None = None,
) -> Dialogue[tuple[Sequence[Answer], Reply]]:
    """The answers and the last reply. A later try fills in only what the earlier ones left open.

    `narrowed` gives the request for just that, from the answers so far.
    """
    answers: Sequence[Answer] = ()
    tries_left = reask
    attempt = raises = 0
    while True:
        attempt += 1
        (reply,) = yield (Ask(request, step, attempt, role),)
        fresh = read(reply)
        answers = [
            old if old.status == "ok" else new
            for old, new in zip(answers or fresh, fresh, strict=True)
        ]
        statuses = {answer.status for answer in answers}
        if reply is NO_REPLY:
            return answers, reply
        if "truncated" in statuses and raises < traits.cap_raises:
            raises += 1
        elif statuses != {"ok"} and tries_left:
            tries_left -= 1
        else:
            return answers, reply
        request = (narrowed(answers) if narrowed else request)._replace(
            cap_factor=CAP_RAISE**raises
        )


def object_schema(fields: dict[str, Any]) -> dict[str, Any]:
    """The JSON schema of a reply that has just these fields."""
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }
