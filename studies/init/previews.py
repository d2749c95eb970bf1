"""The rows of a Qualtrics export that no respondent gave: previews, generated tests and spam."""

from typing import NamedTuple

from doxa.studies.data.code_counts import count_codes, in_order
from doxa.studies.data.readers import Source

_CODES = {"1", "2", "8", "9", "12", "17", "40"}
_WORDS = ("preview", "test", "spam")
"""`Status` holds Qualtrics' codes for these, or in an export of labels its words."""


class Previews(NamedTuple):
    rows: int
    where: str | None
    """The condition that leaves them out. None if that would leave nobody."""


def previews(source: Source) -> Previews | None:
    found = source.matches("Status")
    if len(found) != 1 or not source.matches("ResponseId"):
        return None
    (status,) = count_codes(source, found).values()
    codes = in_order(code for code in status.counts if _is_preview(code))
    if not codes:
        return None
    rows = sum(status.counts[code] for code in codes)
    if rows == len(status.cells):
        return Previews(rows, None)
    listed = ", ".join(code if code in _CODES else f"'{code}'" for code in codes)
    return Previews(rows, f"Status is null or Status not in ({listed})")


def _is_preview(code: str) -> bool:
    words = code.lower().split()
    return code in _CODES or (all(map(str.isalpha, words)) and any(w in _WORDS for w in words))
