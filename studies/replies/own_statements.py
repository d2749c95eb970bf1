"""Finds an answer by the `statements` of a study's `[language]`, with no grammar to go by."""

import re
from typing import Any

from doxa.studies.replies.mentions import NO_WORDS, PAUSE, MarkedReply
from doxa.studies.replies.plain_text import MARK

_WORDS_IN_A_LIST = 2
"""Room for "und die" between two options, and not for a statement of the second's own."""


def own_statements(reply: MarkedReply[Any]) -> list[int]:
    """The places of the answers in the first of the statements that the reply makes."""
    passed_over: set[object] = set()
    for statement in reply.language.statements:
        places = _fitting(reply, statement.whole) + _self_stating(reply, statement.words)
        if places := [place for place in places if _affirmed(reply, place)]:
            for place in places:
                if passed_over - {reply.mentions[place].value} or _has_rival(reply, place):
                    reply.rivalled.add(place)
            return places
        # This more explicit statement may have been made, in a form that was not foreseen.
        for words in statement.words.finditer(reply.text):
            rest = reply.places(words.end(), reply.sentence(words.end())[1])
            passed_over |= {reply.mentions[place].value for place in rest}
    return []


def _fitting(reply: MarkedReply[Any], statement: re.Pattern[str]) -> list[int]:
    places = []
    for match in statement.finditer(reply.text):
        place = match.start("answer")
        # A verb may follow a name. A word after a number may be what the number counts.
        is_open = match.end() == place + 1 and reply.mentions[place].form in ("number", "mark")
        rest = reply.text[reply.after(place) : _clause(reply, place)[1]]
        if not is_open or NO_WORDS.fullmatch(rest):
            places.append(place)
    return places


def _self_stating(reply: MarkedReply[Any], words: re.Pattern[str]) -> list[int]:
    """A name such as "nicht gewählt" is a whole statement, unless it is said of another option."""
    return [
        place
        for place in reply.mentions
        if words.search(reply.words(place))
        and MARK not in reply.text[reply.sentence(place)[0] : place]
    ]


def _affirmed(reply: MarkedReply[Any], place: int) -> bool:
    """A negation denies all of its sentence, up to a conjunction after the answer."""
    start, end = reply.sentence(place)
    conjunction = reply.language.conjunction.search(reply.text, place, end)
    scope_end = conjunction.start() if conjunction else end
    return not (
        reply.language.own_negation.search(reply.text, start, scope_end)
        or reply.text.startswith("?", end)
        or reply.is_rejected(place)
    )


def _has_rival(reply: MarkedReply[Any], place: int) -> bool:
    """Whether another option shares its clause, or is listed with it."""
    start, end = _clause(reply, place)
    for other in reply.places(*reply.sentence(place)):
        between = reply.text[min(place, other) + 1 : max(place, other)]
        is_near = start <= other < end or len(between.split()) <= _WORDS_IN_A_LIST
        if is_near and reply.mentions[other].value != reply.mentions[place].value:
            return True
    return False


def _clause(reply: MarkedReply[Any], place: int) -> tuple[int, int]:
    start, end = reply.sentence(place)
    for boundary in (PAUSE, reply.language.conjunction):
        for earlier in boundary.finditer(reply.text, start, place):
            start = earlier.end()
        if following := boundary.search(reply.text, place, end):
            end = following.start()
    return start, end
