"""The names that an option goes by: its label, its aliases, and the telling parts of its label."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from doxa.studies.replies.mentions import Mention
from doxa.studies.replies.plain_text import plain, spelt, whole_words

_GAP = r"[ /,.:()-]"
_ARTICLE = re.compile(r"(?:an?|the) (?=\w)", re.IGNORECASE)
_CODED = re.compile(r"([0-9]{1,3})(?:[.:)]| [-=]) (\D+)")
_PERSONS_NAME = re.compile(r"[A-Z][a-z]+ (?:[A-Z]\w*\.? )?([A-Z][a-z]\w+)")
_WORD_BEFORE = re.compile(r"(\w+)[ -]\Z")
_WORD_AFTER = re.compile(r",? (\w{1,20})")
_DEGREE = re.compile(
    r"very|somewhat|quite|fairly|rather|slightly|strong(?:ly)?|weak(?:ly)?|lean(?:ing|s)?|mostly"
    r"|(?:extreme|complete|total|moderate|part|partial|mild|full|high|absolute|firm)ly"
    r"|wholeheartedly"
)
_QUALIFIER = re.compile(rf"{_DEGREE.pattern}|no[nt]?|(?:north|south|east|west)\w*|middle|native")
_TITLE = r"(?:Mr|Mrs|Ms|Dr|President|Vice President|Senator|Governor|Secretary)\.?"
_GIVEN_NAME = (
    "Al|Angela|Barack|Ben|Bernie|Bill|Bob|Boris|Chris|David|Donald|Elizabeth|Emmanuel|Gary|George"
    "|Gerald|Hillary|Jeb|Jeremy|Jill|Jimmy|Joe|John|Joseph|Justin|Kamala|Keir|Marco|Marine|Michael"
    "|Mike|Mitt|Nigel|Nikki|Olaf|Pete|Ralph|Richard|Rishi|Robert|Ron|Ronald|Ross|Ted|Theresa|Tony"
)
"""Any other capital word may be a verb: "Dump Trump"."""
_BEFORE_SURNAME = re.compile(rf"\b(?:{_TITLE} )?(?:(?:{_GIVEN_NAME}) (?:[A-Z]\.? )?)?\Z")
_OWN_GIVEN_NAME = re.compile(
    rf"(?:\b(?:{_GIVEN_NAME})|(?<=[a-z] )(?!{_TITLE} )[A-Z][a-z]+)(?: [A-Z]\.?)? \Z"
)
"""Within a sentence, a capital marks any given name."""

Words = tuple[str, ...]


class Names:
    def __init__(self, options: Sequence[str], aliases: Mapping[str, Sequence[str]]) -> None:
        """`options` are those to find by their labels."""
        self.words = {option: words_of(plain(option)) for option in options}
        owners: dict[Words, set[str]] = {}
        for option, words in self.words.items():
            owners.setdefault(words, set()).add(option)
        for option, others in aliases.items():
            for alias in others:
                words = words_of("*".join(map(_plain_part, alias.split("*"))).strip())
                owners.setdefault(words, set()).add(option)
        for part, option in self._telling(_parts):
            owners.setdefault(part, {option})
        self._last_words = dict(self._telling(_last_word))
        owners.pop((), None)
        self._owners = owners
        self._by_letters: dict[str, list[Words]] = {}
        for words in owners:
            self._by_letters.setdefault("".join(words), []).append(words)
        longest_first = sorted(owners, key=lambda words: -len("".join(words)))
        sources = {words: f"{_GAP}{{0,3}}".join(map(spelt, words)) for words in longest_first}
        self._open_ended = {
            words: re.compile(source, re.IGNORECASE)
            for words, source in sources.items()
            if "*" in "".join(words)
        }
        names = "|".join(sources.values()) or "(?!)"
        self._pattern = re.compile(
            whole_words(f"(?:(?:an?|the) )??({names})") + r"(?!\+)", re.IGNORECASE
        )

    def find(self, text: str) -> Iterator[Mention[str]]:
        """With no value where a name fits several options, or a word beside it shades it."""
        # Alone, "Bolsonaro" is a surname. In a sentence, the "Party" of "Other Party" is a word.
        alone = text.rstrip(".!")
        if words_of(alone) in self._last_words.keys() - self._owners.keys():
            yield Mention(0, len(alone), self._last_words[words_of(alone)], "name")
            return
        last_end = 0
        for match in self._pattern.finditer(text):
            names = self._by_letters.get("".join(words_of(match[1]))) or [
                words for words, name in self._open_ended.items() if name.fullmatch(match[1])
            ]
            options = {option for words in names for option in self._owners[words]}
            option = options.pop() if len(options) == 1 else None
            start, end = match.span()
            if option in self.words and self._shaded(self.words[option], text, start, end):
                option = None
            if option in self.words and self._is_namesake(option, match[1], text, start):
                option = None
            if option in self.words and len(self.words[option]) == 1:
                given = _BEFORE_SURNAME.search(text, max(start - 40, last_end), start)
                start = given.start() if given else start
            if text.startswith(")", end) and match[0].count("(") > match[0].count(")"):
                end += 1  # a label's own closing bracket: "Other (please specify)"
            last_end = end
            yield Mention(start, end, option, "name")

    def _shaded(self, words: Words, text: str, start: int, end: int) -> bool:
        """Whether a word beside the label may make it a longer one: "agree very strongly"."""
        own = set(words)
        extra = {word for other in self.words.values() if own < set(other) for word in other} - own
        if not extra:
            return False
        before = _WORD_BEFORE.search(text[max(start - 20, 0) : start])
        beside = [word[1].lower() for word in (before, _WORD_AFTER.match(text, end)) if word]
        return any(_DEGREE.fullmatch(word) or (word in extra and len(word) > 3) for word in beside)

    def _is_namesake(self, option: str, name: str, text: str, start: int) -> bool:
        """Whether the surname has another given name than the label: Bill for Hillary Clinton."""
        if not _is_person(option) or self._last_words.get(words_of(name)) != option:
            return False
        given = _OWN_GIVEN_NAME.search(text, max(start - 40, 0), start)
        return given is not None and words_of(given[0])[0] not in self.words[option]

    def _telling(self, parts: Callable[[str], Sequence[str]]) -> Iterator[tuple[Words, str]]:
        """The parts of a label that fit no other: "Trump", or "Latino" for "Latino/Hispanic"."""
        for option in self.words:
            for part in map(words_of, parts(plain(option))):
                others = (words for other, words in self.words.items() if other != option)
                if part and not any(set(part) <= set(words) for words in others):
                    yield part, option


def words_of(label: str) -> Words:
    if article := _ARTICLE.match(label):
        label = label[article.end() :]
    return tuple(word for word in re.split(_GAP, label.lower()) if word)


def _plain_part(part: str) -> str:
    """As `plain`, but the spaces beside a `*` stay."""
    return plain(f"|{part}|")[1:-1]


def _is_person(label: str) -> bool:
    return bool(re.match(f"(?:{_GIVEN_NAME}) ", label))


def _last_word(label: str) -> Sequence[str]:
    name = _PERSONS_NAME.fullmatch(label)
    return name.groups() if name and not _QUALIFIER.fullmatch(label.split()[0].lower()) else ()


def _parts(label: str) -> Sequence[str]:
    if coded := _CODED.fullmatch(label):
        return coded.groups()
    if _is_person(label):
        return _last_word(label)
    parts = re.split(r"/| or (?=[A-Z])", label)  # "Latino or Hispanic", but not "college or less"
    telling = all(len(part) > 3 or part.isupper() for part in parts) and min(map(len, parts)) > 1
    return parts if len(parts) > 1 and telling else ()
