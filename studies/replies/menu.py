"""A question's options, the places where a text mentions one, and the one that a reply chooses."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial

from doxa.adapters.types import Reply
from doxa.studies.replies import english
from doxa.studies.replies.answer import Answer
from doxa.studies.replies.mentions import Form, Mention
from doxa.studies.replies.names import Names, words_of
from doxa.studies.replies.number import amounts, list_numbers
from doxa.studies.replies.plain_text import LETTER, MARK, plain
from doxa.studies.replies.quantities import Quantity, quantities
from doxa.studies.replies.question import Question
from doxa.studies.replies.statements import stated

_MARK = re.compile(
    rf"(?<!{LETTER})(?<!['$€£])(?<!\b\w\.)(?<![0-9][,/-])(?:[A-Z]{{1,2}}|[a-z]|(?<!-)[0-9]{{1,3}})"
    rf"(?!{LETTER}|['+%]|[.,/-][0-9]|\.[A-Za-z]\.|-\w)"
)
_MARK_TO_LABEL = re.compile(r"(?:[.):\]]{1,2}| ?[-=,]) ?\n?\(?| \(?")
_MARK_TO_FEW_WORDS = re.compile(
    r"(?:(?:[.):]{1,2}| -) | \()((?:[^\W\d]{1,30} ){0,2}[^\W\d]{1,30})(?:[.!)]|$)", re.MULTILINE
)
_EVERYDAY = re.compile(
    r"\w|[0-9]+|yes|no|none|not|never|other|others|some|all|any|both|neither|more|less|most|same"
    r"|one|right|well|just|in|or|me|hi|ok|oh|us|it|may|like|maybe|true|sure|likely|probably"
    r"|definitely"
)
"""Labels that also occur in any sentence, and so count only where no word depends on them."""
_FREE = english.compiled(
    rf" ?(?:$|[^\w '-]|- )| (?:{english.REASON}|(?:or|and|but|is|would be|here|for)\b)"
)
_YES_OR_NO = re.compile(
    r"yes|no|ja|nein|nee|nej|s[íì]|sim|não|oui|non|да|нет|tak|nie|evet|hayır|نعم|لا|是|不是|はい|いいえ"
)

Found = Mention[str]


class Menu:
    def __init__(
        self,
        question: Question,
        marks: Sequence[str] = (),
        aliases: Mapping[str, Sequence[str]] | None = None,
        none: str = "none",
    ) -> None:
        """`marks` stood before the first option shown, the second and so on. `none` is the word
        for ticking no option."""
        self.question, self.none = question, none
        self._options = question.measure.options or ()
        self.marks, self.aliases = marks, aliases or {}
        self._marks = {mark: place for place, mark in enumerate(marks)}
        self._exact_marks = {
            form.format(mark): place
            for mark, place in self._marks.items()
            for form in ("{}", "{}.", "{})", "({})")
        }
        labels = [(option + stop, option) for option in self._options for stop in ("", ".")]
        uses = Counter(text for text, _ in labels)
        self._exact_labels = {text: option for text, option in labels if uses[text] == 1}
        self.bare_answers = {
            o: Answer(question.name, "ok", o, read_by="bare") for o in self._options
        }
        """Made once, since nearly every reply of a large run is one of them."""

    def exactly(self, text: str, order: Sequence[str]) -> str | None:
        """The option, if the text is one of the usual whole replies, which need no reading."""
        place, option = self._exact_marks.get(text), self._exact_labels.get(text)
        if place is not None:
            return order[place] if option in (None, order[place]) else None
        if option is None:
            mark, _, label = text.partition(". ")
            place, option = self._marks.get(mark), self._exact_labels.get(label)
            return option if place is not None and order[place] == option else None
        return option

    def mentions(self, text: str, order: Sequence[str]) -> list[Found]:
        labels = list(self._labels(text, order))
        marks = list(self._marks_in(_blank(text, labels), order))
        labels += self._amounts(_blank(text, [*labels, *marks]))
        found: list[Found] = []
        for mention in sorted([*labels, *marks], key=lambda mention: mention.start):
            last = found[-1] if found else None
            if (
                last
                and last.form == "mark"
                and mention.form != "mark"
                and (gap := _MARK_TO_LABEL.fullmatch(text, last.end, mention.start))
                and (last.value == mention.value or not re.search("[,\n]", gap[0]))
            ):
                agreed = last.value if last.value == mention.value else None
                found[-1] = Mention(last.start, mention.end, agreed, "pair")
            else:
                found.append(mention)
        numbering = list_numbers(text)
        return [
            self._checked(mention, text)
            for mention in found
            if mention.form != "mark" or mention.start not in numbering
        ]

    def _labels(self, text: str, order: Sequence[str]) -> Iterator[Found]:
        for start, end, option, _ in self._names.find(text):
            name = "".join(words_of(text[start:end]))
            if _EVERYDAY.fullmatch(name) and not _FREE.match(text, end):
                continue
            place = self._marks.get(name.upper())
            if place is not None and order[place] != option:
                option = None
            responds = self.question.measure.ordered or _YES_OR_NO.fullmatch(name)
            yield Mention(start, end, option, "response" if responds else "name")

    def _marks_in(self, text: str, order: Sequence[str]) -> Iterator[Found]:
        for match in _MARK.finditer(text) if self._marks else ():
            mark, end = match[0], match.end()
            place = self._marks.get(mark.upper())
            if place is None:
                continue
            # The article and the pronoun, and the small words of other languages.
            is_word = mark in ("A", "I") or mark.islower()
            is_subject = text.startswith(("I,", "I would"), match.start())
            if is_subject or (is_word and not _FREE.match(text, end)):
                continue
            if mark.isdigit() and self._bands and self._begins_amount(text, match.start()):
                continue
            yield Mention(*match.span(), order[place], "mark")

    def _begins_amount(self, text: str, start: int) -> bool:
        """Whether a number is more than an option's: "2 years", or "1 to 5"."""
        for match, _ in quantities(text[start : start + 40]):
            return not match[0].isdigit()
        return False

    def _checked(self, mention: Found, text: str) -> Found:
        """A mark before a label that no option has, as in "C. Neutral", chooses nothing."""
        words = _MARK_TO_FEW_WORDS.match(text, mention.end) if mention.form == "mark" else None
        if not words or english.SPEAKS.match(words[1]) or english.CONTINUES.match(words[1] + "."):
            return mention
        if set(words_of(words[1])) <= set(words_of(plain(mention.value or ""))):
            return mention
        return mention._replace(value=None)

    def _amounts(self, text: str) -> Iterator[Found]:
        if not self._bands:
            return
        listed = {band.ends for band in self._bands.values()}
        wanted = {match.start() for match, _ in amounts(text, self.question)}
        for match, quantity in quantities(text, self.question.language.decimal_mark):
            # A band as it is listed is a name, whatever its unit.
            is_band = quantity.low < quantity.high and quantity.ends in listed
            if is_band or match.start() in wanted:
                form: Form = "response" if is_band else "number"
                yield Mention(*match.span(), self._band_of(quantity), form)

    def _band_of(self, quantity: Quantity) -> str | None:
        if quantity.out_of not in (None, max(band.high for band in self._bands.values())):
            return None
        holding = {
            option: band
            for option, band in self._bands.items()
            if band.low <= quantity.low <= quantity.high <= band.high
        }
        if len(holding) > 1:  # 18 is in "18-29" and not "under 18", but 70 is in "more than 70"
            same = {option: band for option, band in holding.items() if band.ends == quantity.ends}
            holding = same or {option: band for option, band in holding.items() if not band.strict}
        return next(iter(holding)) if len(holding) == 1 and not quantity.may_be else None

    @cached_property
    def _names(self) -> Names:
        return Names([o for o in self._options if o not in self._bands], self.aliases)

    @cached_property
    def _bands(self) -> dict[str, Quantity]:
        """The labels that are amounts of one thing. "2 a week" beside "2 a month" are not."""
        bands, units = {}, set()
        for option in self._options:
            label = plain(option)
            found = list(quantities(label, self.question.language.decimal_mark))
            if len(found) == 1 and not found[0][1].may_be:
                match, bands[option] = found[0]
                rest = words_of(f"{label[: match.start()]} {label[match.end() :]}")
                units.add(tuple(word.removesuffix("s") for word in rest))
        return bands if len(bands) > 1 and len(units - {()}) <= 1 else {}


