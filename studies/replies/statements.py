"""Tells a reply's answer from the options or numbers that it only mentions.

A mention is an answer only in a known form of statement, which the speaker asserts, and beside
which no other answer stands.
"""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Generic, NamedTuple

from doxa.adapters.markers import visible_text
from doxa.adapters.types import Reply
from doxa.studies.replies import english
from doxa.studies.replies.english import compiled
from doxa.studies.replies.mentions import (
    NO_WORDS,
    PAUSE,
    REACH,
    SENTENCE_END,
    MarkedReply,
    Mention,
    T,
)
from doxa.studies.replies.own_statements import own_statements
from doxa.studies.replies.plain_text import MARK, json_object, plain
from doxa.studies.replies.question import Question

_ANSWER_KEYS = ("answer", "choice", "option", "letter", "label", "value", "rating", "response")

_CLAUSE_END = compiled(rf"{PAUSE.pattern}|\b(?:but|so)\b")
_REASON = compiled(english.REASON)
_SAFE_CUT = compiled(rf"[!?;\n]|(?<![0-9])[.,](?![0-9])|[.,] |{english.REASON}")
_LIST_ITEM = compiled(r"^[-#>•+|(\[ ]{0,6}(?:option )?(?=@[)\]]?(?:$|[.:)]| [-(]))")
_MARK_CLOSED = re.compile(r"\) (?=[A-Z])")
_CONCESSION = compiled(r"\b(?:but|however|yet)\b")

Found = dict[int, str]
"""The places of stated answers, each with the name of its rule."""


class Stated(NamedTuple, Generic[T]):
    value: T
    rule: str


def stated(
    reply: Reply, question: Question, find: Callable[[str], Iterable[Mention[T]]]
) -> Stated[T] | None:
    """The one value that the reply gives as its answer, of those that `find` sees in it."""
    if reply.finish == "refusal":
        return None
    text = visible_text(reply.text)
    field = _json_answer(text, question)
    text = plain(text if field is None else field)
    if reply.finish == "length" and field is None and not reply.text.endswith("\n"):
        text = _whole_clauses(text)
    marked = _Statements(text, find(text), question)
    found = marked.most_explicit()
    values = {marked.mentions[place].value for place in found}
    if len(values) != 1 or (value := values.pop()) is None or marked.rivalled & found.keys():
        return None
    return Stated(value, found[min(found)] if field is None else "json")


def _json_answer(text: str, question: Question) -> str | None:
    fields = {key.casefold(): value for key, value in json_object(text).items()}
    for keys in (["final_answer"], [question.name.casefold()], _ANSWER_KEYS):
        if found := [fields[key] for key in keys if key in fields]:
            # JSON's point is a decimal point in any language, as it is in scientific notation.
            return "\n".join(f"{v:.17e}" if isinstance(v, float) else str(v) for v in found)
    return None


def _whole_clauses(text: str) -> str:
    """Drops what the output cap may have cut short: "4" of "45", or "45," of "45,000"."""
    return text[: max((end.end() for end in _SAFE_CUT.finditer(text)), default=0)]


