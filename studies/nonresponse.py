"""Codes that look like non-answers, in a file that does not declare them."""

import re
from collections.abc import Mapping
from itertools import pairwise
from statistics import median

_PHRASE = (
    r"iap|inap\w*|dk|na|n a|nr|rf|ref|dkna|dk na|(do not|dont|doesnt|does not) know|no answer"
    r"|no response|non ?response|refus(ed|al)( to answer)?|declined( to (answer|state))?"
    r"|(system )?missing( data| values?)?|not (applicable|asked|answered|ascertained|assigned"
    r"|stated|reported|in universe|available in this \w+)|niu|does not apply|no data|unknown"
    r"|(valid |legitimate )?skip(ped)?( on web)?|web blank|(cant|cannot) choose|uncodeable"
    r"|havent thought much about (this|it)|not imputable"
    r"|(prefer|rather) not (to )?(say|answer|respond)|no post( election)? \w+|(interview )?breakoff"
)
_NON_ANSWER = re.compile(rf"(\d+ )?(vol )?({_PHRASE})( (or |and )?({_PHRASE}))*( vol\w*)?")
_SENTINEL = re.compile(r"9*[6-9]|9+5|77+|88+|9+\.9+|99+\.9*[78]")
_MOST_NEGATIVE_CODES = 12


def is_non_answer(label: str) -> bool:
    """Whether a label says "Refused", "-8. Don't know", "DK/NA" or the like."""
    label = re.sub("['\u2019`]", "", label.casefold())
    words = " ".join(re.findall(r"[^\W_]+", label))
    # "Refused (volunteered)" and "Inapplicable, no partner" go on to explain themselves.
    opening = " ".join(re.findall(r"[^\W_]+", re.split(r"(?<=[a-z]) ?[,;:(/]", label)[0]))
    return bool(_NON_ANSWER.fullmatch(words) or _NON_ANSWER.fullmatch(opening))


def is_explained(code: str, label: str | None, *, in_class: bool) -> bool:
    """Whether an odd number's label shows it to be an answer: "99 or older", "97 Other".

    A label in another language shows nothing, and a class's lone 8, 9 or 99 is then suspect.
    """
    if label is None or code.startswith("-"):
        return False
    if in_class:
        return code[-1] not in "89" or bool(re.search(r"(?i)other|else|none|\d", label))
    return code in label.replace(",", "") or bool(re.search(r"(?i)\b(more|older|over)\b", label))


def odd_numbers(counts: Mapping[float, int]) -> set[float]:
    """The numbers of a column that stand apart as missing codes do: 99 among ages, 998, -9."""
    negative = _negative_codes(sorted(counts))
    rest = {number: counts[number] for number in sorted(counts) if number not in negative}
    return negative | _lone_zero(list(rest)) | _high_codes(rest)


def _negative_codes(numbers: list[float]) -> set[float]:
    """Of sorted numbers, the negative ones that are not part of a signed scale."""
    negative = [number for number in numbers if number < 0]
    if not negative or len(negative) == len(numbers):
        return set()
    if len(negative) > _MOST_NEGATIVE_CODES or not all(n.is_integer() for n in negative):
        nines = {n for n in negative[:3] if n <= -77 and _is_sentinel(-n)}
        lowest = min((n for n in numbers if n not in nines), default=0)
        return {n for n in nines if n < 2 * lowest}
    reach = 0
    while {reach + 1, -reach - 1} <= set(numbers[: 2 * _MOST_NEGATIVE_CODES + 1]):
        reach += 1
    beyond = [n for n in numbers if n > reach and not _is_sentinel(n)]
    centred = reach >= 2 and 0 in numbers and not beyond
    return {n for n in negative if not centred or n < -reach}


def _is_sentinel(number: float) -> bool:
    return _SENTINEL.fullmatch(f"{number:.12g}") is not None


def _high_codes(counts: Mapping[float, int]) -> set[float]:
    numbers = list(counts)
    top = len(numbers)
    while top > 1 and _is_sentinel(numbers[top - 1]):
        top -= 1
    for place in range(top, len(numbers)):
        if _stands_off(numbers[:place], numbers[place:]):
            return set(numbers[place:])
    if numbers and numbers[-1] in (98, 99) and all(number.is_integer() for number in numbers):
        # A scale that really ends here thins out, or goes on evenly.
        usual = median(counts.get(float(n), 0) for n in range(92, 97))
        if counts.get(98.0, 0) + counts.get(99.0, 0) > 4 * usual:
            return {98.0, 99.0} & counts.keys()
    return {number for number in (98.0, 99.0) if _is_spike(number, counts)}


def _stands_off(below: list[float], run: list[float]) -> bool:
    """7, 77, 88 and 96 are often real, so they must stand further off than 9 or 99."""
    gap = run[0] - below[-1]
    if run[0] >= 98 or (7 <= run[0] < 10 and {8, 9} & set(run)):
        return gap > 1
    return gap > max(5, 2 * max((high - low for low, high in pairwise(below)), default=1))


def _lone_zero(numbers: list[float]) -> set[float]:
    """0 among ages that otherwise run from 17 up."""
    dense = len(numbers) > 10 and numbers[1] >= 10 and numbers[10] - numbers[1] == 9
    return {0.0} if dense and numbers[0] == 0 else set()


def _is_spike(number: float, counts: Mapping[float, int]) -> bool:
    """99 is a code among ages too when a few real ones are higher."""
    near = [counts.get(float(n), 0) for n in (95, 96, 97, 100, 101)]
    return counts.get(number, 0) >= 5 * max(*near, 1)
