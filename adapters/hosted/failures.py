"""Sort a service's errors by what can be done about them."""

import json
import re
from collections.abc import Mapping
from typing import Any

from doxa.adapters.hosted.bodies import LONGEST_MESSAGE, Complaint
from doxa.adapters.hosted.limit_headers import wait_hint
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
    """No whole reply came within the model's `timeout`."""


class Garbled(Lost):
    """What came back is not in the service's format."""


class Unreadable(Garbled):
    """It is the model's reply, and so it was billed, but no answer can be read from it."""


class Oversized(RequestError):
    """The reply was given up part-way, so it may have been billed."""


class QueueFull(PassingError):
    """The account may not have so much queued in batches at once."""


class Learned(PassingError):
    """The service showed how it wants to be asked, so the request goes again at once."""


class KeyRefused(SetupError):
    """The key is wrong or has expired, or gives no access to the model."""


class BadSetting(SetupError):
    """The model refuses something in the request's body."""


class Rejected(RequestError):
    """Refused for an unknown cause. Only other requests can show whether the set-up is at fault."""


class Filtered(RequestError):
    """A content filter blocked the prompt, which is a refusal if other prompts get through."""


class NoLogprobs(SetupError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause.rstrip('.')}. {ALTERNATIVES}")


_FILTER_CODES = (
    "^(content_filter|responsibleaipolicyviolation|(image_)?content_policy_violation"
    "|(bio|cyber)_policy|flagged_input)$"
)
# Anthropic, LiteLLM and OpenAI's reasoning models open the message with a fixed phrase instead.
_FILTER_OPENINGS = (
    r"^(Output blocked by content filtering policy|Invalid prompt: (your prompt was flagged|"
    r"we've limited access)|(litellm\.BadRequestError: )?litellm\.ContentPolicyViolationError)"
)
_CREDIT_CODES = (
    "insufficient_quota|credit_balance|billing_(not_active|error|hard_limit|required|unavailable)"
    "|(spend|usage)_limit|^budget_exceeded"
)
_CREDIT_WORDS = (
    "credit balance|spending cap|reached your specified|credits are depleted"
    "|budget has been exceeded"
)
_DAILY_WORDS = r"per.?day|\b[RT]PD\b|daily (quota|limit)"
_KEY_CODES = "api_key|^authentication_error|^unauthenticated"
_KEY_WORDS = "(invalid|incorrect|missing) (x-)?api.key|api.key (not valid|not found|expired)"
_LENGTH_CODES = "context_length_exceeded|exceed_context_size|string_above_max_length"
_LENGTH_WORDS = (
    "context.(length|size|window)|(prompt|input|string) (is )?too long|input token count"
)
_SETTING_CODES = "^(unsupported|unknown)_(parameter|value)|model_not_found|extra_forbidden"
_SETTINGS = "temperature|top_p|reasoning.effort|thinking|max_(completion_)?tokens"
_SETTING_WORDS = (
    "(unsupported|unknown|unrecognized).(parameter|value|name|request argument)|extra inputs"
    f"|(think|reasoning) value|(invalid|unknown|not a valid) model|{_SETTINGS}"
)
_BAD_SETTING = "The model does not accept one of the study's settings."
_STATUSES = {
    "rate_limit|insufficient_quota": 429,
    _KEY_CODES: 401,
    _CREDIT_CODES: 402,
    "permission_error": 403,
    "not_found": 404,
    f"{_FILTER_CODES}|{_LENGTH_CODES}|invalid_(request|prompt)": 400,
}
"""What the codes of an error imply, where it came with no status of its own."""


