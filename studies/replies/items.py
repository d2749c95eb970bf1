"""Splits a reply to many questions into the part that answers each. The usual rules read those."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import orjson

from doxa.adapters.markers import visible_text
from doxa.adapters.types import Reply
from doxa.studies.replies.marks import letters
from doxa.studies.replies.plain_text import json_object

_START = r"^[ \t>#*_|•-]{0,12}"
_END = r"[*_]{0,3}"
_NAMED = re.compile(
    # On one line, as in "Q1: A, Q2: B", a name needs its colon, since prose may speak of Q1.
    rf"(?:{_START}[(\[]?|(?<=[,;] )(?=\w+ ?\d+[:=]))(?:Q|Question ?|Item ?|A(?=\d+:))(\d{{1,4}})"
    rf"(?!\w){_END}[ \t]?[.):\]=|,-]?{_END}",
    re.MULTILINE | re.IGNORECASE,
)
_NUMBERED = re.compile(
    rf"{_START}[(\[]?(\d{{1,4}}){_END}(?:\.(?!\d)|[):\]]| ?[|=]| -(?!\d)){_END}", re.MULTILINE
)
_LETTERED = re.compile(rf"{_START}\(?([a-z]{{1,2}})[).:]{_END}", re.MULTILINE)
_ITEMS_A_SLIP = 10
_PARAGRAPH = re.compile(r"\n[ \t]*\n")
_LETTER_NUMBERS = {name.lower(): number for number, name in enumerate(letters(26 * 27), 1)}


class Part(NamedTuple):
    text: str
    is_cut: bool = False
    """The reply reached its cap within it."""

    def as_reply(self, question: str) -> Reply:
        """Without the question, if the model repeated it: its words may name an option."""
        text = self.text.lstrip("*_ ")
        text = (
            text.removeprefix(question).lstrip("*_:-| \n")
            if text.startswith(question)
            else self.text
        )
        return Reply(text, finish="length" if self.is_cut else "stop")


def item_name(number: int) -> str:
    return f"Q{number}"


def split_items(
    reply: Reply, asked: Sequence[int], *, lettered: bool = False
) -> dict[int, list[Part]]:
    """By the question's number, each part of the reply that claims to answer it.

    `lettered` allows (a), (b) and so on, for a prompt that was not Doxa's own.
    """
    text = "" if reply.finish == "refusal" else visible_text(reply.text)
    marked = list(_in_json(text)) or _after_marks(text, asked, lettered, reply.finish == "length")
    numbers = [number for number, _ in marked]
    # Asked again for Q2 and Q5, a model may call them Q1 and Q2.
    if numbers == list(range(1, len(asked) + 1)) != list(asked):
        return {}
    parts: dict[int, list[Part]] = {}
    for number, part in marked:
        parts.setdefault(number, []).append(part)
    return parts


def _in_json(text: str) -> Iterator[tuple[int, Part]]:
    for key, value in json_object(text).items():
        if found := re.fullmatch(r"(?:Q|Question ?)?(\d{1,4})", key, re.IGNORECASE):
            said = value if isinstance(value, dict) else {"answer": value}
            plainly = isinstance(value, str | int | float)
            yield int(found[1]), Part(str(value) if plainly else orjson.dumps(said).decode())


def _after_marks(
    text: str, asked: Sequence[int], lettered: bool, is_cut: bool
) -> list[tuple[int, Part]]:
    marks = [(int(found[1]), found) for found in _NAMED.finditer(text)]
    if not marks and len(asked) > 1:
        marks = _in_sequence([(int(found[1]), found) for found in _NUMBERED.finditer(text)], asked)
    if not marks and lettered:
        by_letter = [(_LETTER_NUMBERS[found[1]], found) for found in _LETTERED.finditer(text)]
        marks = _in_sequence(by_letter, asked)
    ends = [found.start() for _, found in marks[1:]]
    parts = []
    for (number, found), end in zip(marks, [*ends, len(text)], strict=False):
        own = text[found.end() : end].strip()
        first, *rest = _PARAGRAPH.split(own)
        # What follows a blank line is a closing remark, unless only the question came before.
        kept = f"{first}\n{rest.pop(0)}" if rest and first.rstrip("*_ ").endswith("?") else first
        at_cap = is_cut and end == len(text) and not rest
        parts.append((number, Part(kept.strip(" \t\n|,;`"), at_cap)))
    return parts


def _in_sequence(
    marks: list[tuple[int, re.Match[str]]], asked: Sequence[int]
) -> list[tuple[int, re.Match[str]]]:
    """Bare numbers may be the options' own, as in "3. Agree". As the questions', they would begin
    with the first and rise, but for a rare slip in a long list."""
    numbers = [number for number, _ in marks]
    slips = len(numbers) // _ITEMS_A_SLIP
    rising = sum(a >= b for a, b in pairwise(numbers)) <= slips
    fits = len(numbers) > 1 and asked[0] in numbers[: slips + 1] and set(numbers) <= set(asked)
    return marks if rising and fits else []
