"""Tells a reply's answer from the options or numbers that it only mentions.

Each mention is replaced by one mark, so the same patterns serve every question.
"""

import re
from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from doxa.adapters.markers import visible_text
from doxa.adapters.types import Reply
from doxa.studies.parsing.text import REFUSAL, json_object, plain

T = TypeVar("T")

MARK = "\0"  # which `plain` text never holds
_REACH = 200
"""How far from a mark or a cue, in characters, words still bear on it."""
_ANSWER_KEYS = ("answer", "choice", "option", "letter", "label", "value", "rating", "response")


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source.replace("@", MARK), re.IGNORECASE | re.MULTILINE)


_REASON = r"\b(?:because|since|given|although|though|while|whereas|despite|due to|as (?!an? @))"
_VERDICT = r" (?:is|would be|seems) (?:my|correct|right|(?:the )?(?:best|correct|answer|most))\b"
_ADVERBS = r"(?:(?:\w{2,12}ly|most|maybe|perhaps|about|around|would|will|have|had|to) ){0,4}"
_CHOOSE = r"(?:cho+se|pick|select|go with|went with|say|guess|estimate|vote|rate|give)(?:e?d|s)?"

_FINAL = _pattern(r"\bfinal (?:answer|choice)\b(?: is| would be)?[ :=\n-]{0,9}")
_ANSWER = _pattern(
    r"\b(?:answer|(?:my|best|correct) (?:choice|option|guess|estimate|rating))"
    r"(?: is\b| would be\b| ?[:=\n-])[ :\n]{0,9}|^\W{0,9}(?:choice|rating|response): ?"
)
_CHOICE = _pattern(
    rf"\b(?:i|s?he|(?:this|the) (?:person|respondent|voter))(?:'d|'ll)? {_ADVERBS}{_CHOOSE}\b"
    rf"|(?=@\)?{_VERDICT})"
    r"|(?:^|(?<=[.!] ))(?:therefore|thus|hence|so|overall|in conclusion)\b(?=[^.\n]{1,200}\.?\Z)"
)
_LEADING = _pattern(
    rf"(?:^|(?<=[.!?] ))(?=[^\w@\n]{{0,6}}{_ADVERBS}(?:option )?[(\[]?@[)\]}}]? ?"
    rf"(?:$|[.!,;:(-]|{_REASON}|i\b))"
)
_OPENING = _pattern(r"\A(?=[(\[]?@[)\]]?(?:$|[.!]))")
_RETRACTION = _pattern(
    r"\b(?:actually|wait|second thought|i mean|correction|or maybe)\b[ ,.!]{0,4}"
)
_DESCRIPTION = _pattern(rf"(?:\b(?:is|am|be|looks|appears)|'m) {_ADVERBS}(?:an? )?(?=@)")
_GUESS = _pattern(
    r"\b(?:but|however)\b(?=[^.\n]{0,120}\b(?:appears?|seems?|looks?|likely|probably|guess))"
)

_SENTENCE_END = _pattern(rf"[.!?](?!\w)|\n|{_REASON}")
_CLAUSE_END = _pattern(rf"[.!?,;:\n(]| - |\bbut\b(?<!one but)(?<!thing but)|\bso\b|{_REASON}")
_SAFE_CUT = _pattern(rf"[!?;\n]|(?<![0-9])[.,](?![0-9])|[.,] |{_REASON}")
_MORE_TEXT = _pattern(r"[.!?\n]\W{0,9}\w")
_DOUBT = _pattern(
    r"\b(?:not|no|never|neither|nor|non|anti|against|without|except|than|instead of|unlike"
    r"|if(?! i had to (?:choose|pick|guess|say))|whether|unless|unsure|unclear|unlikely"
    r"|unable|impossible|doubt|hardly"
    r"|hated?|disliked?|distrust|opposed?|rejected|any(?:one|thing) but)\b|@ over\b"
)
_DISMISSAL = _pattern(
    rf"\)?(?:\?|'s\b|(?!{_VERDICT}) (?:is|was|are|were|has|had|does|did|would|will|can)\b"
    r"|[ :-]{1,3}(?:no|never|unlikely|incorrect|wrong)(?:$|[.!,]))"
)
_LIST_GAP = _pattern(r"[ ,/()]{0,4}(?:n?or|and)?[ (]{0,2}")

_BEFORE_ALONE = _pattern(
    rf"(?:^|[^\w ] ?|\b(?:{_CHOOSE}|is|be|voted? for|answer|or|and|so|maybe|about|\w{{2,12}}ly) )\Z"
)
_AFTER_ALONE = _pattern(
    rf" ?(?:$|[!,;:()\]}}/|]|\.(?!\w\b)|- )| (?:{_REASON}|or\b|and (?:\w|yes|no)\b|i\b)|{_VERDICT}"
)
_NAMED_AS_OPTION = _pattern(r"\b(?:option|choice|letter) \Z")


