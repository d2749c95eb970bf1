"""Which of a sheet's last rows are totals and notes."""

import re
from collections.abc import Sequence
from statistics import median

from doxa.studies.data.readers.codes import is_blank
from doxa.studies.data.readers.header import SheetRow
from doxa.studies.data.readers.non_answers import is_non_answer

_MOST_NOTE_CELLS = 3
"""A note's own commas cut it into cells."""
_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|mean|average|summe|(ins)?gesamt|mittelwert|ensemble|moyenne)\W*",
    re.IGNORECASE,
)
_DATE = re.compile(r"\d+[/.-]\d+[/.-]\d+")
_WORD = re.compile(r"[^\W\d]{2}")


class Respondents:
    """What a sheet's first respondents look like. `first` is the place of its first column."""

    def __init__(self, rows: Sequence[SheetRow], first: int) -> None:
        self.rows, self.first = rows, first
        leads = [row.cells[first] for row in rows]
        self.has_prose = any(re.search(r"[^\W\d] +[^\W\d]", lead) for lead in leads)
        numbers = [int(lead) for lead in leads if re.fullmatch("[0-9]{1,18}", lead)]
        self.is_numbered = len(numbers) == len(leads) >= 3 and numbers == sorted(set(numbers))

    def is_closed_by(self, row: SheetRow) -> bool:
        lead, *rest = [cell for cell in row.cells if cell] or [""]
        if not lead or is_blank(lead) or is_non_answer(lead) or _DATE.match(lead):
            return False
        if not row.cells[self.first]:
            place = min(row.filled)
            is_answer = any(each.cells[place] == lead for each in self.rows)
            return bool(_TOTAL.fullmatch(lead)) and not is_answer
        # Under running numbers, a word with only figures beside it is such as "Median".
        is_summary = (
            self.is_numbered and not re.search(r"\d", lead) and not any(map(_WORD.search, rest))
        )
        return bool(_TOTAL.fullmatch(lead)) or is_summary or self._is_note(lead, rest)

    def _is_note(self, lead: str, rest: list[str]) -> bool:
        is_rule = not re.search(r"\w", lead)  # such as ====
        if not (is_rule or (" " in lead and _WORD.search(lead))):
            return False
        if not rest:
            return True
        usual = median(len(row.filled) for row in self.rows) if self.rows else 0
        return not self.has_prose and len(rest) + 1 <= min(_MOST_NOTE_CELLS, usual - 1)
