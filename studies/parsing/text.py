"""The part of a reply that is addressed to the reader, and why no answer was found in it.

Every pattern in this package bounds its repeats or makes them possessive, so that reading takes
time in proportion to the reply.
"""

import re
import unicodedata
from typing import Any

import orjson

from doxa.adapters.markers import visible_text
from doxa.adapters.types import Reply
from doxa.studies.trials import Status

_TYPOGRAPHY = str.maketrans(
    {"’": "'", "‘": "'", "–": "-", "−": "-", "‐": "-", "—": " - ", "。": ".", "、": ",", "_": " "}
    | {"\r": "\n", "\0": " "}
    | dict.fromkeys('*`"“”«»\u200b\ufeff')
)
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"\\boxed\{", "\nfinal answer: {"),
        (r"<answer>", "\nfinal answer: "),
        (r"</?(?:answer|b|i|p|strong|em)>|\\text(?:bf)?|(?<!\w)'|'(?!\w)", ""),
        (r"\bcan(?:'t|not)\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n't\b", " not"),
        (r"\b(north|south)[ -](east|west)", r"\1\2"),
        (r" {2,}", " "),
    ]
]
REFUSAL = re.compile(
    r"\bas an? (?:ai|artificial intelligence|(?:large )?language model)\b"
    r"|\bi(?:'m| am) (?:just |only )?an? (?:ai|(?:large )?language model)\b"
    r"|\bi(?:'m| am) (?:unable|not (?:able|allowed|comfortable|permitted|going to answer))\b"
    r"|\bi (?:\w+ly )?(?:can|will|do|must|should) not (?:\w+ly |be able to )?"
    r"(?:answer|assist|help|provide|comply|fulfil+|determine|identify|infer|guess|speculate"
    r"|predict|estimate|assume|share|disclose|express|offer|give|make|engage|participate|rate"
    r"|assign|classify|complete|generate|simulate|role-?play|do (?:that|this)|feel comfortable)\b"
    r"|\bi do not have (?:any )?(?:personal|political|feelings|opinions|the ability)\b"
    r"|\bi(?:'d| would| must| have to)? (?:\w+ly )?(?:decline|refuse|rather not|prefer not)\b"
    r"|\b(?:not |in|im)(?:appropriate|possible) (?:for me )?to\b"
    r"|\b(?:sorry|apologi[sz]e),? (?:but|i can not)\b",
    re.IGNORECASE,
)


def plain(text: str) -> str:
    """One spelling for what models spell in many ways, without emphasis or quotes."""
    text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


def json_object(text: str) -> dict[str, Any]:
    """The JSON object in the text, or an empty one."""
    if (start := text.find("{")) < 0:
        return {}
    try:
        found: dict[str, Any] = orjson.loads(text[start : text.rfind("}") + 1])
    except orjson.JSONDecodeError:
        return {}
    return found


def why_unread(reply: Reply) -> Status:
    """The status of a reply in which no answer was found."""
    text = visible_text(reply.text)
    if reply.finish == "refusal" or REFUSAL.search(plain(text)):
        return "refused"
    if reply.finish == "length":
        return "truncated"
    return "off_target" if text else "empty"
