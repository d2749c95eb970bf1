"""Read how long a service asks us to wait, and which limits it announces."""

import math
import re
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_PART = r"(\d{1,12}(?:\.\d+)?) ?(ms|s|m|h)"
_DURATION = re.compile(f"(?:{_PART})+")
_IN_BODY = [
    re.compile(rf'"retryDelay":\s*"({_DURATION.pattern})'),
    re.compile(rf"(?:try again|retry) (?:in|after) ({_DURATION.pattern})", re.IGNORECASE),
]


def wait_hint(headers: Mapping[str, str], body: str) -> float | None:
    """Seconds to wait, by the most exact hint there is. Header names are in lower case."""
    if (milliseconds := number(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    if (seconds := seconds_until(headers.get("retry-after", ""))) is not None:
        return seconds
    for pattern in _IN_BODY:
        if found := pattern.search(body):
            return seconds_until(found[1].lower())
    resets = (
        seconds_until(headers.get(name.replace("remaining", "reset"), ""))
        for name, value in headers.items()
        if "ratelimit" in name and "remaining" in name and value == "0"
    )
    return max((reset for reset in resets if reset is not None), default=None)


def limit_a_minute(headers: Mapping[str, str], name: str) -> float | None:
    """The limit in this header, unless it is one for the day, as Groq's on requests is.

    What has been used comes back evenly, so the time until the reset shows the limit's period.
    """
    limit = number(headers.get(name))
    left, reset = (headers.get(name.replace("-limit", end), "") for end in ("-remaining", "-reset"))
    if limit and (used := limit - (number(left) or 0)) > 0 and _DURATION.fullmatch(reset):
        days = (seconds_until(reset) or 0) * limit / used / 86_400
        return None if 0.5 < days < 1.1 else limit
    return limit


def number(text: str | None) -> float | None:
    """A header's value, unless it is missing or makes no sense, like Azure's -1."""
    if text is None:
        return None
    try:
        value = float(text)
    except ValueError:
        return None
    return value if 0 <= value < math.inf else None


def seconds_until(text: str) -> float | None:
    """Reads seconds, a duration such as `6m0s`, or an instant in any of the usual forms."""
    if (value := number(text)) is not None:
        # Numbers this large are instants since 1970, in seconds or milliseconds.
        return value if value < 1e9 else _from_now(value / 1000 if value > 1e12 else value)
    if _DURATION.fullmatch(text):
        return sum(float(count) * _SECONDS[unit] for count, unit in re.findall(_PART, text))
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            instant = parse(text)
        except (ValueError, OverflowError):
            continue
        return _from_now(instant.replace(tzinfo=instant.tzinfo or UTC).timestamp())
    return None


def _from_now(instant: float) -> float:
    return max(0.0, instant - time.time())
