"""What a hosted API must say about itself. Doxa's own name their subclass `PROVIDER`."""

import base64
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple
from urllib.parse import urlsplit

import orjson

from doxa import plugins
from doxa.adapters.hosted.batches import BatchApi
from doxa.adapters.hosted.bodies import Json
from doxa.adapters.hosted.failures import NoLogprobs
from doxa.adapters.hosted.option_tokens import option_probabilities, token_owners
from doxa.adapters.models import HostedModel
from doxa.adapters.types import CONTINUE, CallError, Finish, Image, Message, Request, guess_tokens

REASONING_ROOM = 2048
DEEP_REASONING_ROOM = 16_384
"""Output tokens for hidden reasoning, where the study sets no `max_tokens`."""
TYPICAL_IMAGE_TOKENS = 800


class Usage(NamedTuple):
    input: int
    """All input tokens, those read from and written to a cache too."""
    output: int
    cache_read: int = 0
    cache_write: int = 0
    dollars: float | None = None
    """The charge, where the service states it."""


class Size(NamedTuple):
    """A request's tokens, as far as they can be told before it is sent."""

    input: int
    most_input: int
    cap: int


class Content(NamedTuple):
    text: str
    finish: Finish
    served_model: str | None
    top: Sequence[tuple[str, float | None]] = ()
    """The likeliest first tokens, with their log-probabilities."""


class Provider(ABC):
    """Writes one model's requests and reads its replies. It does no I/O.

    Connections, retries, limits, prices and the care of keys are shared, and know a provider only
    by what it states here.
    """

    HOME: ClassVar[str] = ""
    """The vendor's own address. With none, a study must give a `base_url`."""
    KEY_VARIABLES: ClassVar[Mapping[str, str]] = {}
    """The usual variable for each vendor's hosts, which are given as a pattern."""
    PRICE_LIST: ClassVar[str | None] = None
    """The vendor's name in genai-prices."""
    LIMIT_HEADERS: ClassVar[Mapping[str, str]] = {}
    """The header that announces each limit a minute: `requests`, `tokens` or `output`."""
    BATCH_API: ClassVar[type[BatchApi] | None] = None

    most_image_tokens = 5000
    top_tokens = 20
    """How many first tokens to ask for. 0 if the service gives no log-probabilities."""

    def __init__(self, settings: HostedModel) -> None:
        self.settings = settings
        self.address = urlsplit(settings.base_url or self.HOME)
        self.usual_key_variable = None
        for hosts, variable in self.KEY_VARIABLES.items():
            if self.address.scheme == "https" and re.fullmatch(hosts, self.address.hostname or ""):
                self.usual_key_variable = variable
                break
        self.key_variable = settings.key_env or self.usual_key_variable
        """The environment variable that holds the key, or None if no key is to be sent."""
        self.caps_reasoning = self.usual_key_variable is not None
        """The vendors count reasoning towards the cap. Other servers may bill it on top."""
        self._gave_enough = False

    @classmethod
    def check(cls, settings: HostedModel) -> None:
        """Raises `ValueError` for settings that cannot work, as the study is read."""
        if not (settings.base_url or cls.HOME):
            raise ValueError(f'api = "{settings.api}" needs a base_url')
        if settings.batch and cls.BATCH_API is None:
            raise ValueError(f'batch = true does not work with api = "{settings.api}"')

    def url(self, path: str) -> str:
        return self.address._replace(path=self.root() + path).geturl()

    def root(self) -> str:
        return self.address.path.rstrip("/")

    @abstractmethod
    def path(self, request: Request) -> str: ...

    @abstractmethod
    def fields(self, request: Request) -> Json:
        """The body, before the study's `extra`."""

    @abstractmethod
    def content(self, data: Json) -> Content: ...

    @abstractmethod
    def usage(self, data: Json) -> Usage | None: ...

    def headers(self, key: str | None) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def counted(self, size: Size, usage: Usage) -> int:
        """What the service counts against its limit on tokens."""
        # Where its rule is unknown, a cap that the study chose may count in full.
        return usage.input + (size.cap if self.settings.max_tokens else usage.output)

    def adapt(self, error: CallError) -> CallError:
        """The error to report: a passing one, if it taught how to write the request."""
        return error

    def may_reason(self, request: Request) -> bool:
        return self.settings.reasoning not in ("none", "disabled")

    def told_to_reason(self) -> bool:
        return self.settings.reasoning not in (None, "none", "disabled", "minimal", "0")

    def may_pass_cap(self, request: Request) -> bool:
        return not (self.caps_reasoning or request.options) and self.may_reason(request)

    def cap(self, request: Request) -> int:
        """The most output tokens. Reasoning draws on them, and many models cannot do without it."""
        if request.options:
            return 16  # One token is enough, but some models refuse so low a cap.
        cap = self.settings.max_tokens or request.answer_tokens + self._reasoning_room(request)
        return cap * request.cap_factor

    def _reasoning_room(self, request: Request) -> int:
        effort = (self.settings.reasoning or "").lower()
        if effort.isdecimal():
            return int(effort)
        if effort in ("high", "xhigh", "max"):
            return DEEP_REASONING_ROOM
        return REASONING_ROOM if self.may_reason(request) else 0

    def size(self, request: Request) -> Size:
        # Budgets rest on the most: a token for each byte, and room for chat templates.
        text, most, images = len((request.lead_in or "").encode()), 100, 0
        for message in request.messages:
            text += len(message.content.encode())
            most += 10
            images += message.image is not None
        if request.schema:
            text += len(orjson.dumps(request.schema))
            most += 500
        return Size(
            math.ceil(guess_tokens(text)) + images * TYPICAL_IMAGE_TOKENS,
            text + most + images * self.most_image_tokens,
            self.cap(request),
        )

    def body(self, request: Request) -> Json:
        if request.options:
            token_owners(request.options)
            self._require_tokens(self.top_tokens, request)
        fields = self.fields(request)
        return merged(fields, self.settings.extra) if self.settings.extra else fields

    def probabilities(self, request: Request, content: Content) -> list[float]:
        if not (content.top or content.text) and (self._gave_enough or content.finish == "stop"):
            return [0.0] * len(request.options)  # It wrote no token, so there is none to list.
        # A model that once listed enough tokens may later leave out those with no probability.
        if not (self._gave_enough and content.top):
            self._require_tokens(len(content.top), request)
            self._gave_enough = True
        return option_probabilities(request.options, content.top)

    def _require_tokens(self, tokens: int, request: Request) -> None:
        if not tokens:
            raise NoLogprobs(f"{self.settings.model} gives no log-probabilities")
        if tokens < len(request.options):
            raise NoLogprobs(
                f"{self.settings.model} gives log-probabilities for only {tokens} tokens, "
                f"too few for {len(request.options)} options"
            )


