"""Sort a service's errors by what can be done about them."""

import re
from collections.abc import Mapping
from typing import Any

import orjson

from doxa.adapters.hints import wait_hint
from doxa.adapters.types import CallError, PassingError, RequestError, SetupError

ALTERNATIVES = 'Use answer = "text" with repeats, or answer = "distribution".'
LONGEST_WAIT = 3600


class Unavailable(PassingError):
    """The service turned the request away unbilled, and may have said how long to wait."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Throttled(Unavailable):
    """A rate limit was passed."""


class Unreachable(Unavailable):
    """No connection was made."""


class Lost(PassingError):
    """The request went out and no reply came back, so it may have been billed."""


class TimedOut(Lost):
    pass


class Garbled(Lost):
    """What came back is not in the service's format."""


class Rejected(RequestError):
    """Refused for an unknown cause. Only other requests can show whether the set-up is at fault."""


class Filtered(RequestError):
    """A content filter blocked the prompt, which counts as the model's refusal."""


class NoLogprobs(SetupError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause.rstrip('.')}. {ALTERNATIVES}")


def _words(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_NO_CREDIT = _words(
    "insufficient_quota", "credit.balance", "billing_(not_active|error|hard_limit)",
    "(spend|usage)_limit", "spending cap", "reached your specified", "credits are depleted",
)  # fmt: skip
_DAILY = _words("per.?day", "daily", r"\b[RT]PD\b")
_BAD_KEY = _words("api.key")
_FILTERED = _words(
    "content_filter", "content.policy", "ResponsibleAIPolicy", "usage policy", "flagged"
)
_TOO_LONG = _words(
    "context.(length|size|window)", "(prompt|input|string) (is )?too long", "input token count"
)
_BAD_SETTING = _words(
    "(unsupported|unknown|unrecognized).(parameter|value|name|request argument)",
    "extra inputs", "temperature", "top_p", "reasoning.effort", "thinking",
    "max_(completion_)?tokens", "model_not_found", "(invalid|unknown|not a valid) model",
)  # fmt: skip


def failure(status: int, headers: Mapping[str, str], body: bytes) -> CallError:
    """The error that a response stands for. Codes may be anywhere, so all of it is searched."""
    text = body[:20_000].decode(errors="replace")
    said = f"HTTP {status}: {_message(text)}"
    if status in (429, 408, 409) or status >= 500 or headers.get("x-should-retry") == "true":
        return _passing(status, text, said, wait_hint(headers, text))
    if status == 402 and "in_flight_budget" in text:
        return Throttled(said, wait_hint(headers, text))
    if status == 402 or _NO_CREDIT.search(text):
        return _no_credit(said)
    # OpenRouter moderates with 403, which elsewhere may cite a policy to bar the whole account.
    if (status == 400 and _FILTERED.search(text)) or (status == 403 and "moderation" in text):
        return Filtered(said)
    if status in (401, 403) or _BAD_KEY.search(text):
        return SetupError(f"The service refused the key or its access. {said}")
    if status in (400, 413, 422):
        return _bad_request(status, text, said)
    return SetupError(f"Check the model's name and base_url. {said}")


def embedded_failure(error: Any, headers: Mapping[str, str]) -> CallError:
    """The error in a body that came under HTTP 200, or in a batch."""
    code = str(error.get("code")) if isinstance(error, dict) else ""
    body = orjson.dumps({"error": error})
    named = (status for word, status in _STATUSES.items() if word in body)
    status = int(code) if re.fullmatch(r"[45]\d\d", code) else next(named, 500)
    return failure(status, headers, body)


_STATUSES = {
    b"rate_limit": 429, b"insufficient_quota": 429, b"invalid_api_key": 401,
    b"authentication_error": 401, b"billing_error": 402, b"permission_error": 403,
    b"not_found": 404, b"content_filter": 400, b"context_length": 400, b"invalid_request": 400,
}  # fmt: skip


def _passing(status: int, text: str, said: str, wait: float | None) -> CallError:
    if status in (504, 524):  # A gateway stopped waiting, but the model may have gone on.
        return Lost(said)
    if status != 429:
        return Unavailable(said, wait and min(wait, LONGEST_WAIT))
    if _NO_CREDIT.search(text):
        return _no_credit(said)
    if _DAILY.search(text) or (wait or 0) > LONGEST_WAIT:
        return SetupError(f"The account's daily quota is used up. {said}")
    if "Request too large" in text:
        return Rejected(f"One request is over the token limit; lower max_tokens. {said}")
    return Throttled(said, wait)


def _no_credit(said: str) -> SetupError:
    return SetupError(f"The account is out of credit or at its spending limit. {said}")


def _bad_request(status: int, text: str, said: str) -> CallError:
    if "logprob" in text.lower():
        return NoLogprobs(f"The model gives no log-probabilities, or too few. {said}")
    if status == 413 or _TOO_LONG.search(text):
        # Where the output cap is named, it may be what overflows, and then in every request.
        return Rejected(said) if "max_tokens" in text else RequestError(said)
    if _BAD_SETTING.search(text):
        return SetupError(f"The model does not accept one of the study's settings. {said}")
    return Rejected(said)


def _message(text: str) -> str:
    """The service's own words, out of whichever envelope they came in."""
    try:
        found = orjson.loads(text)
    except orjson.JSONDecodeError:
        return text or "no reason given"
    for key in ("error", "error", "message"):
        if isinstance(found, dict) and found.get(key):
            found = found[key]
    return found if isinstance(found, str) else text
