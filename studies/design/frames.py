"""The fixed text of a reply, in which a local model writes only the answers."""

from collections.abc import Iterable, Sequence
from math import ceil, floor

from doxa.adapters.types import Blank, Choice

Blanks = Sequence[Blank | Choice]


def frame(rows: Iterable[Blanks]) -> tuple[Blank | Choice, ...]:
    """The blanks of these rows, each row on a line of its own."""
    blanks: list[Blank | Choice] = []
    for first, *rest in rows:
        blanks += [first._replace(before="\n" + first.before) if blanks else first, *rest]
    return tuple(blanks)


def number_blanks(start: str, limits: tuple[float, float], *, tenths: bool) -> Blanks:
    low, high = limits
    # No whole number is written "-0", so below zero there can be no tenths.
    if tenths and low >= 0:
        return [Blank(start, floor(low), floor(high)), Blank(".", 0, 9)]
    return [Blank(start, ceil(low), floor(high))]
