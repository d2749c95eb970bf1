"""The letters or numbers that stand before a question's options."""

import re
from collections.abc import Sequence
from itertools import count, islice, product
from string import ascii_uppercase

from doxa.studies.config.schema import Labels
from doxa.studies.replies.plain_text import plain

_OWN_NUMBER = re.compile(r"[-+]?[0-9]+(?=\Z|[.:)] | [-=] \D| \()")
"""As in "3", "3. Moderate" and "7 - Very close"."""


def letters(n: int) -> list[str]:
    """A to Z, then AA, AB and so on, as in a spreadsheet."""
    names = ("".join(name) for size in count(1) for name in product(ascii_uppercase, repeat=size))
    return list(islice(names, n))


def marks(labels: Labels, n: int) -> tuple[str, ...]:
    if labels == "letters":
        return tuple(letters(n))
    return tuple(str(number + 1) for number in range(n)) if labels == "numbers" else ()


def clashes(labels: Labels, options: Sequence[str]) -> bool:
    """Whether a mark could mean either of two options, as beside the grades A to F."""
    if labels == "letters":
        return any(option.upper() in letters(26) for option in options)
    return labels == "numbers" and any(_OWN_NUMBER.match(plain(option)) for option in options)
