"""Reads a table of items and their ratings, in the forms that models return it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from doxa.adapters.markers import visible_text
from doxa.adapters.types import Reply
from doxa.studies.config.language import ENGLISH, Language
from doxa.studies.config.variables import Measure
from doxa.studies.replies import english
from doxa.studies.replies.answer import Answer
from doxa.studies.replies.names import Words
from doxa.studies.replies.number import read_number
from doxa.studies.replies.plain_text import plain
from doxa.studies.replies.quantities import Quantity, number_in, quantities
from doxa.studies.replies.question import Question, rules_for

_LONGEST_LINE = 2000
"""Longer lines are split into rows too, but are not remembered."""
_LONGEST_ROW = 1000  # a longer one is prose, and each separator in it would be tried
_RECORD = re.compile(r'"\w{1,30}": ?("[^"\n]{1,500}"),\s{0,40}"\w{1,30}":')
_FIELD_END = re.compile(r',\s{0,40}(?="[^"\n]{1,500}":)')
_ROW_END = re.compile(
    r"(?:(?<=[0-9])[,;.] ?|[{}] ?)(?=[^\W\d])(?!(?:or|but|not|no|never|maybe)\b)|[{}]"
)
_ROW_START = re.compile(r"\W{0,9}(?:[0-9]{1,3} ?[.)|] ?(?=[^\W\d]))?")
_SEPARATOR = re.compile(r" ?[,;:|=\t] ?| - | (?=-?[0-9])")
_DECIMAL_COMMA = re.compile(r"\A([0-9]{1,9}),([0-9]{1,2})(?![0-9])")
_HEDGE = re.compile(r"(?:about|around|approximately|~)? ?", re.IGNORECASE)
_AFTER_RATING = re.compile(r"[^\w?]{0,9}\Z| ?[,;|.(#] ?[^\W\d]| - [^\W\d]")
_SECOND_THOUGHT = re.compile(r"\W{1,4}(?:or|but|no|maybe|actually|wait)\b.{0,40}[0-9]")
_WORD = re.compile(r"[^\W_]+\+*")
_FILLERS = {"the", "people"}
_LIKENESS = 0.8
"""One slip in five letters. "Iran" is not so like "Iraq"."""

Row = tuple[int, float | None]
"""An item's index, and its rating: None if that is no number on the item's scale."""


class TableReader:
    def __init__(self, items: Sequence[Measure], language: Language = ENGLISH) -> None:
        self._items = items
        self._questions = [Question(item, language) for item in items]
        self._language = rules_for(language)
        self._names = _ItemNames(items)
        # The same few lines make up nearly all tables.
        self._remembered_rows = lru_cache(maxsize=1 << 16)(self._rows)

    def read(self, reply: Reply, asked: Sequence[int]) -> list[Answer]:
        """An answer for each item index in `asked`. Rows of other items are passed over."""
        ratings = {} if reply.finish == "refusal" else self._ratings(reply)
        if not ratings and len(asked) == 1:
            return [read_number(reply, self._questions[asked[0]])]
        answers = []
        missing = None
        for index in asked:
            name = self._items[index].name
            if (rating := ratings.get(index)) is not None:
                answers.append(Answer(name, "ok", None, rating, read_by="table"))
            elif index in ratings:
                answers.append(Answer(name, "off_target"))
            else:
                missing = missing or self._language.why_unread(reply)
                answers.append(Answer(name, missing))
        return answers

    def _ratings(self, reply: Reply) -> dict[int, float | None]:
        text = visible_text(reply.text)
        if reply.finish == "length" and not reply.text.endswith("\n"):
            last_row = max(text.rfind("\n"), text.rfind(", "), text.rfind(',"'), 0)
            text = text[:last_row]  # Its "7" may have been "75".
        if "{" in text:
            text = _FIELD_END.sub("\n", _RECORD.sub(r"\1:", text))
        ratings: dict[int, float | None] = {}
        for line in text.splitlines():
            rows = self._remembered_rows if len(line) <= _LONGEST_LINE else self._rows
            for index, rating in rows(line):
                if ratings.setdefault(index, rating) != rating:
                    ratings[index] = None
        return ratings

    def _rows(self, line: str) -> tuple[Row, ...]:
        line = plain(line)
        # A name may hold what elsewhere ends a row: "Proposition 8, California".
        rows = [row for part in _ROW_END.split(line) for row in self._row(part)]
        return tuple(rows or self._row(line))

    def _row(self, text: str) -> Iterator[Row]:
        if len(text) > _LONGEST_ROW:
            return
        text = _ROW_START.sub("", text, count=1)
        for separator in reversed(list(_SEPARATOR.finditer(text))):
            index = self._names.find(text[: separator.start()])
            rest = text[separator.end() :]
            if index is not None and (rating := self._rating_in(rest, separator[0], index)):
                yield index, number_in(rating, self._items[index].range)
                return

    def _rating_in(self, text: str, separator: str, index: int) -> Quantity | None:
        """The one quantity that the text begins with. A remark may follow, if it lets it stand."""
        if "," not in separator:
            text = _DECIMAL_COMMA.sub(r"\1.\2", text)
        for match, quantity in quantities(text, self._language.decimal_mark):
            start, end = match.span()
            is_rating = (
                self._questions[index].asks_for(quantity.unit)
                and _HEDGE.fullmatch(text, 0, start)
                and _AFTER_RATING.match(text, end)
                and not english.REJECTION.match(text, end)
                and not _SECOND_THOUGHT.match(text, end)
            )
            return quantity if is_rating else None
        return None


class _ItemNames:
    """Finds the item that a row names, however it is spelt, and never the wrong one."""

    def __init__(self, items: Sequence[Measure]) -> None:
        self._labels = [_telling_words(item.label) for item in items]
        self._exact = {_telling_words(item.name): index for index, item in enumerate(items)}
        self._exact |= {words: index for index, words in enumerate(self._labels)}
        self._uses = Counter(word for words in self._labels for word in set(words))
        self._longest = max(map(len, self._exact))

    def find(self, name: str) -> int | None:
        words = _telling_words(name)
        if not 0 < len(words) <= self._longest:
            return None
        if words in self._exact:
            return self._exact[words]
        fitting = [index for index, label in enumerate(self._labels) if self._fits(words, label)]
        return fitting[0] if len(fitting) == 1 else None

    def _fits(self, words: Words, label: Words) -> bool:
        """Every word is the label's. Words that labels share may be left out: "Blacks"."""
        rest = iter(words)
        word, telling = next(rest), False
        for own in label:
            if word and (word == own or (word not in self._uses and _misspells(word, own))):
                word = next(rest, "")
                telling |= self._uses[own] == 1
            elif self._uses[own] == 1:
                return False
        return not word and (telling or len(words) == len(label))


def _telling_words(name: str) -> Words:
    """What tells names apart: not case, punctuation, "the" or a plural."""
    words = _WORD.findall(plain(name).casefold())
    kept = [word for word in words if word not in _FILLERS] or words
    return tuple(word.removesuffix("s") or word for word in kept)


def _misspells(word: str, own: str) -> bool:
    return (
        word.isalpha()
        and word[0] == own[0]
        and abs(len(word) - len(own)) <= 2
        and SequenceMatcher(None, word, own).ratio() >= _LIKENESS
    )
