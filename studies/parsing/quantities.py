"""Numbers, ranges and bounds, in digits or in English words."""

import re
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
_SCALES = {"k": 1e3, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_PARTS_OF_DECADE = {"early": (0, 3), "mid": (4, 6), "late": (7, 9), "": (0, 9)}

_DIGIT_WORD = "|".join(_SMALL.split()[1:10])
_TENS_WORD = "|".join(_TENS.split())
_BELOW_100 = rf"(?:(?:{_TENS_WORD})(?:[ -](?:{_DIGIT_WORD})\b)?|{'|'.join(_SMALL.split())})\b"
_SPELT = rf"(?:(?:a|{_DIGIT_WORD})[ -]hundred\b(?: (?:and )?{_BELOW_100})?|{_BELOW_100})"
_DIGITS = r"(?:[0-9]{1,3}(?:,[0-9]{3}){1,4}(?![0-9])|[0-9]{1,15})(?:\.[0-9]{1,20})?|\.[0-9]{1,20}"
_AMOUNT = rf"(?>-?[$€£]?(?:{_DIGITS})|{_SPELT})(?: and a half)?+(?: ?(?:{'|'.join(_SCALES)})\b)?+"
_DECADE = rf"(?:(?:early|mid|late)[ -])?(?:[1-9]0'?s|(?:{_TENS_WORD.replace('y', 'ies')}))\b"
_UNIT = r"(?: ?[%°$€£]|[ -]?(?:years?|yrs?|y/?o|degrees?|dollars|percent|points?)\b)?+"
_QUANTITY = re.compile(
    r"(?<![\w.])(?:"
    rf"(?P<decade>{_DECADE})(?:(?: to | or |-)(?P<last_decade>{_DECADE}))?"
    r"|(?:(?P<above>(?:more|older|greater|higher) than |over |above |> ?)"
    r"|(?P<below>(?:less|younger|fewer|lower) than |under |below |< ?)"
    r"|(?P<from>at least |(?:>=|≥) ?)|(?P<to>at most |up to |(?:<=|≤) ?)|(?P<between>between ))?"
    rf"(?P<first>{_AMOUNT}){_UNIT}"
    rf"(?:(?: ?[-~] ?|-to-| to | through |(?(between) and |(?!)))(?P<second>{_AMOUNT}){_UNIT})?+"
    r"(?:[ -]old\b| of age\b)?+"
    r"(?:(?P<up> ?\+| plus\b| (?:or|and) (?:more|older|over|above|up|higher)\b)"
    r"|(?P<down> (?:or|and) (?:less|fewer|younger|under|below|lower)\b)"
    rf"|(?: ?/ ?| out of )(?P<out_of>{_AMOUNT}))?+{_UNIT}(?: old\b)?+"
    r")(?!\w|\.[0-9])",
    re.IGNORECASE | re.ASCII,
)
_PIECE = re.compile(r"[0-9.]+|[a-z]+")


class Quantity(NamedTuple):
    low: float
    high: float
    strict: bool = False
    """The finite end is left out, as in "under 18"."""
    out_of: float | None = None


def quantities(text: str) -> Iterator[tuple[re.Match[str], Quantity]]:
    """Each quantity in a plain text, with its place."""
    for match in _QUANTITY.finditer(text):
        yield match, _quantity(match)


def number_in(quantity: Quantity, bounds: tuple[float, float] | None) -> float | None:
    """The number, or a range's midpoint. None if it is open-ended, or not on this scale."""
    low, high = bounds or (-1e300, 1e300)
    scales = (None, high) if bounds else (None, 5, 10, 100)
    if low <= quantity.low <= quantity.high <= high and quantity.out_of in scales:
        return (quantity.low + quantity.high) / 2
    return None


def _quantity(match: re.Match[str]) -> Quantity:
    if decade := match["decade"]:
        return Quantity(_decade(decade)[0], _decade(match["last_decade"] or decade)[1])
    low, scale = _amount(match["first"])
    high, last_scale = _amount(match["second"]) if match["second"] else (low, scale)
    if scale == 1 and low <= high:  # "40-50k"
        scale = last_scale
    low, high = low * scale, high * last_scale
    if match["above"] or match["from"] or match["up"]:
        high = inf
    elif match["below"] or match["to"] or match["down"]:
        low = -inf
    out_of = _amount(match["out_of"])[0] if match["out_of"] else None
    return Quantity(low, high, bool(match["above"] or match["below"]), out_of)


def _amount(text: str) -> tuple[float, float]:
    """The number, and the thousand or million that multiplies it."""
    total, scale = 0.0, 1.0
    for piece in _PIECE.findall(text.lower().replace(",", "")):
        if piece in _SCALES:
            scale = _SCALES[piece]
        elif piece == "hundred":
            total = (total or 1) * 100
        elif piece == "half":
            total += 0.5
        else:
            total += _WORDS.get(piece, 0) if piece.isalpha() else float(piece)
    return (-total if text.startswith("-") else total), scale


def _decade(text: str) -> tuple[float, float]:
    part, _, name = text.lower().replace("-", " ").rpartition(" ")
    start = int(name[:2]) if name[0].isdigit() else _WORDS[name.replace("ies", "y")]
    first, last = _PARTS_OF_DECADE[part]
    return start + first, start + last
