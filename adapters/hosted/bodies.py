"""Read what a service sends as JSON, though a strict parser may refuse it."""

import json
import math
import re
from typing import Any

import orjson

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
