"""Reads the number that a reply gives."""

import re
from collections.abc import Iterator
from functools import partial

from doxa.adapters.types import Reply
from doxa.studies.parsing.quantities import Quantity, number_in, quantities
from doxa.studies.parsing.statements import Mention, stands_alone, stated
from doxa.studies.parsing.text import why_unread
from doxa.studies.trials import Answer

_BARE = re.compile(r"\s*+([0-9]{1,15}(?:\.[0-9]{1,20})?)\.?\s*+")
_LIST_NUMBER = re.compile(r"^[0-9]{1,2}(?=[.)] \w)", re.MULTILINE)
_SCALE_BEFORE = re.compile(r"\b(?:scale (?:of|from)|out of) \Z", re.IGNORECASE)


def read_number(reply: Reply, question: str, range: tuple[float, float] | None) -> Answer:
    """A range is read as its midpoint. A number outside `range` is off-target."""
    if reply.finish == "stop" and (bare := _BARE.fullmatch(reply.text)):
        value = number_in(Quantity(float(bare[1]), float(bare[1])), range)
    else:
        value = stated(reply, question, partial(_mentions, bounds=range))
    if value is None:
        return Answer(question, why_unread(reply))
    return Answer(question, "ok", value=value)


def _mentions(text: str, bounds: tuple[float, float] | None) -> Iterator[Mention[float]]:
    numbering = {match.start() for match in _LIST_NUMBER.finditer(text)}
    for match, quantity in quantities(text):
        start, end = match.span()
        is_scale = quantity[:2] == bounds or _SCALE_BEFORE.search(text, max(start - 12, 0), start)
        is_numbering = len(numbering) > 1 and start in numbering
        is_pronoun = match[0].lower() == "one" and not stands_alone(text, start, end)
        if not (is_scale or is_numbering or is_pronoun):
            yield Mention(start, end, number_in(quantity, bounds))
