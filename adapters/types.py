"""What is asked of a back end, and what comes back."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol

from doxa.errors import DoxaError

CONTINUE = "Continue this text. Reply with only the words that come next."
"""Goes before a completion, for a service that only chats."""


class Image(NamedTuple):
    path: str
    sha256: str


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str
    image: Image | None = None
    """Shown before the text."""


class Option(NamedTuple):
    label: str
    spellings: tuple[str, ...]
    """The ways a reply may begin that choose this option, such as "A" and " A"."""


class Blank(NamedTuple):
    """Fixed text, and after it a whole number that the model chooses."""

    before: str
    low: int
    high: int


class Choice(NamedTuple):
    """Fixed text, and after it one of these texts, which the model chooses."""

    before: str
    texts: tuple[str, ...]


class Origin(NamedTuple):
    """Whom and what a request is about. Only recorded replies are looked up by it."""

    unit: str
    question: str | None
    arm: str
    repeat: int


class Request(NamedTuple):
    messages: tuple[Message, ...]
    completion: bool = False
    """The only message is text to continue, with no chat template around it."""
    options: tuple[Option, ...] = ()
    """If given, the reply is each option's probability, and nothing is sampled."""
    blanks: tuple[Blank | Choice, ...] = ()
    """If given, a local model writes the answers alone. The reply is the filled-in text."""
    schema: dict[str, Any] | None = None
    """A JSON schema for the reply, given only to models with `structured = true`."""
    stop: tuple[str, ...] = ()
    answer_tokens: int = 64
    """Room for the visible answer, from which the default output cap follows."""
    cap_factor: int = 1
    """Multiplies the output cap, when a truncated reply is asked for again."""
    seed: int = 0
    """Seeds local sampling, and varies a service's seed. It follows from the request's draw."""
    origin: Origin | None = None
    lead_in: str | None = None
    """What asks a chat model to continue a completion, in place of CONTINUE."""
    cache_marks: tuple[int, ...] = ()
    """After how many messages to mark it for a vendor's cache. Its sender sets them."""


Finish = Literal["stop", "length", "refusal"]


class Reply(NamedTuple):
    text: str = ""
    probabilities: Sequence[float] | None = None
    """One per option of the request, as the model gave them: they sum to at most 1."""
    finish: Finish = "stop"
    served_model: str | None = None
    input_tokens: int = 0
    """All of them, cached ones too."""
    output_tokens: int = 0
    """All of them, hidden reasoning too."""
    cached_tokens: int = 0
    """Input tokens that were read from a cache or, on a local model, not evaluated again."""
    cost: float | None = None
    sent_as: str | None = None
    """For a hosted model: the route, and what was learned from the service about asking it."""


def guess_tokens(length: int) -> float:
    """About how many tokens a text of so many bytes takes. No budget rests on it."""
    return length / 4


class CallError(DoxaError):
    """A request got no reply. The message is one line and never holds a key."""


class PassingError(CallError):
    """The same request may succeed later."""


class RequestError(CallError):
    """This request can never succeed, but others can."""


class SetupError(CallError):
    """No request can succeed until someone changes the account or the study."""


Replies = list[Reply | RequestError]


class LocalAdapter(Protocol):
    """A back end with no account behind it, which answers whole batches."""

    async def answer(self, requests: Sequence[Request]) -> Replies:
        """One outcome per request, in order. Raises `SetupError` if the model cannot work."""

    async def close(self) -> None:
        """Free the model. A later `answer` loads it again."""
