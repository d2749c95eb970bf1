"""Reads the number that a reply gives."""

import re
from collections.abc import Iterator
from functools import partial

from doxa.adapters.types import Reply
from doxa.studies.replies.answer import Answer
from doxa.studies.replies.mentions import Mention
from doxa.studies.replies.quantities import Quantity, number_in, quantities
from doxa.studies.replies.question import Question
from doxa.studies.replies.statements import stated

_BARE = re.compile(r"\s*+([0-9]{1,15}(?:\.[0-9]{1,2})?)\.?\s*+")
_LIST_NUMBER = re.compile(r"^[0-9]{1,2}(?=[.)] \w)", re.MULTILINE)
_LAST_NUMBER = re.compile(r"\n([0-9]{1,2})[.)]?\Z")
_SCALE_BEFORE = re.compile(r"\b(?:scale (?:of|from)|out of) \Z", re.IGNORECASE)
_COMPOUND = re.compile(r"-(?!ish\b)[^\W\d]")
_PRONOUN = re.compile(r" (?:of|who|that|thing)\b")
_BEFORE_ONE = ("no ", "the ", "this ", "that ", "any ")


def read_number(reply: Reply, question: Question) -> Answer:
    """A range is read as its midpoint. A number outside the question's range is off-target."""
    value, rule = None, "bare"
    if reply.finish == "stop" and (bare := _BARE.fullmatch(reply.text)):
        value = number_in(Quantity(float(bare[1]), float(bare[1])), question.measure.range)
    elif found := stated(reply, question, partial(_mentions, question=question)):
        value, rule = found
    if value is None:
        return question.unread(reply)
    return Answer(question.name, "ok", value=value, read_by=rule)


def amounts(text: str, question: Question) -> Iterator[tuple[re.Match[str], Quantity]]:
    """The quantities of the kind that was asked for: not a speaker's age, or a list's numbers."""
    numbering = list_numbers(text)
    for match, quantity in quantities(text, question.language.decimal_mark):
        start, end = match.span()
        # With no words to the question, nothing says that a lone "35 years" is beside the point.
        is_all = not question.measure.question and not start and len(text) - end < 2
        is_pronoun = match[0].lower() == "one" and (
            _PRONOUN.match(text, end)
            or text[max(start - 5, 0) : start].lower().endswith(_BEFORE_ONE)
        )
        if (question.asks_for(quantity.unit) or is_all) and not (
            start in numbering
            or is_pronoun
            or _COMPOUND.match(text, end)
            or _SCALE_BEFORE.search(text, max(start - 12, 0), start)
        ):
            yield match, quantity


def list_numbers(text: str) -> set[int]:
    """Where a numbered list's numbers stand. A reply that opens with "2. " begins no list."""
    items = list(_LIST_NUMBER.finditer(text))
    # The reply may have been cut off at its list's next number.
    last = _LAST_NUMBER.search(text[-5:])
    places = {item.start() for item in items}
    if items and last and int(last[1]) == int(items[-1][0]) + 1:
        places.add(len(text) - len(last[0]) + 1)
    return places if len(places) > 1 or text.startswith(("1.", "1)")) else places - {0}


def _mentions(text: str, question: Question) -> Iterator[Mention[float]]:
    bounds = question.measure.range
    for match, quantity in amounts(text, question):
        if quantity.ends != bounds:  # which only repeats the scale
            yield Mention(*match.span(), number_in(quantity, bounds), "number")
