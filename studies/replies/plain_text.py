"""One spelling for a reply's text, and patterns for the phrases that a study looks for in it.

Every pattern in this package bounds its repeats or makes them possessive, so that reading takes
time in proportion to the reply.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import orjson

MARK = "\0"
"""Stands for an option or a number, so that the same patterns serve every question."""
BOX = "\1"
"""Stands for \\boxed or <answer>. A reply's own control characters never survive `plain`."""

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese, in which a word may begin anywhere."""
_VOWEL_SIGNS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"
LETTER = rf"(?-i:[^\W{_UNSPACED}]|[{_VOWEL_SIGNS}])"
_WORD_START = rf"(?-i:(?<!{LETTER})|(?=[{_UNSPACED}]))"
_WORD_END = rf"(?-i:(?!{LETTER})|(?<=[{_UNSPACED}]))"

_RAISED = re.compile("[⁰¹²³⁴-⁹¼-¾⅐-⅞]")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_TYPOGRAPHY = str.maketrans(
    {"’": "'", "‘": "'", "‚": "'", "–": "-", "−": "-", "‐": "-", "—": " - ", "_": " "}
    | {"。": ". ", "、": ", ", "।": ".", "۔": ".", "،": ",", "؛": ";", "؟": "?", "٪": "%", "٫": "."}
    | {"【": "[", "】": "]", "\r": "\n", MARK: " ", BOX: " "}
    | dict.fromkeys('*`"“”„«»「」¡٬\u200b\u200e\u200f\u061c\ufeff\ufe0f')
    # Arabic is written with or without its short vowels and stretched letters.
    | dict.fromkeys(map(chr, [0x640, *range(0x64B, 0x653)]))
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\\(?:text|math)(?:bf|rm|it|sf)?\{([^{}]{0,200})\}", r"\1"),
        (r"\\boxed\{|(?i:<answer>)\s*+", BOX + "{"),
        (r"\s{0,9}(?i:</answer>)(?= ?[A-Z])", "}\n"),
        (r"\s{0,9}(?i:</answer>)", "}"),
        (r"(?<![\\\w$])\$\$?([^$\n]{1,200}+)\$\$?(?![0-9])", r"\1"),
        (r"\\[()\[\]]|\\(?=[%$ ])|</?(?:b|i|u|em|strong|span|code|mark)>|(?<!\w)'|'(?!\w)", ""),
        (r"</?(?:p|div|li|ul|h[1-6]|pre|response|output|result)>|<br ?/?>", "\n"),
        (r"\b([Cc]an)(?:'t|not)\b", r"\1 not"),
        (r"\b([Ww])on't\b", r"\1ill not"),
        (r"(?i)n't\b", " not"),
        (r"(?i)(?<=\bi)'m\b", " am"),
        (r"(?i)\b(i|s?he|they|it)'(?:d|ll)\b", r"\1 would"),
        (r"(?i)\b(s?he|it|that|here)'s\b", r"\1 is"),
        (r"(?i)'ve\b", " have"),
        (r"(?i)\b(north|south)[ -](east|west)", r"\1\2"),
        (r" {2,}", " "),
        (r" \n ?|\n ", "\n"),
    ]
]


def plain(text: str) -> str:
    """One spelling for what models spell in many ways, without emphasis, quotes or markup."""
    if not text.isascii():
        # Or else 10² would become 102, and 7½ begin with 71.
        text = unicodedata.normalize("NFKC", _RAISED.sub(r"^\g<0>", text))
        text = _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text)
    text = text.translate(_TYPOGRAPHY)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


def spelt(words: str) -> str:
    """A pattern for words in a plain text, where `*` is the rest of a word."""
    return rf"{LETTER}{{0,30}}".join(re.escape(plain(part)) for part in words.split("*"))


def whole_words(pattern: str) -> str:
    return f"{_WORD_START}(?:{pattern}){_WORD_END}"


def any_phrase(texts: Iterable[str]) -> str:
    phrases = "|".join(" ".join(map(spelt, text.split())) for text in texts)
    return whole_words(phrases) if phrases else "(?!)"


def json_object(text: str) -> dict[str, Any]:
    """The JSON object in the text, or an empty one."""
    if (start := text.find("{")) < 0:
        return {}
    try:
        found: dict[str, Any] = orjson.loads(text[start : text.rfind("}") + 1])
    except orjson.JSONDecodeError:
        return {}
    return found
