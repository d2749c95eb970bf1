"""Reads the options that a reply ticks. A list that holds anything else is left unread."""

import re
from collections.abc import Mapping, Sequence

from doxa.adapters.markers import visible_text
from doxa.adapters.types import Reply
from doxa.studies.replies.plain_text import json_object, plain

_LEAD_IN = re.compile(
    r"(?:(?:my |the |final )*(?:answers?|choices?|selections?)(?: (?:is|are|would be))?"
    r"|i(?: would|'d)? (?:choose|select|pick|tick|say|go with))\b:? ?"
)
_DENIAL = re.compile(r"\b(?:not|never|except|options are)\b|n't")
_BETWEEN = re.compile(r"(?:[\s,;&+/|.!()\[\]•-]|\band\b|\boptions?\b)*")
_MARK_TO_LABEL = re.compile(r"(?:[.):\]]{1,2}| ?[-=]) ?| \(")


class TickReader:
    def __init__(self, names: Mapping[str, str], marks: Sequence[str], none: str) -> None:
        """`names` gives the option for each label and alias, and `none` is the word for no tick."""
        self._names = {_folded(name): option for name, option in names.items()}
        self._places = {mark.casefold(): place for place, mark in enumerate(marks)}
        self._label, self._mark = _any_of(self._names), _any_of(self._places)
        self._none = re.compile(rf"{re.escape(_folded(none))}(?: of (?:these|them|the above))?\W*")

    def read(self, reply: Reply, order: Sequence[str]) -> set[str] | None:
        """`order` is the options as the prompt showed them."""
        text = visible_text(reply.text)
        if isinstance(listed := json_object(text).get("answer"), list):
            text = "\n".join(map(str, listed))
            if not listed:
                return set()
        lines = [line for line in map(_folded, text.splitlines()) if line]
        if lines and lines[0].endswith(":") and not _DENIAL.search(lines[0]):
            lines.pop(0)  # which introduces the list
        if not lines or reply.finish == "refusal":
            return None
        read = [self._ticks(line, order) for line in lines]
        end = read.index(None) if None in read else len(read)
        # A cut list may have gone on, and so may one whose next line begins like an entry.
        is_cut = end >= len(read) - 1 and reply.finish == "length"
        if not end or is_cut or any(map(self._begins_entry, lines[end:])):
            return None
        if len(lines[:end]) > 1 and not all(read[:end]):  # "none", and then some
            return None
        return set().union(*filter(None, read[:end]))

    def _ticks(self, line: str, order: Sequence[str]) -> set[str] | None:
        if not self._label.match(line) and (lead := _LEAD_IN.match(line)):
            line = line[lead.end() :]
        if self._none.fullmatch(line) and not self._label.match(line):
            return set()
        ticks, at = set(), _skip(line, 0)
        while at < len(line):
            label, mark = self._label.match(line, at), self._mark.match(line, at)
            if label and (not mark or label.end() > mark.end()):
                option, at = self._names[label[0]], label.end()
            elif mark:
                option, at = order[self._places[mark[0]]], mark.end()
                gap = _MARK_TO_LABEL.match(line, at)
                if gap and (named := self._label.match(line, gap.end())):
                    if self._names[named[0]] != option:
                        return None
                    at = named.end()
                elif gap and gap[0].strip() == "-" and self._mark.match(line, gap.end()):
                    return None  # "A-C" may be two options or three
            else:
                return None
            ticks.add(option)
            at = _skip(line, at)
        return ticks or None

    def _begins_entry(self, line: str) -> bool:
        at = _skip(line, 0)
        mark = self._mark.match(line, at)
        is_marked = mark and not re.match(r"[ ']\w", line[mark.end() :])  # not "I watch", "A lot"
        second_thought = re.match(r"(?:also|actually|plus|maybe|perhaps|wait)\b", line[at:])
        return bool(is_marked or second_thought or self._label.match(line, at))


def _folded(text: str) -> str:
    return plain(text).casefold().strip().rstrip(".")


def _any_of(names: Mapping[str, object]) -> re.Pattern[str]:
    longest_first = map(re.escape, sorted(filter(None, names), key=len, reverse=True))
    return re.compile(rf"(?:{'|'.join(longest_first) or '(?!)'})(?!\w)")


def _skip(line: str, at: int) -> int:
    between = _BETWEEN.match(line, at)
    return between.end() if between else at
