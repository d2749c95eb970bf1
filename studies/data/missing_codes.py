"""Numbers that look like missing codes, in a file that does not declare them."""

import re
from collections.abc import Collection, Mapping
from itertools import pairwise
from math import inf
from statistics import median

_SENTINEL = re.compile(r"9*[6-9]|9+5|77+|88+|9+\.9+|99+\.9*[78]")
_TOP_CODE = re.compile(r"\+\D*$|\b(or|and) (more|older|over|higher|above|greater|up)\b", re.I)
_OTHER = re.compile(r"other|else|none|\d|sonstig|\bander|\bautre|\botr[oa]", re.I)
_SCALE_ENDS = (10, 100)  # labelled, but answers
_MOST_NEGATIVE_CODES = 12  # more are a signed quantity


def is_explained(code: str, label: str | None, *, in_class: bool) -> bool:
    """Whether an odd number's label shows it to be an answer: "99 or older", "97 Other".

    A label in another language shows nothing, and a class's lone 8, 9 or 99 is then suspect.
    """
    if label is None or code.startswith("-"):
        return False
    if in_class:
        return code[-1] not in "89" or bool(_OTHER.search(label))
    stated = _numbers_in(label)
    if re.search(r"(?i)\b(more|older|over)\b", label):  # 90 is "over 89"
        return not stated or any(0 <= float(code) - number <= 1 for number in stated)
    return float(code) in stated


def top_value(label: str) -> float | None:
    """The least that a label such as "10,000 or more" stands for."""
    stated = _numbers_in(label)
    is_top = re.match(r"\W*[0-9]", label) and len(stated) == 1 and _TOP_CODE.search(label)
    return stated[0] if is_top else None


def _numbers_in(label: str) -> list[float]:
    return [float(n) for n in re.findall(r"[0-9]+(?:\.[0-9]+)?", label.replace(",", ""))]


def odd_labelled(numbers: Collection[float], labels: Mapping[float, str]) -> set[float]:
    """The labelled codes of a column of quantities that may be no quantity themselves.

    They lie far above the plain numbers, as 555 "never" does; or among the nines, as 991 "some"
    does; or above a top code, as 8 "as many as they want" does after 7 "seven or more".
    """
    plain = sorted(number for number in numbers if number not in labels) or [0]
    ceiling = min((n for n, label in labels.items() if _TOP_CODE.search(label)), default=inf)
    return {
        n
        for n in labels
        if (n > max(plain[-1], 10) and n not in _SCALE_ENDS and _is_far(n, plain))
        or (str(n)[0] == "9" and n > max(9, min(plain[-1], 94)))
        or n > ceiling >= plain[-1]
    }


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
    if run[0] >= 98 or (7 <= run[0] < 10 and {8, 9} & set(run)):
        return run[0] - below[-1] > 1
    return _is_far(run[0], below)


def _is_far(number: float, below: list[float]) -> bool:
    widest = max((high - low for low, high in pairwise(below)), default=1)
    return number - below[-1] > max(5, 2 * widest)


def _lone_zero(numbers: list[float]) -> set[float]:
    """0 among ages that otherwise run from 17 up."""
    dense = len(numbers) > 10 and numbers[1] >= 10 and numbers[10] - numbers[1] == 9
    return {0.0} if dense and numbers[0] == 0 else set()


def _is_spike(number: float, counts: Mapping[float, int]) -> bool:
    """99 is a code among ages too when a few real ones are higher."""
    near = [rows for n, rows in counts.items() if 95 <= n <= 101 and n not in (98, 99)]
    return counts.get(number, 0) >= 5 * max(near, default=1)
