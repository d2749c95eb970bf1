"""A request's key, under which its reply is stored and found again."""

from hashlib import blake2b
from typing import Any, NamedTuple

import orjson

from doxa.adapters.settings import SampledModel
from doxa.adapters.types import Request
from doxa.daemon.bundle import Prepared
from doxa.studies.survey import UNIT
from doxa.studies.trials import Ask, Trial


class Keyed(NamedTuple):
    key: str
    seed: int
    prompt: str
    """As `calls.prompt` shows it."""


class Keyer:
    def __init__(self, source: dict[str, Any], epoch: int, seed: int, *, samples: bool) -> None:
        """`samples` says whether the model's written replies vary from one request to the next."""
        self._prefix = orjson.dumps([source, epoch], option=orjson.OPT_SORT_KEYS)
        self._seed, self._samples = seed, samples

    @classmethod
    def of(cls, prepared: Prepared, name: str, epoch: int) -> "Keyer":
        model = prepared.study.models[name]
        samples = isinstance(model, SampledModel) and model.temperature != 0
        return cls(prepared.source(name), epoch, prepared.study.seed, samples=samples)

    def __call__(self, ask: Ask, trial: Trial) -> Keyed:
        """Two people with one persona share a scoring request, but each gets a sampled reply."""
        request, draw = ask.request, None
        if self._samples and not request.options:
            draw = (self._seed, trial.unit[UNIT], trial.condition.repeat, ask.step, ask.attempt)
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
        )
        # The seed leaves out the cap, so that a local reply asked again with more room goes on.
        body = blake2b(prompt + orjson.dumps(rest, default=tuple), digest_size=16).digest()
        key = blake2b(b"%b%b%d" % (self._prefix, body, request.cap_factor), digest_size=16)
        # orjson's bytes each keep a 4 KB buffer, and the text does not.
        return Keyed(key.hexdigest(), int.from_bytes(body[:4]), prompt.decode())


def prompt_json(request: Request) -> bytes:
    return orjson.dumps(
        [
            {"role": role, "content": content, "image": image.sha256}
            if image
            else {"role": role, "content": content}
            for role, content, image in request.messages
        ]
    )
