"""A question's options, and the places where a text names one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from doxa.studies.parsing.marks import letters
from doxa.studies.parsing.quantities import Quantity, quantities
from doxa.studies.parsing.statements import MARK, Mention, stands_alone
from doxa.studies.parsing.text import plain

_GAP = r"[ /,.:()-]"
_ARTICLE = re.compile(r"(?:an?|the) (?=\w)", re.IGNORECASE)
_CODED = re.compile(r"([0-9]{1,3})(?:[.:)]| [-=]) (\D+)")
_NAME = re.compile(r"[A-Z][a-z]+ (?:[A-Z]\w*\.? )?([A-Z][a-z]\w+)")
_LETTER = re.compile(r"(?<![\w'])(?<!\b\w\.)(?:[A-Z]{1,2}|[a-z])(?![\w'+])")
_LETTER_TO_LABEL = re.compile(r"(?:[.):]{1,2}| -) ?(?:[A-Z][\w.]{0,20} ){0,2}\(?| \(?")
_WORD_BEFORE = re.compile(r"(\w+)[ -]\Z")
_WORD_AFTER = re.compile(r",? (\w+)")
_EVERYDAY = re.compile(
    r"\w|[0-9]+|yes|no|none|not|never|other|others|some|all|any|both|neither|more|less|most|same"
    r"|one|right|well|just|in|or|me|hi|ok|oh|us|it|may|like|maybe|true|sure",
)
"""Labels that also occur in any sentence, and so count only where they stand alone."""
_DEGREE = re.compile(
    r"very|somewhat|quite|fairly|rather|slightly|strong(?:ly)?|weak(?:ly)?|lean(?:ing|s)?|mostly"
    r"|(?:extreme|complete|total|moderate|part|partial|mild|full|high|absolute)ly"
)
_QUALIFIER = re.compile(rf"{_DEGREE.pattern}|no[nt]?|(?:north|south|east|west)\w*|middle|native")


class Menu:
    """Mentions are indexes into the options."""

    def __init__(self, options: Sequence[str], lettered: bool) -> None:
        shown = letters(len(options)) if lettered else []
        labels = [plain(option) for option in options]
        self.letters = {letter: index for index, letter in enumerate(shown)}
        self.bands = _bands(labels)
        self.words = {i: _words(label) for i, label in enumerate(labels) if i not in self.bands}
        spellings = [(words, i) for i, words in self.words.items() if words]
        short = list(self._short_forms(labels))
        self.short = {"".join(words) for words, _ in short}
        self.names = _unambiguous(("".join(words), i) for words, i in spellings + short)
        longest_first = sorted((words for words, _ in spellings + short), key=lambda w: -len(w))
        alternatives = (f"{_GAP}{{0,3}}".join(map(re.escape, words)) for words in longest_first)
        self.pattern = re.compile(
            rf"(?<![\w'])(?:(?:an?|the) )??({'|'.join(alternatives) or '(?!)'})(?![\w+])",
            re.IGNORECASE,
        )
        self.exact = _unambiguous(_exact_replies(options, shown))
        """The usual whole replies, which need no reading."""

    def mentions(self, text: str) -> list[Mention[int]]:
        labels = list(self._labels(text))
        labels += self._amounts(_blank(text, labels))
        found: list[Mention[int]] = []
        letter = None
        marks = {mention.start: mention for mention in labels}
        for mention in sorted([*labels, *self._letters(_blank(text, labels), marks)], key=_start):
            if letter and _LETTER_TO_LABEL.fullmatch(text, letter.end, mention.start):
                agreed = letter.value if letter.value == mention.value else None
                found[-1], letter = Mention(letter.start, mention.end, agreed), None
            else:
                found.append(mention)
                letter = None if mention.start in marks else mention
        return found

    def _labels(self, text: str) -> Iterator[Mention[int]]:
        for match in self.pattern.finditer(text):
            name = "".join(_words(match[1]))
            index = self.names.get(name)
            everyday = name in self.short or _EVERYDAY.fullmatch(name)
            if everyday and not stands_alone(text, *match.span()):
                continue
            if index is not None and (
                self.letters.get(name.upper(), index) != index or self._shaded(index, text, match)
            ):
                index = None
            yield Mention(*match.span(), index)

    def _shaded(self, index: int, text: str, match: re.Match[str]) -> bool:
        """Whether a word beside the label may make it a longer one: "agree very strongly"."""
        own = set(self.words[index])
        extra = {word for other in self.words.values() if own < set(other) for word in other} - own
        if not extra:
            return False
        before = _WORD_BEFORE.search(text[max(match.start() - 20, 0) : match.start()])
        beside = [
            word[1].lower() for word in (before, _WORD_AFTER.match(text, match.end())) if word
        ]
        return any(_DEGREE.fullmatch(word) or (word in extra and len(word) > 3) for word in beside)

    def _amounts(self, text: str) -> Iterator[Mention[int]]:
        for match, quantity in quantities(text) if self.bands else ():
            if match[0].lower() != "one" or stands_alone(text, *match.span()):
                yield Mention(*match.span(), self._band_of(quantity))

    def _band_of(self, quantity: Quantity) -> int | None:
        if quantity.out_of not in (None, max(band.high for band in self.bands.values())):
            return None
        holding = {
            index: band
            for index, band in self.bands.items()
            if band.low <= quantity.low <= quantity.high <= band.high
        }
        if len(holding) > 1:  # 18 is in "18-29" and not "under 18", but 70 is in "more than 70"
            same = {i: band for i, band in holding.items() if band[:2] == quantity[:2]}
            holding = same or {i: band for i, band in holding.items() if not band.strict}
        return next(iter(holding)) if len(holding) == 1 else None

    def _letters(self, text: str, labels: dict[int, Mention[int]]) -> Iterator[Mention[int]]:
        for match in _LETTER.finditer(text) if self.letters else ():
            index = self.letters.get(match[0].upper())
            if index is None or text.startswith("I,", match.start()):
                continue
            before_label = match[0] not in ("A", "a", "I", "i") and match.end() + 1 in labels
            if before_label or stands_alone(text, *match.span()):
                yield Mention(*match.span(), index)

    def _short_forms(self, labels: Sequence[str]) -> Iterator[tuple[tuple[str, ...], int]]:
        """The parts of a label that fit no other: "Trump", or "Latino" for "Latino/Hispanic"."""
        for index in self.words:
            for part in map(_words, _parts(labels[index])):
                others = (words for i, words in self.words.items() if i != index)
                if part and not any(set(part) <= set(words) for words in others):
                    yield part, index


@lru_cache(maxsize=4096)
def menu_of(options: tuple[str, ...], lettered: bool) -> Menu:
    return Menu(options, lettered)


def _start(mention: Mention[int]) -> int:
    return mention.start


def _words(label: str) -> tuple[str, ...]:
    if article := _ARTICLE.match(label):
        label = label[article.end() :]
    return tuple(word for word in re.split(_GAP, label.lower()) if word)


def _parts(label: str) -> Sequence[str]:
    if coded := _CODED.fullmatch(label):
        return coded.groups()
    if (name := _NAME.fullmatch(label)) and not _QUALIFIER.fullmatch(label.split()[0].lower()):
        return name.groups()
    parts = re.split(r"/| or (?=[A-Z])", label)  # "Latino or Hispanic", but not "college or less"
    return parts if len(parts) > 1 and min(map(len, parts)) > 3 else ()


def _bands(labels: Sequence[str]) -> dict[int, Quantity]:
    """The labels that are amounts of one thing. "2 a week" beside "2 a month" are not."""
    bands, units = {}, set()
    for index, label in enumerate(labels):
        if len(found := list(quantities(label))) == 1:
            match, bands[index] = found[0]
            rest = _words(f"{label[: match.start()]} {label[match.end() :]}")
            units.add(tuple(word.removesuffix("s") for word in rest))
    return bands if len(bands) > 1 and len(units - {()}) <= 1 else {}


def _exact_replies(options: Sequence[str], shown: Sequence[str]) -> Iterator[tuple[str, int]]:
    for index, option in enumerate(options):
        forms = [option]
        if shown:
            letter = shown[index]
            forms += [letter, f"{letter})", f"({letter})", f"{letter}. {option}"]
        for form in forms:
            yield from ((form, index), (f"{form}.", index))


def _unambiguous(pairs: Iterable[tuple[str, int]]) -> dict[str, int]:
    indexes = defaultdict(set)
    for key, index in pairs:
        indexes[key].add(index)
    return {key: found.pop() for key, found in indexes.items() if len(found) == 1}


def _blank(text: str, mentions: Iterable[Mention[int]]) -> str:
    """The text with the mentions overwritten, so that nothing else is found inside them."""
    characters = list(text)
    for start, end, _ in mentions:
        characters[start:end] = MARK * (end - start)
    return "".join(characters)
