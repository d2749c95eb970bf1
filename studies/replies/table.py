"""Reads a table of items and their ratings, in the forms that models return it."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from doxa.adapters.markers import visible_text
from doxa.adapters.types import Reply
from doxa.studies.config.language import ENGLISH, Language
from doxa.studies.config.variables import Measure
from doxa.studies.replies import english
from doxa.studies.replies.answer import Answer
from doxa.studies.replies.item_names import ItemNames
from doxa.studies.replies.number import read_number
from doxa.studies.replies.plain_text import plain
from doxa.studies.replies.quantities import Quantity, number_in, quantities
from doxa.studies.replies.question import Question, rules_for

_LONGEST_LINE = 2000
"""Longer lines are split into rows too, but are not remembered."""
_LONGEST_ROW = 1000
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

Row = tuple[int, float | None]
"""An item's index, and its rating: None if that is no number on the item's scale."""


class TableReader:
    def __init__(self, items: Sequence[Measure], language: Language = ENGLISH) -> None:
        self._items = items
        self._questions = [Question(item, language) for item in items]
        self._language = rules_for(language)
        self._names = ItemNames([(item.label, item.name) for item in items])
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