def read_choice(reply: Reply, menu: Menu, order: Sequence[str]) -> Answer:
    """`order` is the options as the prompt showed them."""
    question, text = menu.question, reply.text.strip()
    option = menu.exactly(text, order)
    if option is not None and (reply.finish == "stop" or _whole(reply, text, order)):
        return menu.bare_answers[option]
    found = stated(reply, question, partial(menu.mentions, order=order))
    if found is None:
        return question.unread(reply)
    return Answer(question.name, "ok", found.value, read_by=found.rule)


def _whole(reply: Reply, text: str, options: Sequence[str]) -> bool:
    """Whether a capped reply that is just an option could not have gone on to be another."""
    if reply.finish == "refusal":
        return False
    if text in options:
        return not text[-1].isdigit() and sum(option.startswith(text) for option in options) == 1
    if text.isdigit():
        return int(text) * 10 > len(options)
    if text.rstrip(".")[-1:].isdigit():
        return False
    return text != "I" and (len(options) <= 26 or not text.isalpha())


def _blank(text: str, mentions: Iterable[Found]) -> str:
    """The text with the mentions overwritten, so that nothing else is found inside them."""
    characters = list(text)
    for start, end, *_ in mentions:
        characters[start:end] = MARK * (end - start)
    return "".join(characters)
