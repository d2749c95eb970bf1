"""The order in which a prompt showed the options, and whether a reply depends on it."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import orjson

from doxa.studies.replies.marks import letters, marks

_MARKED_LINE = re.compile(r"^[ \t(]*([A-Z]{1,2}|[0-9]{1,3})[.):] +(.+)", re.MULTILINE)
# Not \w, since Chinese and Japanese put no space before a letter.
_LATIN = "A-Za-zÀ-ɏ'’"
_MARK = re.compile(
    rf"(?<![{_LATIN}])(?:[A-Z]{{1,2}}(?![{_LATIN}])|(?<!\.)[a-z](?=[)\]:*]|\.(?!\w)|\Z))"
    r"|(?<!\d)\d{1,3}(?!\d)"
)
_ARTICLE_OR_PRONOUN = re.compile(
    r"(?:(?:\A|[.!?:\"] ?|\n)A|(?<!\w)I) "
    r"(?=(?!(?:is|was|or|and|because|since|seems|sounds|fits)\b)[a-z])"
)
_PLACE = re.compile(
    r"\b(?:former|latter|(?:first|second|third|fourth|fifth|last|middle|top|bottom)"
    r"(?= (?:one|option|choice|answer|alternative|candidate|of|listed)\b| ?[.,!;]|\Z))",
    re.IGNORECASE,
)


def places(order: Sequence[str], listed: Sequence[str]) -> list[int]:
    """Each option of `order` by its place in the study's order, from 1, as `answers` stores it."""
    place_of = {label: place for place, label in enumerate(listed, 1)}
    return [place_of[label] for label in order]


def order_in(prompt: str, listed: Sequence[str]) -> list[str] | None:
    """The order of a prompt's lettered or numbered lines, if they hold just these options.

    The prompt is plain text, or messages as `calls` has them.
    """
    with suppress(orjson.JSONDecodeError, TypeError, KeyError):
        prompt = "\n".join(message["content"] for message in orjson.loads(prompt))
    lines = ((mark, label.strip()) for mark, label in _MARKED_LINE.findall(prompt))
    by_mark = {mark: label for mark, label in lines if label in listed}
    for shown in (marks("letters", len(listed)), marks("numbers", len(listed))):
        order = [by_mark.get(mark, "") for mark in shown]
        if set(order) == set(listed):
            return order
    return None


def order_needed(text: str, shown: Sequence[str] | None) -> Sequence[str] | None:
    """The order shown, if the text may point to an option by its letter, number or place.

    Any other reply means the same under every order, and so has to be read only once.
    """
    if not shown:
        return None
    text = _ARTICLE_OR_PRONOUN.sub(" ", unicodedata.normalize("NFKC", text))
    lettered = letters(len(shown))
    for mark in _MARK.findall(text):
        if 1 <= int(mark) <= len(shown) if mark.isdecimal() else mark.upper() in lettered:
            return shown
    return shown if _PLACE.search(text) else None
