"""Text and numbers as people should see them, and text as it is compared."""

import re
import unicodedata
from collections.abc import Sequence

# Control characters steer a terminal, and the bidirectional overrides reorder what follows them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def literal(value: object) -> str:
    """The value as text that can do nothing to a terminal: ESC shows as \\x1b."""
    text = str(value).replace("\r\n", "\n")
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def literal_json(text: str) -> str:
    """JSON that can do nothing to a terminal, and that parses to the same values.

    An encoder escapes only the first 32 control characters. The others can stand only within a
    string, where an escape means the same.
    """
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def fold_answer(text: str) -> str:
    """An answer as it is compared: "Female." and "FEMALE" are the same. Accents count."""
    return unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'").rstrip(".") or text


def fold_name(name: str) -> str:
    """A column's name as it is compared: "Party ID" is party_id, but "m²" is not m2."""
    return "_".join(unicodedata.normalize("NFC", name).casefold().split())


def fold_accents(text: str) -> str:
    """In small letters with no accents, so that a list of words needs each only once."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    size = abs(value)
    return f"{value:z,.{0 if size >= 1000 else 1 if size >= 100 else 2 if size >= 10 else 3}f}"


def interval(value: float | None, low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return figure(value)
    return f"{figure(value)} [{figure(low)}, {figure(high)}]"


def plus_minus(share: float) -> str:
    """A half-width, such as "±5 points"."""
    return f"±{100 * share:g} point{'' if share == 0.01 else 's'}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "-"
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} s"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def in_words(items: Sequence[str], conjunction: str = "and") -> str:
    """Such as "a, b and c"."""
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def first_few(items: Sequence[str], most: int) -> list[str]:
    """At most `most` items, of which the last may be such as "3 more"."""
    if len(items) <= most:
        return list(items)
    return [*items[: most - 1], f"{len(items) - most + 1:,} more"]


def some(items: Sequence[str], most: int = 8) -> str:
    """Such as "a, b, c", or "a, b and 3 more"."""
    return ", ".join(items) if len(items) <= most else in_words(first_few(items, most))


def stretch(first: str, last: str) -> str:
    """Such as "3 to 5", or just "3" where the ends read the same."""
    return first if first == last else f"{first} to {last}"