def provider_for(settings: HostedModel) -> Provider:
    kind: type[Provider] = plugins.find(plugins.PROVIDERS, settings.api)
    return kind(settings)


def chat_messages(request: Request) -> Sequence[Message]:
    """The request as a conversation, for services that cannot continue plain text."""
    if not request.completion:
        return request.messages
    lead_in = request.lead_in or CONTINUE
    return [m._replace(role="user", content=f"{lead_in}\n\n{m.content}") for m in request.messages]


def shared_tokens(request: Request) -> float:
    """Roughly how long a prefix the request shares with many others."""
    return guess_tokens(sum(len(m.content) for m in request.messages[: request.shared_messages]))


@lru_cache(maxsize=32)
def inline_image(image: Image) -> tuple[str, str]:
    """The MIME type and base64 text, kept for the later steps of a chain."""
    from doxa.adapters.pictures import encode

    mime_type, data = encode(image)
    return mime_type, base64.b64encode(data).decode()


def given(**fields: Any) -> Json:
    """The fields that have a value. Services refuse nulls, and differ in their defaults."""
    return {name: value for name, value in fields.items() if value is not None}


def merged(base: Json, extra: Json) -> Json:
    both = base | extra
    for name in base.keys() & extra.keys():
        if isinstance(base[name], dict) and isinstance(extra[name], dict):
            both[name] = merged(base[name], extra[name])
    return both