class _Statements(MarkedReply[T]):
    def most_explicit(self) -> Found:
        if not self.mentions:
            return {}
        if self.text.strip("()[].! ") == MARK:
            return dict.fromkeys(self.mentions, "bare")
        # Whatever came before a final answer was a draft.
        final = english.FINAL.search(self.text)
        start = final.start() if final else 0
        found = (
            self._announced(english.FINAL_ANSWER, "final answer", start)
            or self._announced(english.BOXED, "final answer", start)
            or {place: rule for place, rule in self._ordinary().items() if place >= start}
        )
        for match in compiled(english.CORRECTION).finditer(self.text, min(found)) if found else ():
            if self._completes(match.end()):
                found.setdefault(match.end(), "answer")
        return found

    def _ordinary(self) -> Found:
        # Lines that open with different options go through the list, and choose nothing.
        listed = {self.mentions[item.end()].value for item in _LIST_ITEM.finditer(self.text)}
        reviews = len(listed) > 1
        ratings = self._announced(english.RATING, "choice")
        verdicts = compiled(english.VERDICT).finditer(self.text)
        found = (
            ({} if reviews else self._standing_alone())
            | dict.fromkeys(own_statements(self), "statement")
            | {p: rule for p, rule in ratings.items() if self.mentions[p].form != "name"}
            | self._announced(self.question.echo, "answer")
            | self._choices()
            | self._announced(english.ANSWER, "answer")
            | {match.end(): "answer" for match in verdicts if self._asserts(match)}
        )
        # "Disagree. I agree that it is hard, but" explains itself. "B. I am male" may contradict.
        if reviews or any(self.mentions[place].form != "mark" for place in found):
            return found
        return self._descriptions() | found

    def _announced(self, cue: str, rule: str, start: int = 0) -> Found:
        return {
            match.end(): rule
            for match in compiled(cue).finditer(self.text, start)
            if self._completes(match.end()) and self._asserts(match)
        }

    def _choices(self) -> Found:
        found = self._announced(english.CHOICE, "choice")
        if not self.question.asks_aversion:
            return found
        return {
            place: rule
            for place, rule in found.items()
            if not english.FAVOURS.search(self.text, self.sentence(place)[0], place)
        }

    def _completes(self, place: int) -> bool:
        """Whether the mention is all of what was announced: not "Trump's rival", or "3 reasons"."""
        after = self.after(place)
        return bool(
            english.ENDS.match(self.text, after)
            or english.GOES_ON.match(self.text, after)
            or self._is_closed_mark(place)
        )

    def _descriptions(self) -> Found:
        matches = list(self.question.says.finditer(self.text))
        for match in compiled(english.DESCRIPTION).finditer(self.text):
            if self._completes(match.end()) and not self._is_stray_age(match):
                matches.append(match)
        for match in compiled(english.VERB).finditer(self.text):
            if self._is_opinion(match.end()):
                matches.append(match)
        return {match.end(): "description" for match in matches if self._asserts(match)}

    def _is_stray_age(self, match: re.Match[str]) -> bool:
        """Whatever was asked, "I am 45" gives an age. "I am a 7" does not."""
        place = match.end()
        return (
            (self.mentions[place].form == "number" or self.words(place).isdigit())
            and not self.question.asks_for("age")
            and bool(english.SOMEONE_IS.search(match[0]))
        )

    def _is_opinion(self, place: int) -> bool:
        """Whether "I agree" is about what was asked, and is no concession on the way."""
        if self.mentions[place].form in ("mark", "number"):
            return False
        start, end = self.sentence(place)
        if self.text.startswith(" that ", place + 1):
            return start == 0 and not _CONCESSION.search(self.text, place, end + len(". However"))
        return bool(
            english.ENDS.match(self.text, place + 1)
            or self.question.object_of_verb.match(self.text, place + 1)
        )

    def _standing_alone(self) -> Found:
        """The answers that are a sentence, or the head of one, with no words to announce them."""
        found = {}
        for match in compiled(english.OPENING).finditer(self.text):
            place, first = match.end(), match.start() == 0
            if (first or self._may_follow(match)) and self._stands(place) and self._asserts(match):
                found[place] = "opening" if first else "alone"
        for match in compiled(english.AFTERTHOUGHT).finditer(self.text):
            place, begin = match.end(), match.start() + 1
            fits = not match["colon"] or self._is_introduced(place, begin)
            if fits and self._stands(place) and self._asserts(match, begin):
                found.setdefault(place, "alone")
        return found

    def _may_follow(self, match: re.Match[str]) -> bool:
        """Whether a later sentence is an answer, and not what the words before it called for."""
        start, place = match.span()
        before = self.text[max(start - REACH, 0) : start]
        said = before.rstrip()
        if said.endswith(":"):
            return self._is_introduced(place, start - len(before) + len(said))
        if self.mentions[place].form != "name":
            return True
        is_hedged = match[0].strip()[:1].isalpha()
        return not said.endswith("?") and (before.endswith("\n") or is_hedged)

    def _is_introduced(self, place: int, colon_end: int) -> bool:
        if self.mentions[place].form != "pair":
            return False
        start = self.sentence(colon_end - 1)[0]
        return bool(english.INTRODUCTION.search(self.text, start, colon_end))

    def _stands(self, place: int) -> bool:
        """Whether what follows leaves the mention whole, and does not make it a subject."""
        text, after, form = self.text, self.after(place), self.mentions[place].form
        if self._is_closed_mark(place):
            return True
        if text.startswith(":\n", after):  # a heading
            return False
        ending = english.ENDS.match(text, after)
        if ending is None or not ending["pause"]:
            return ending is not None
        if form == "number" and self.words(place).isalpha():
            form = "name"  # "One, I do not know them."
        rest, end = ending.end(), self.sentence(place)[1]
        if form == "pair" or NO_WORDS.fullmatch(text, rest, end):
            return True
        declines = self.language.refusal.match(text, rest + 1)  # "No, I cannot answer that."
        if declines or english.RESUMES.search(text, after, end):
            return False
        return bool(
            form == "response"
            or english.CONTINUES.match(text, rest)
            or self.language.conjunction.match(text, rest + 1)
            or (form != "name" and ("," not in ending["pause"] or english.SPEAKS.match(text, rest)))
        )

    def _is_closed_mark(self, place: int) -> bool:
        is_mark = self.mentions[place].form == "mark"
        return is_mark and bool(_MARK_CLOSED.match(self.text, place + 1))

    def _asserts(self, match: re.Match[str], begin: int | None = None) -> bool:
        """Whether the statement is the speaker's own, and is not denied, supposed or asked."""
        text, place = self.text, match.end()
        begin = match.start() if begin is None else begin
        before, governing = self._context(begin)
        end = self.sentence(place)[1]
        reason = _REASON.search(text, place, end)
        claim_end = reason.start() if reason else end
        if (
            self.language.negation.search(f"{governing} {text[begin:place]}")
            or (text.startswith("?", end) and not reason)
            or english.HEARSAY.search(before)
            or english.SUPPOSITION.search(before + text[begin:claim_end])
            or english.UNREAL.search(text, begin, end)
            or (self._others_from < begin and english.PRONOUN.search(text, begin, place))
            or self.is_rejected(place)
            or self._is_of_another_time(place)
        ):
            return False
        if self._has_rival(place, claim_end):
            self.rivalled.add(place)
        return True

    def _is_of_another_time(self, place: int) -> bool:
        opening = self.text[self.sentence(place)[0] : place].lstrip()
        times = english.TIME_BEFORE.match(opening), english.TIME_AFTER.match(self.text, place + 1)
        return any(time and not self.question.is_about(time["time"]) for time in times)

    def _context(self, begin: int) -> tuple[str, str]:
        """The sentence before a statement, and the clause of it whose negation would count."""
        earlier = self.text[max(begin - REACH, 0) : begin].rstrip()
        if earlier.endswith(":"):  # which governs what follows, on the next line too
            before = SENTENCE_END.split(earlier)[-1]
            return before, _CLAUSE_END.split(before[:-1])[-1]
        before = self.text[self.sentence(begin)[0] : begin]
        if self.text.startswith(("and ", "but ", "so ", "yet "), begin):
            return before, ""
        return before, _CLAUSE_END.split(before)[-1]

    def _has_rival(self, place: int, end: int) -> bool:
        """Whether the sentence goes on to another answer: "70 for them and 30 for the others"."""
        for other in self.places(place + 1, end):
            value = self.mentions[other].value
            is_year = value is None and self.text.endswith(" in ", 0, other)
            if not (
                value == self.mentions[place].value
                or is_year
                or english.TOPIC.match(self.text, other + 1)
                or english.DISMISSED.search(self.text, place, other)
            ):
                return True
        return False

    @cached_property
    def _others_from(self) -> int:
        others = english.OTHER_PEOPLE.search(self.text)
        return others.start() if others else len(self.text)