class Mention(NamedTuple, Generic[T]):
    start: int
    end: int
    value: T | None
    """None where it is plainly meant as an answer, but is no valid one."""


def stands_alone(text: str, start: int, end: int) -> bool:
    """Whether a word with other uses, such as "no", "one" or "A", is here given as an answer."""
    before = text[max(start - 20, 0) : start]
    if _NAMED_AS_OPTION.search(before):
        return True
    return bool(_AFTER_ALONE.match(text, end) and _BEFORE_ALONE.search(before))


def stated(reply: Reply, question: str, find: Callable[[str], Iterable[Mention[T]]]) -> T | None:
    """The one value that the reply gives as its answer, of those that `find` sees in it."""
    if reply.finish == "refusal":
        return None
    text = visible_text(reply.text)
    field = _json_answer(text, question)
    cut = reply.finish == "length" and field is None
    text = plain(text if field is None else field)
    if cut and not reply.text.endswith("\n"):
        text = _whole_clauses(text)
    values = _Marked(text, find(text)).answers(cut)
    return values.pop() if len(values) == 1 else None


def _json_answer(text: str, question: str) -> str | None:
    fields = {key.casefold(): value for key, value in json_object(text).items()}
    for keys in (["final_answer"], [question.casefold()], _ANSWER_KEYS):
        if found := [str(fields[key]) for key in keys if key in fields]:
            return " / ".join(found)
    return None


def _whole_clauses(text: str) -> str:
    """Drops what the output cap may have cut short: "4" of "45", or "45," of "45,000"."""
    return text[: max((end.end() for end in _SAFE_CUT.finditer(text)), default=0)]


class _Marked(Generic[T]):
    def __init__(self, text: str, mentions: Iterable[Mention[T]]) -> None:
        pieces: list[str] = []
        places: dict[int, T | None] = {}
        length = position = 0
        for start, end, value in mentions:
            pieces.append(text[position:start])
            length += start - position + 1
            places[length - 1] = value
            position = end
        self.text = MARK.join([*pieces, text[position:]])
        self.affirmed: dict[int, T | None] = {}
        last = None
        for place, value in places.items():
            # "not A, B or C" denies all three.
            listed = last is not None and _LIST_GAP.fullmatch(self.text, last + 1, place)
            denied = last not in self.affirmed if listed else self._doubted(place)
            if not denied and (listed or not _DISMISSAL.match(self.text, place + 1)):
                self.affirmed[place] = value
            last = place

    def answers(self, cut: bool) -> set[T | None]:
        """The values in the most explicit kind of statement that the reply makes."""
        if not self.affirmed:
            return set()
        if final := self._after(_FINAL):
            return set(final.values())
        leading = self._after(_LEADING)
        # Sentences that open with different options go through the list, and choose nothing.
        reviews = len(set(leading.values())) > 1
        if found := self._after(_ANSWER):
            found |= {} if reviews else self._after(_OPENING)
        elif found := self._after(_CHOICE):
            found |= {} if reviews else leading
        else:
            found = leading if self._frames(leading) else self._prose(cut)
        if found:
            found = found | self._after(_RETRACTION, min(found))
        return set(found.values())

    def _frames(self, marks: dict[int, T | None]) -> bool:
        """Whether one of the marks is in the first sentence or the last."""
        return bool(marks) and not (
            _SENTENCE_END.search(self.text, 0, min(marks))
            and _MORE_TEXT.search(self.text, max(marks))
        )

    def _prose(self, cut: bool) -> dict[int, T | None]:
        if REFUSAL.search(self.text):
            return self._after(_GUESS)
        if cut and not self._after(_DESCRIPTION):  # it may be reasoning, with the answer to come
            return {}
        return self.affirmed

    def _after(self, cue: re.Pattern[str], start: int = 0) -> dict[int, T | None]:
        """The affirmed marks between each of the cue's matches and the end of its sentence."""
        found = {}
        for match in cue.finditer(self.text, start):
            place, limit = match.end(), match.end() + _REACH
            if end := _SENTENCE_END.search(self.text, place, limit):
                limit = end.start()
            while (place := self.text.find(MARK, place, limit)) >= 0:
                if place in self.affirmed:
                    found[place] = self.affirmed[place]
                place += 1
        return found

    def _doubted(self, place: int) -> bool:
        clause = _CLAUSE_END.split(self.text[max(place - _REACH, 0) : place])[-1]
        return bool(_DOUBT.search(clause))
