"""A request's hash, under which its reply is stored and found again."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any, NamedTuple

import orjson

from doxa.adapters.models import SampledModel
from doxa.adapters.types import Request
from doxa.planning.bundle import Prepared
from doxa.studies.data.survey import drawn_as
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
