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
from doxa.adapters.hosted import study_settings
from doxa.adapters.hosted.batches import BatchApi
from doxa.adapters.hosted.bodies import Complaint, Json
from doxa.adapters.hosted.failures import BadSetting, NoLogprobs
from doxa.adapters.hosted.option_tokens import option_probabilities, token_owners
from doxa.adapters.models import HostedModel
from doxa.adapters.types import CONTINUE, CallError, Finish, Image, Message, Request, guess_tokens

REASONING_ROOM = 2048
DEEP_REASONING_ROOM = 16_384
"""Output tokens for hidden reasoning, where the study sets no `max_tokens`."""
TYPICAL_IMAGE_TOKENS = 800
FEW_TOP_TOKENS = 5
"""What to try where a service refuses more, and does not say how many it lists."""
WHOLE_LIST = 0.95
"""Services leave unlikely tokens off a list. One with this much probability lacks only those."""

_MUST_REASON = (
    "unsupported.value|supported values|mandatory|thinking mode|cannot be (disabled|turned off)"
    "|thinking.type"
)


class Usage(NamedTuple):
    input: int
    """All input tokens, those read from and written to a cache too."""
    output: int
    cache_read: int = 0
    cache_write: int = 0
    dollars: float | None = None
    """The charge, where the service states it."""
    reasoning: int = 0
    """Of the output."""
    tier: str | None = None
    """The price tier that served it, such as `priority`, where the service states it."""
    regional: bool = False
    """Whether the service says that it kept the request in one region, which costs more."""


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
    choices: dict[str, float] | None = None
    """The probability of each option, where the service gives that instead."""
    thought: bool = False
    """Whether reasoning came with it."""


class Draft(NamedTuple):
    """A request as it is sent."""

    path: str
    body: Json
    manner: tuple[str, ...]
    """What a report must say of how it was asked."""
    lessons: int
    """How many the provider had learned when it wrote this."""