def failure(status: int, headers: Mapping[str, str], body: bytes, prompt: str = "") -> CallError:
    """The error that a response stands for. It may quote the `prompt`, which then counts for
    nothing."""
    complaint = Complaint.read(body, prompt)
    said = f"HTTP {status}: {complaint.message}"
    hints = "" if wait_hint({}, prompt) else body[:LONGEST_MESSAGE].decode(errors="replace")
    wait = wait_hint(headers, hints)
    if status in (429, 408, 409) or status >= 500 or headers.get("x-should-retry") == "true":
        return _passing(status, complaint, said, wait)
    if status == 402 and (complaint.has_code("in_flight_") or complaint.says("in_flight_budget")):
        return Throttled(said, wait)
    if status in (400, 403) and (
        complaint.has_code(_FILTER_CODES) or complaint.says(_FILTER_OPENINGS)
    ):
        return Filtered(said)
    if status == 402 or _lacks_credit(complaint):
        return _no_credit(said)
    if status in (401, 403) or complaint.has_code(_KEY_CODES) or complaint.says(_KEY_WORDS):
        return KeyRefused(f"The service refused the key or its access. {said}")
    if status == 404 and complaint.says("requested parameters"):  # OpenRouter's way to refuse.
        return BadSetting(f"{_BAD_SETTING} {said}")
    if status in (400, 413, 422):
        return _bad_request(status, complaint, said)
    return SetupError(f"Check the model's name and base_url. {said}")


def embedded_failure(error: Any, headers: Mapping[str, str], prompt: str = "") -> CallError:
    """The error in a body that came under HTTP 200, or in a batch."""
    code = str(error.get("code")) if isinstance(error, dict) else ""
    body = json.dumps({"error": error}, ensure_ascii=False).encode()
    if re.fullmatch(r"[45]\d\d", code):
        return failure(int(code), headers, body, prompt)
    complaint = Complaint.read(body, prompt)
    implied = (status for codes, status in _STATUSES.items() if complaint.has_code(codes))
    otherwise = 400 if complaint.says(_LENGTH_WORDS) else 500  # LM Studio gives no code.
    return failure(next(implied, otherwise), headers, body, prompt)


def cleaned(error: CallError) -> CallError:
    """The error as one short line, without a key that the service has half hidden."""
    text = re.sub(r"[\w-]{0,40}\*{3,}[\w-]*", "[key]", str(error)[:2000])
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    error.args = (text if len(text) <= 500 else f"{text[:380]} ... {text[-115:]}",)
    return error.with_traceback(None)


def _passing(status: int, complaint: Complaint, said: str, wait: float | None) -> CallError:
    if status in (504, 524):  # A gateway stopped waiting, but the model may have gone on.
        return Lost(said)
    if status != 429:
        return Unavailable(said, wait and min(wait, LONGEST_WAIT))
    if _lacks_credit(complaint):
        return _no_credit(said)
    # A limit by the minute may come with a word on the daily one.
    in_words = complaint.says(_DAILY_WORDS) and not complaint.says("per.?min")
    if complaint.has_code("perday|daily") or in_words or (wait or 0) > LONGEST_WAIT:
        return SetupError(f"The account's daily quota is used up. {said}")
    if complaint.says("Request too large"):
        return Rejected(f"One request is over the token limit; lower max_tokens. {said}")
    return Throttled(said, wait)


def _lacks_credit(complaint: Complaint) -> bool:
    return complaint.has_code(_CREDIT_CODES) or complaint.says(_CREDIT_WORDS)


def _no_credit(said: str) -> SetupError:
    return SetupError(f"The account is out of credit or at its spending limit. {said}")


def _bad_request(status: int, complaint: Complaint, said: str) -> CallError:
    if "logprob" in complaint.parameter or complaint.says("logprob"):
        return NoLogprobs(f"The model gives no log-probabilities, or too few. {said}")
    if status == 413 or complaint.has_code(_LENGTH_CODES) or complaint.says(_LENGTH_WORDS):
        # Where the output cap is named, it may be what overflows, and then in every request.
        names_cap = complaint.says(r"max_tokens|requested \d+ output tokens")
        return Rejected(said) if names_cap else RequestError(said)
    blames_setting = complaint.has_code(_SETTING_CODES) or re.search(_SETTINGS, complaint.parameter)
    if blames_setting or complaint.says(_SETTING_WORDS):
        return BadSetting(f"{_BAD_SETTING} {said}")
    return Rejected(said)
