"""Read what a service sends: JSON that a strict parser may refuse, and errors in any envelope."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import orjson

Json: TypeAlias = dict[str, Any]

MALFORMED = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError)
"""What reading JSON of the wrong shape raises."""
LONGEST_MESSAGE = 20_000
DEEPEST = 8
"""Envelopes within envelopes. A gateway that passes on Gemini's details needs them all."""

_CODES = ("code", "type", "status", "error_code", "error_type", "reason", "quotaId")
_INNER = (
    "error", "innererror", "inner_error", "detail", "details", "violations", "metadata",
    "message",
)  # fmt: skip
_ECHO = re.compile(r"""['"](input|messages|prompt|contents)\\?['"]: ?\\?[\[{'"]""")
"""Where a message begins to print the request, as Python's servers do."""
_SURROGATE = re.compile("[\ud800-\udfff]")
_LENIENT = json.JSONDecoder(
    strict=False,  # Raw control characters may stand in strings.
    # Python refuses an integer of thousands of digits. orjson, too, makes long ones floats.
    parse_int=lambda digits: int(digits) if len(digits) < 19 else float(digits),
    # The logarithm of 0 is a true log-probability. NaN and Infinity say nothing.
    parse_constant=lambda name: -math.inf if name == "-Infinity" else None,
)


def parsed(body: bytes) -> Any:
    """None if it is no JSON at all. What is no character, as when a cap splits one, is U+FFFD."""
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        pass
    try:
        value, _ = _LENIENT.raw_decode(body.decode("utf-8-sig", "replace").lstrip(" \t\r\n\0"))
        return json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
    except (ValueError, RecursionError):
        return None


@dataclass(frozen=True)
class Complaint:
    """What a service says is wrong."""

    message: str
    codes: frozenset[str]
    """From the fields that only the service fills, in lower case."""
    parameter: str
    """The field of the request that it blames, if it names one."""
    prompt: str

    @classmethod
    def read(cls, body: bytes, prompt: str) -> "Complaint":
        parts = list(_parts(parsed(body), DEEPEST))
        codes = {code.lower() for part in parts for code in _texts(part, *_CODES)}
        if any("flagged_input" in part for part in parts):  # OpenRouter's moderation has no code.
            codes.add("flagged_input")
        messages = [text for part in parts for text in _texts(part, "message", "error", "detail")]
        message = " ".join(dict.fromkeys(messages)) or body.decode(errors="replace")
        blamed = [name for part in parts for name in _texts(part, "param")]
        # Python's servers give the path to the field.
        blamed += [str(part["loc"]) for part in parts if isinstance(part.get("loc"), list)]
        return cls(
            message[:LONGEST_MESSAGE] or "no reason given",
            frozenset(codes),
            " ".join(blamed),
            _plain(prompt),
        )

    def has_code(self, pattern: str) -> bool:
        return any(re.search(pattern, code) for code in self.codes)

    def names(self, pattern: str) -> bool:
        """Whether it blames such a field of the request."""
        return bool(re.search(pattern, self.parameter, re.IGNORECASE)) or self.says(pattern)

    def says(self, pattern: str) -> bool:
        """For causes that some services give no code. Words of the prompt may be a quotation."""
        own = _ECHO.split(self.message, maxsplit=1)[0]
        found = re.finditer(pattern, own, re.IGNORECASE)
        return any(_plain(words[0]) not in self.prompt for words in found)


def _parts(found: Any, depth: int) -> Iterator[Json]:
    if isinstance(found, list) and depth:
        for item in found:
            yield from _parts(item, depth - 1)
    elif isinstance(found, dict) and depth:
        yield found
        for name in _INNER:
            yield from _parts(found.get(name), depth - 1)
        for raw in _texts(found, "raw"):  # OpenRouter passes on its provider's body as text.
            yield from _parts(parsed(raw.encode()), depth - 1)


def _texts(part: Json, *names: str) -> list[str]:
    return [part[name] for name in names if isinstance(part.get(name), str)]


def _plain(text: str) -> str:
    return " ".join(text.lower().split())
