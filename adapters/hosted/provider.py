"""What every hosted API has in common. A provider is a module that names its subclass `WIRE`."""

import base64
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias
from urllib.parse import urlsplit

import orjson

from doxa import plugins
from doxa.adapters.hosted.failures import NoLogprobs
from doxa.adapters.hosted.option_tokens import option_probabilities, token_owners
from doxa.adapters.models import HostedModel
from doxa.adapters.types import CONTINUE, CallError, Finish, Image, Message, Request

if TYPE_CHECKING:
    from doxa.adapters.hosted.batches import Batches
    from doxa.adapters.hosted.service import Service

Json: TypeAlias = dict[str, Any]

REASONING_ROOM = 2048
DEEP_REASONING_ROOM = 16_384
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


class Wire(ABC):
    """Writes one model's requests and reads its replies. It does no I/O."""

    HOME: ClassVar[str] = ""
    """The vendor's own address."""
    KEY_VARIABLES: ClassVar[Mapping[str, str]]
    """The usual variable for each vendor's hosts, which are given as a pattern."""
    PRICE_LIST: ClassVar[str]
    """The vendor's name in genai-prices."""
    LIMIT_HEADERS: ClassVar[Mapping[str, str]] = {}
    """The header that announces each limit a minute: `requests`, `tokens` or `output`."""

    most_image_tokens = 5000
    top_tokens = 20
    """How many first tokens to ask for."""

    def __init__(self, settings: HostedModel) -> None:
        self.settings = settings
        self.address = urlsplit(settings.base_url or self.HOME)
        self._gave_enough = False

    def usual_key_variable(self) -> str | None:
        for hosts, variable in self.KEY_VARIABLES.items():
            if self.address.scheme == "https" and re.fullmatch(hosts, self.address.hostname or ""):
                return variable
        return None

    def url(self, path: str) -> str:
        return self.address._replace(path=self.root() + path).geturl()

    def root(self) -> str:
        return self.address.path.rstrip("/")

    @abstractmethod
    def path(self, request: Request) -> str: ...

    @abstractmethod
    def headers(self, key: str | None) -> dict[str, str]: ...

    @abstractmethod
    def fields(self, request: Request) -> Json:
        """The body, before the study's `extra`."""

    @abstractmethod
    def content(self, data: Json) -> Content: ...

    @abstractmethod
    def usage(self, data: Json) -> Usage | None: ...

    @abstractmethod
    def counted(self, size: Size, usage: Usage) -> int:
        """What the vendor counts against its limit on tokens."""

    def adapt(self, error: CallError) -> CallError:
        """The error to report: a passing one, if it taught how to write the request."""
        return error

    def batches(self, service: "Service") -> "Batches | None":
        return None

    def may_reason(self, request: Request) -> bool:
        return self.settings.reasoning not in ("none", "disabled")

    def told_to_reason(self) -> bool:
        return self.settings.reasoning not in (None, "none", "disabled", "minimal", "0")

    def may_pass_cap(self, request: Request) -> bool:
        """The vendors count reasoning towards the cap. Other servers may bill it on top."""
        return self._is_third_party and not request.options and self.may_reason(request)

    @cached_property
    def _is_third_party(self) -> bool:
        return self.usual_key_variable() in (None, "OPENROUTER_API_KEY")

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
        # A token is about four bytes and never less than one. The rest allows for chat templates.
        text, most, images = len((request.lead_in or "").encode()), 100, 0
        for message in request.messages:
            text += len(message.content.encode())
            most += 10
            images += message.image is not None
        if request.schema:
            text += len(orjson.dumps(request.schema))
            most += 500
        return Size(
            (text + 3) // 4 + images * TYPICAL_IMAGE_TOKENS,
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


def wire_for(settings: HostedModel) -> Wire:
    kind: type[Wire] = plugins.find(plugins.PROVIDERS, settings.api)
    return kind(settings)


def chat_messages(request: Request) -> Sequence[Message]:
    """The request as a conversation, for services that cannot continue plain text."""
    if not request.completion:
        return request.messages
    lead_in = request.lead_in or CONTINUE
    return [m._replace(role="user", content=f"{lead_in}\n\n{m.content}") for m in request.messages]


def shared_tokens(request: Request) -> int:
    """Roughly how long a prefix the request shares with many others."""
    return sum(len(m.content) for m in request.messages[: request.shared_messages]) // 4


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
