"""A reply in which each mention of an option or a number is one MARK, and goes by its place."""

import re
from collections.abc import Iterable, Iterator
from typing import Generic, Literal, NamedTuple, TypeVar

from doxa.studies.replies import english
from doxa.studies.replies.plain_text import MARK
from doxa.studies.replies.question import Question

T = TypeVar("T")

REACH = 300
"""How far from an answer, in characters, the words of its sentence still bear on it."""
_SHORT_DENIAL = 12
"""What may follow a negation, in characters, in a sentence that only says no: "auf keinen Fall"."""

SENTENCE_END = re.compile(r"[.!?](?!\w)|\n")
PAUSE = re.compile(r"[,;:(]| - ")
NO_WORDS = re.compile(r"\W*+")

Form = Literal["name", "response", "mark", "pair", "number"]
"""A name may be just a sentence's topic, which a response ("yes", a point on a scale) is not. A
pair is a mark with its label."""


class Mention(NamedTuple, Generic[T]):
    start: int
    end: int
    value: T | None
    """None where it has the form of an answer, but is no valid one."""
    form: Form


class MarkedReply(Generic[T]):
    def __init__(self, text: str, mentions: Iterable[Mention[T]], question: Question) -> None:
        self.question, self.language, self._plain = question, question.language, text
        self.mentions: dict[int, Mention[T]] = {}
        pieces: list[str] = []
        length = position = 0
        for mention in mentions:
            pieces.append(text[position : mention.start])
            length += mention.start - position + 1
            self.mentions[length - 1] = mention
            position = mention.end
        self.text = MARK.join([*pieces, text[position:]])
        self.rivalled: set[int] = set()
        """The places of stated answers that another answer stands beside."""

    def words(self, place: int) -> str:
        mention = self.mentions[place]
        return self._plain[mention.start : mention.end]

    def after(self, place: int) -> int:
        """Where the mention ends, with what it counts or describes: "3 children", "a @ voter"."""
        counts = self.mentions[place].form == "number" and not self.words(place).endswith("old")
        noun = (self.question.unit if counts else english.WHO).match(self.text, place + 1)
        return noun.end() if noun else place + 1

    def sentence(self, place: int) -> tuple[int, int]:
        start, end = max(place - REACH, 0), min(place + REACH, len(self.text))
        for earlier in SENTENCE_END.finditer(self.text, start, place):
            start = earlier.end()
        following = SENTENCE_END.search(self.text, place, end)
        return start, following.start() if following else end

    def places(self, start: int, end: int) -> Iterator[int]:
        while (start := self.text.find(MARK, start, end)) >= 0:
            yield start
            start += 1

    def is_rejected(self, place: int) -> bool:
        """Whether it is at once taken back, as in "Trump. Never!", but not in "No, never"."""
        if self.language.negation.search(self.words(place)):
            return False
        if english.REJECTION.match(self.text, place + 1):
            return True
        is_name = self.mentions[place].form == "name"
        if is_name and english.SECOND_THOUGHTS.match(self.text, place + 1):
            return True
        pause = NO_WORDS.match(self.text, place + 1, place + 9)
        denial = pause and self.language.own_negation.match(self.text, pause.end())
        return bool(denial and self.sentence(denial.end())[1] - denial.end() < _SHORT_DENIAL)
