"""Numbers, ranges and bounds, in digits or in English words."""

import re
from collections.abc import Iterator
from functools import cache
from math import inf
from typing import Literal, NamedTuple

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
_DECADE = rf"(?:(?:early|mid|late)[ -])?(?:[1-9]0'?s|(?:{_TENS_WORD.replace('y', 'ies')}))\b"
_UNIT = r"(?: ?[%°$€£]|[ -]?(?:years?|yrs?|y/?o|degrees?|dollars|euros?|percent|points?)\b)?+"
_SCIENTIFIC = r"[0-9]{1,15}(?:[.,][0-9]{0,25})?e[-+]?[0-9]{1,2}(?![0-9])"
_NUMERAL = re.compile(r"[0-9.,](?:[0-9.,' ]*[0-9])?(?:[.,]?e[-+]?[0-9]+)?")
_GROUPED_ELSEWHERE = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{2}0")
_UNITS: dict["Unit", re.Pattern[str]] = {
    "age": re.compile(r"old|younger|\baged?\b|y/?o\b"),
    "years": re.compile(r"year|yr"),
    "money": re.compile(r"[$€£]|dollar|euro"),
}

Unit = Literal["age", "years", "money"]


class Quantity(NamedTuple):
    low: float
    high: float
    strict: bool = False
    """The finite end is left out, as in "under 18"."""
    out_of: float | None = None
    unit: Unit | None = None
    may_be: float | None = None
    """What else its digits may mean: 45.000 is forty-five thousand in much of the world."""

    @property
    def ends(self) -> tuple[float, float]:
        return self.low, self.high


def quantities(text: str, decimal_mark: str = ".") -> Iterator[tuple[re.Match[str], Quantity]]:
    """Each quantity in a plain text, with its place."""
    for match in _pattern(decimal_mark).finditer(text):
        yield match, _quantity(match, decimal_mark)


def number_in(quantity: Quantity, bounds: tuple[float, float] | None) -> float | None:
    """The number, or a range's midpoint. None if it is open-ended, or not on this scale."""
    low, high = bounds or (-1e300, 1e300)
    scales = (None, high) if bounds else (None, 5, 10, 100)
    if quantity.may_be is not None and low <= quantity.may_be <= high:
        return None
    if low <= quantity.low <= quantity.high <= high and quantity.out_of in scales:
        return (quantity.low + quantity.high) / 2
    return None


@cache
def _pattern(decimal_mark: str) -> re.Pattern[str]:
    # A point that groups no thousands is a decimal point in any language.
    group, decimal = (",", r"\.") if decimal_mark == "." else (".", ",")
    digits = (
        rf"{_SCIENTIFIC}"
        rf"|[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}}){{1,4}}(?![0-9])(?:{decimal}[0-9]{{1,25}})?"
        rf"|[0-9]{{1,15}}(?:[.{decimal}][0-9]{{1,25}})?|\.[0-9]{{1,25}}"
    )
    amount = (
        rf"(?>[-+]?[$€£]?(?:{digits})|(?:minus |negative )?{_SPELT})"
        rf"(?: and a half)?+(?: ?(?:{'|'.join(_SCALES)})\b)?+"
    )
    return re.compile(
        r"(?<![\w.^])(?:aged? )?(?:"
        rf"(?P<decade>{_DECADE})(?:(?: to | or |-)(?P<last_decade>{_DECADE}))?"
        r"|(?:(?P<above>(?:more|older|greater|higher) than |over |above |(?<=\S )> ?|^>(?! ))"
        r"|(?P<below>(?:less|younger|fewer|lower) than |under |below |< ?)"
        r"|(?P<from>at least |(?:>=|≥) ?)|(?P<to>at most |up to |(?:<=|≤) ?)"
        r"|(?P<between>between ))?"
        rf"(?P<first>{amount}){_UNIT}"
        rf"(?:(?: ?[-~] ?|-to-| to | through |(?(between) and |(?!)))(?P<second>{amount}){_UNIT})?+"
        r"(?:[ -]old\b| of age\b)?+"
        r"(?:(?P<up> ?\+| plus\b| (?:or|and) (?:more|older|over|above|up|higher)\b)"
        r"|(?P<down> (?:or|and) (?:less|fewer|younger|under|below|lower)\b)"
        rf"|(?: ?/ ?| out of )(?P<out_of>{amount}))?+{_UNIT}(?: old\b)?+"
        r")(?!\w|\.[0-9])",
        re.IGNORECASE | re.ASCII | re.MULTILINE,
    )


def _quantity(match: re.Match[str], decimal_mark: str) -> Quantity:
    if decade := match["decade"]:
        return Quantity(_decade(decade)[0], _decade(match["last_decade"] or decade)[1])
    first, second = match["first"], match["second"]
    low, scale = _amount(first, decimal_mark)
    high, last_scale = _amount(second, decimal_mark) if second else (low, scale)
    if scale == 1 and low <= high:  # "40-50k"
        scale = last_scale
    low, high = low * scale, high * last_scale
    may_be = None
    numeral = (second or first).strip("$€£")
    if decimal_mark in numeral and _GROUPED_ELSEWHERE.fullmatch(numeral):
        may_be = high * 1000
    if match["above"] or match["from"] or match["up"]:
        high = inf
    elif match["below"] or match["to"] or match["down"]:
        low = -inf
    out_of = _amount(match["out_of"], decimal_mark)[0] if match["out_of"] else None
    words = match[0].lower()
    unit = next((unit for unit, signs in _UNITS.items() if signs.search(words)), None)
    return Quantity(low, high, bool(match["above"] or match["below"]), out_of, unit, may_be)


def _amount(text: str, decimal_mark: str) -> tuple[float, float]:
    """The number, and the thousand or million that multiplies it."""
    text = text.lower()
    total, scale = 0.0, 1.0
    words = text
    if numeral := _NUMERAL.search(text):
        total, words = _value(numeral[0], decimal_mark), text[numeral.end() :]
    for word in re.split("[ -]", words):
        if word in _SCALES:
            scale = _SCALES[word]
        elif word == "hundred":
            total = (total or 1) * 100
        elif word == "half":
            total += 0.5
        else:
            total += _WORDS.get(word, 0)
    return (-total if text.startswith(("-", "minus", "negative")) else total), scale


def _value(numeral: str, decimal_mark: str) -> float:
    if "e" in numeral:
        return float(numeral.replace(",", "."))
    if decimal_mark == ",":
        # Only a point before three digits, after a whole number that is not 0, groups thousands.
        if re.match(r"[1-9][0-9]{0,2}[.' ][0-9]{3}(?![0-9])", numeral):
            numeral = re.sub(r"\.(?=[0-9]{3}(?![0-9]))", "", numeral)
        numeral = numeral.replace(",", ".")
    return float(re.sub("[,' ]", "", numeral))


def _decade(text: str) -> tuple[float, float]:
    part, _, name = text.lower().replace("-", " ").rpartition(" ")
    start = int(name[:2]) if name[0].isdigit() else _WORDS[name.replace("ies", "y")]
    first, last = _PARTS_OF_DECADE[part]
    return start + first, start + last