class Provider(ABC):
    """Writes one model's requests and reads its replies. It does no I/O.

    Connections, retries, limits, prices and the care of keys are shared, and know a provider only
    by what it states here. A model's name gives at most a first guess at how to ask it: the rest is
    learned from what the service refuses (`learn`) and replies (`review`).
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
    HAS_ROUTES: ClassVar[bool] = False
    """Whether a study may set `route`."""
    REGIONAL_HOSTS: ClassVar[str] = ""
    """A pattern for the vendor's hosts that keep data in one region, and charge more."""
    PRIORITY_FACTOR: ClassVar[float] = 2
    """What the priority tier costs, for a model whose listed prices do not say."""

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
        self.price_list = self.PRICE_LIST
        self.answered = False
        self.lessons = 0
        self.left_out: set[str] = set()
        """Settings that the service refused, and that the method can do without."""
        self._has_seed = study_settings.has_seed(settings.extra)
        self._gave_enough = False

    @classmethod
    def check(cls, settings: HostedModel) -> None:
        """Raises `ValueError` for settings that cannot work, as the study is read."""
        if not (settings.base_url or cls.HOME):
            raise ValueError(f'api = "{settings.api}" needs a base_url')
        if settings.batch and cls.BATCH_API is None:
            raise ValueError(f'batch = true does not work with api = "{settings.api}"')
        if settings.route and not cls.HAS_ROUTES:
            raise ValueError(f'route does not work with api = "{settings.api}"')

    def secret_variables(self) -> list[str]:
        names = [self.key_variable, *self.settings.header_env.values()]
        return list(dict.fromkeys(filter(None, names)))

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
        """The error to report."""
        return error

    def learn(self, draft: Draft, status: int, complaint: Complaint) -> str | None:
        """Changes how requests are written, if that mends this refusal and leaves the method as it
        is. Returns what it changed."""
        if complaint.names("logprob"):
            return self._ask_for_fewer_tokens(complaint)
        if self._has_seed and complaint.names(r"\bseed\b"):
            return self.leave_out("seed")
        if self.settings.reasoning != "none" or complaint.says(_MUST_REASON):
            return None
        # A model that cannot reason refuses to be told not to, and some services name no setting.
        # `check_reply` sees to it that the model then does not reason.
        vague = not (self.answered or complaint.parameter) and complaint.says(
            "invalid argument|requested parameters"
        )
        if vague or complaint.names(study_settings.REASONING_WORDS):
            return self.leave_out("reasoning")
        return None

    def review(self, draft: Draft, data: Json, headers: Mapping[str, str]) -> str | None:
        """Like `learn`, for a reply that shows that it was not asked for in the right way."""
        return None

    def is_guessing(self, request: Request) -> bool:
        """Whether only a reply can show that the request is written as the service wants."""
        unsure = self.settings.reasoning == "none" or self._has_seed
        return not self.answered and bool(request.options or unsure)

    def leave_out(self, setting: str) -> str | None:
        if setting in self.left_out:
            return None
        self.left_out.add(setting)
        return f"The model refuses {setting}, which is left out from now on."

    def _ask_for_fewer_tokens(self, complaint: Complaint) -> str | None:
        words = complaint.message.replace(self.settings.model, "")
        # Such as "less than or equal to 5", "between 0 and 10" or "max allowed: 8".
        numbers = re.findall(
            r"(?:\b(?:to|and|most|than|is|allowed:)|<=|,) (\d+)\b(?![.-]\d)", words
        )
        most = max((int(n) for n in numbers if int(n) < self.top_tokens), default=None)
        if most is None and complaint.names("top_logprobs"):
            most = FEW_TOP_TOKENS
        if not most or most >= self.top_tokens:
            return None
        self.top_tokens = most
        return f"The model lists only {most} first tokens."

    @property
    def reasoning(self) -> str | None:
        """The setting as it is sent."""
        return None if "reasoning" in self.left_out else self.settings.reasoning

    def check_reply(self, content: Content, usage: Usage) -> None:
        """Raises `SetupError` if the model did not answer as the study asked."""
        study_settings.check_sampling(self.settings, content.served_model)
        if "reasoning" in self.left_out and (content.thought or usage.reasoning):
            raise BadSetting(
                f'{self.settings.model} refuses reasoning = "none", and reasons without it. Set '
                'reasoning to its lowest effort, such as "low", or use another model.'
            )

    def manner(self, request: Request) -> list[str]:
        """What a report must say of how the request is asked, beyond the study's settings."""
        said = [f"without {setting}, which was refused" for setting in sorted(self.left_out)]
        if request.completion and not self.continues_text():
            said.insert(0, "as chat, with an instruction to continue the text")
        if request.options:
            said.append(f"probabilities of the {self.top_tokens} likeliest first tokens")
        elif self._has_seed and "seed" not in self.left_out:
            said.append("a seed of its own for each request")
        return said

    def continues_text(self) -> bool:
        return False

    def caches_from(self) -> float:
        """The estimated tokens from which a shared start is worth marking for the cache."""
        return math.inf

    def tier(self) -> str | None:
        """The price tier that the study asks for."""
        extra = self.settings.extra
        named = extra.get("service_tier") or extra.get("serviceTier")
        return str(named).lower() if named else None

    def bills_output(self, request: Request) -> bool:
        return True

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

    def draft(self, request: Request) -> Draft:
        # Read first: with an image this runs in a thread, and a lesson may come meanwhile.
        lessons = self.lessons
        return Draft(self.path(request), self.body(request), tuple(self.manner(request)), lessons)

    def check_request(self, request: Request) -> None:
        """Raises `SetupError` for what is known not to work, before anything is sent."""
        study_settings.check_sampling(self.settings, self.settings.model)
        if request.options:
            token_owners(request.options)
            self._require_tokens(self.top_tokens, request)

    def body(self, request: Request) -> Json:
        self.check_request(request)
        fields = self.fields(request)
        if not self.settings.extra:
            return fields
        draw = None if "seed" in self.left_out else request.seed
        return merged(fields, study_settings.seeded(self.settings.extra, draw))

    def probabilities(self, request: Request, content: Content) -> list[float]:
        if not (content.top or content.text) and (self._gave_enough or content.finish == "stop"):
            return [0.0] * len(request.options)  # It wrote no token, so there is none to list.
        listed = sum(math.exp(min(value, 0)) for _, value in content.top if value is not None)
        # A short list shows the service's limit only if it is cut off, and none has been longer.
        if len(content.top) >= len(request.options):
            self._gave_enough = True
        elif listed < WHOLE_LIST and not (self._gave_enough and content.top):
            self._require_tokens(len(content.top), request)
        return option_probabilities(request.options, content.top)

    def _require_tokens(self, tokens: int, request: Request) -> None:
        if not tokens:
            raise NoLogprobs(f"{self.settings.model} gives no log-probabilities")
        if tokens < len(request.options):
            raise NoLogprobs(
                f"{self.settings.model} gives log-probabilities for only {tokens} tokens, "
                f"too few for {len(request.options)} options"
                + ('. At OpenAI, try route = "decisions"' if self.HAS_ROUTES else "")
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


def is_token(key: str) -> bool:
    """Whether it is a short-lived token, of Entra ID or Google, and not an API key."""
    return key.startswith(("eyJ", "ya29."))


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
