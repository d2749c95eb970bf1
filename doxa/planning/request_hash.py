"""A request's hash, under which its reply is stored, and which stored reply will do for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, NamedTuple

import orjson

from doxa.adapters.models import SampledModel
from doxa.adapters.types import Request
from doxa.planning.bundle import Prepared
from doxa.sql.records import StoredReply
from doxa.studies.data.survey import drawn_as
from doxa.studies.design.asking import CAP_RAISE
from doxa.studies.design.trials import Ask, Trial


class HashedRequest(NamedTuple):
    hash: str
    seed: int
    prompt: str
    """As `calls.prompt` shows it."""


class RequestHasher:
    def __init__(
        self, source: dict[str, Any], epoch: int, seed: int | None, steps: Mapping[str, str]
    ) -> None:
        """With no `seed`, one reply serves all who make a request.

        `steps` is `FirstSpellings.steps`.
        """
        self._prefix = orjson.dumps([source, epoch], option=orjson.OPT_SORT_KEYS)
        self._seed, self._steps = seed, steps

    @classmethod
    def of(
        cls, prepared: Prepared, name: str, epoch: int, *, shared: bool = False
    ) -> "RequestHasher":
        """If replies are `shared`, each distinct request is made once, though the model samples."""
        model = prepared.study.models[name]
        samples = isinstance(model, SampledModel) and model.temperature != 0 and not shared
        seed = prepared.study.seed if samples else None
        return cls(prepared.spelt_source(name), epoch, seed, prepared.first_spellings.steps)

    def __call__(self, ask: Ask, trial: Trial) -> HashedRequest:
        """Two people with one persona share a scoring request, but each gets a sampled reply."""
        request, draw = ask.request, None
        if self._seed is not None and not request.options:
            step = self._steps.get(ask.step, ask.step)
            draw = (self._seed, drawn_as(trial.unit), trial.repeat, step, ask.attempt)
        prompt = prompt_json(request)
        rest = (
            request.completion,
            request.options,
            request.blanks,
            request.schema,
            request.stop,
            request.answer_tokens,
            request.origin,
            draw,
            *([request.lead_in] if request.lead_in else []),  # so that other hashes are unchanged
        )
        # The seed leaves out the cap, so that a local reply asked again with more room goes on.
        body = blake2b(prompt + orjson.dumps(rest, default=tuple), digest_size=16).digest()
        whole = blake2b(b"%b%b%d" % (self._prefix, body, request.cap_factor), digest_size=16)
        # orjson's bytes each keep a 4 KB buffer, and the text does not.
        return HashedRequest(whole.hexdigest(), int.from_bytes(body[:4]), prompt.decode())


def prompt_json(request: Request) -> bytes:
    return orjson.dumps(
        [
            {"role": role, "content": content, "image": image.sha256}
            if image
            else {"role": role, "content": content}
            for role, content, image in request.messages
        ]
    )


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
