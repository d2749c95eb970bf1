"""Which of a sheet's first rows name its columns, and which of its last are totals and notes."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from doxa.studies.data.readers.codes import is_blank
from doxa.studies.data.readers.non_answers import is_non_answer
from doxa.studies.data.readers.source import Column, rows_were, told_apart
from doxa.text import count

_MOST_NOTE_ROWS = 20
_FEWEST_TO_JUDGE = 5
"""The rows of a column that it takes to say what its cells are like."""
_FIGURES = re.compile(r"[+\u2212-]?[.,]?[0-9][0-9.,:/'TZeE+\s-]*")  # a number, date or time
_UNIT = re.compile(r"-*|\([^\d]*\)|\[[^\d]*\]|#[a-z][\w +]*")  # the last is a tag of Kobo's
_WHOLE_QUESTION = {"Response", "Open-Ended Response"}
"""What SurveyMonkey writes under a question that has one column."""
_MOST_NOTE_CELLS = 3
"""A note's own commas cut it into cells."""
_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|mean|average|summe|(ins)?gesamt|mittelwert|ensemble|moyenne)\W*",
    re.IGNORECASE,
)
_DATE = re.compile(r"\d+[/.-]\d+[/.-]\d+")
_WORD = re.compile(r"[^\W\d]{2}")


class SheetRow(NamedTuple):
    number: int
    """Its place in the sheet, from 0."""
    cells: Sequence[str]
    """Stripped, and as many as the sheet has columns."""
    written: Sequence[str | None]

    @property
    def filled(self) -> set[int]:
        return {place for place, cell in enumerate(self.cells) if cell}

    @property
    def lead(self) -> str:
        """The first cell that holds anything."""
        return next(filter(None, self.cells))

    def as_labels(self) -> dict[int, str]:
        """Labels reach prompts, which must not depend on the file's kind of line end."""
        cells = (re.sub(r"\r\n?", "\n", (cell or "").lstrip(" ")) for cell in self.written)
        return dict(enumerate(cells))


class Header(NamedTuple):
    rows: Sequence[SheetRow]
    columns: dict[int, Column]
    """By their places in a row."""
    readings: list[str]


def find_header(head: Sequence[SheetRow]) -> Header:
    """`head` is the first rows that hold anything."""
    top = _first_full(head)
    # Either row of two may be as sparse as a title, since they fill each other's gaps.
    upper = next((n for n in range(max(top - 2, 0), top + 1) if _is_two_rows(head[n:])), None)
    if upper is not None:
        top, size = upper, 2
        columns = _by_question(head[top], head[top + 1])
        described = "two rows: questions, and the items under them"
    else:
        top = _below_notes(head, top)
        labels, size, described = _under_names(head[top], head[top + 1 :])
        columns = {
            place: Column(" ".join(head[top].cells[place].split()), labels.get(place) or None)
            for place in sorted(head[top].filled)
        }
    readings = [f"{rows_were(top)} left out above the header, as a title or notes."] if top else []
    readings.append(f"The header is {described}.")
    columns = _with_unnamed(columns, head[top + size :], readings)
    named = told_apart(list(columns.values()), readings)
    return Header(head[top : top + size], dict(zip(columns, named, strict=True)), readings)


def is_figures(cell: str) -> bool:
    return _FIGURES.fullmatch(cell) is not None


def _first_full(head: Sequence[SheetRow]) -> int:
    """The first row that is nearly as full as the fullest ones, as a title is not."""
    # R and pandas leave the first name out, over their row names.
    counts = [len(row.filled | {0}) for row in head]
    full = sorted(counts)[len(counts) * 9 // 10]
    return next(place for place, cells in enumerate(counts) if cells >= 0.75 * full)


def _below_notes(head: Sequence[SheetRow], top: int) -> int:
    """Notes can be as wide as the table. They show by a row of better names under them."""
    for place in range(top, min(top + _MOST_NOTE_ROWS, len(head) - 2)):
        row, following, below = head[place], head[place + 1], head[place + 2 :]
        if _has_import_ids([following, below[0]]):
            break
        if _has_import_ids(below[1:2]):  # no more than two rows go before them
            return place + 1
        if not (_states_details(row) or _falls_short(row, following, below)):
            break
        is_names = not _states_details(following) and not _unnamed(following, below)
        # The columns may be too short or too varied to tell names from answers.
        is_plainly_notes = _states_details(row) and not is_figures(following.lead)
        if is_names and (is_plainly_notes or _stands_out(following, below, 1)):
            return place + 1
    return top


def _states_details(row: SheetRow) -> bool:
    """Such as "Wave:", "3". A question may end in a colon too, but no value follows it."""
    cells = [cell for cell in row.cells if cell]
    keys = [cell.endswith(":") for cell in cells]
    if len(cells) >= 4 and keys == [True, False] * (len(cells) // 2):
        return True
    return any(key.endswith(":") and is_figures(value) for key, value in pairwise(cells))


def _falls_short(row: SheetRow, following: SheetRow, below: Sequence[SheetRow]) -> bool:
    """Whether a row makes a worse header than the one that follows it."""
    cells = [cell for cell in row.cells if cell]
    is_prose = all(" " in cell and "?" not in cell for cell in cells)
    return bool(
        _unnamed(row, [following, *below])
        or following.number > row.number + 1  # an empty row parts them
        or any(map(is_figures, cells))
        or 2 * sum(cell.endswith(":") for cell in cells) >= len(cells) - 1 > 0
        or (is_prose and row.filled <= following.filled and " " not in "".join(following.cells))
    )


def _unnamed(row: SheetRow, below: Sequence[SheetRow]) -> set[int]:
    """The columns, but for the first, that this row leaves empty and most of those below fill."""
    gaps = set(range(1, len(row.cells))) - row.filled
    return {gap for gap in gaps if 2 * sum(bool(each.cells[gap]) for each in below) > len(below)}


def _stands_out(row: SheetRow, below: Sequence[SheetRow], fewest: float) -> bool:
    """Whether a row is unlike any respondent's, in at least so many columns and like one in none.

    It has words over each column of figures, and over a column of a few answers none of them.
    """
    over_figures, over_classes = [], []
    for place, cell in enumerate(row.cells):
        column = [each.cells[place] for each in below if each.cells[place]]
        column = [value for value in column if not is_blank(value)]
        if cell in column:
            return False
        if column and all(map(is_figures, column)):
            over_figures += [cell] if cell or place else []
        elif cell and len(column) >= max(_FEWEST_TO_JUDGE, 2 * len(set(column))):
            over_classes.append(cell)
    words = {
        cell
        for cell in over_figures
        if re.search(r"[^\W\d]", cell) and not (is_figures(cell) or _is_withheld(cell))
    }
    # A rare answer is new to its column too, so such a column counts for half.
    evidence = len(words) + sum(not _is_withheld(cell) for cell in set(over_classes)) / 2
    return len(words) == len(over_figures) and evidence >= fewest


def _is_withheld(cell: str) -> bool:
    return is_blank(cell) or is_non_answer(cell)


def _has_import_ids(rows: Sequence[SheetRow]) -> list[int]:
    """Qualtrics ends its header with a row of these."""
    return [place for place, row in enumerate(rows) if re.match(r"\{.?.ImportId", row.lead)]


def _under_names(names: SheetRow, below: Sequence[SheetRow]) -> tuple[dict[int, str], int, str]:
    """The columns' labels, the header's number of rows, and what those hold."""
    imports = _has_import_ids(below[:2])
    if imports == [0]:
        return {}, 2, "two rows: names, and Qualtrics's import ids"
    if imports:
        described = "three rows: names, question texts, and Qualtrics's import ids"
        return below[0].as_labels(), 3, described
    if below and all(map(_UNIT.fullmatch, below[0].cells)):
        return {}, 2, "two rows: names, and units or tags"
    if below and _is_wording(names, below[0], below[1:]):
        return below[0].as_labels(), 2, "two rows: names, and question texts"
    return {}, 1, "one row"


def _is_wording(names: SheetRow, row: SheetRow, below: Sequence[SheetRow]) -> bool:
    plain = [[cell.replace(" ", "").lower() for cell in each.cells] for each in (names, row)]
    # Qualtrics writes "Start Date" under "StartDate".
    echoes = sum(bool(name) and name == cell for name, cell in zip(*plain, strict=True))
    if "responseid" in plain[1] or echoes > 1:
        return True
    has_questions = any(cell.endswith("?") for cell in row.cells)
    return len(below) >= _FEWEST_TO_JUDGE and _stands_out(row, below, 1.5 if has_questions else 2)


def _is_two_rows(rows: Sequence[SheetRow]) -> bool:
    """Whether the first row holds questions and the second their items, as SurveyMonkey's do."""
    if len(rows) < 2 or rows[1].number != rows[0].number + 1 or _has_import_ids(rows[1:3]):
        return False
    upper, lower, below = rows[0], rows[1], rows[2:]
    first = min(upper.filled)
    if len(upper.filled) < 2 or first > min(lower.filled) or _states_details(upper):
        return False
    if _unnamed(upper, below) & _unnamed(lower, below):
        return False
    marked = [place for place in upper.filled if lower.cells[place] in _WHOLE_QUESTION]
    marked = [p for p in marked if all(row.cells[p] != lower.cells[p] for row in below)]
    # Each respondent has an id or a time, under which the second row has nothing.
    lacks_id = not lower.cells[first] and all(row.cells[first] for row in below)
    items = lower.filled - upper.filled
    if marked:
        return lacks_id or bool(items) or len(marked) > 1
    is_note = upper.lead.endswith(":") or any(map(is_figures, upper.cells))
    return lacks_id and bool(items) and bool(below) and not is_note


def _by_question(upper: SheetRow, lower: SheetRow) -> dict[int, Column]:
    columns, question = {}, ""
    for place in sorted(upper.filled | lower.filled):
        question = " ".join(upper.cells[place].split()) or question
        item = " ".join(lower.cells[place].split())
        if not item or item in _WHOLE_QUESTION:
            columns[place] = Column(question)
        else:
            columns[place] = Column(f"{question} - {item}", heading=item)
    return columns


def _with_unnamed(
    columns: dict[int, Column], below: Sequence[SheetRow], readings: list[str]
) -> dict[int, Column]:
    """One stray cell past the last name is a fault of its row, and makes no column."""
    used = set().union(*(row.filled for row in below)) - columns.keys()
    if 0 in used:
        readings.append("The first column has no name, and was left out as row numbers.")
    last = max(columns)
    common = {p for p in used if 2 * sum(bool(row.cells[p]) for row in below) > len(below)}
    unnamed = {p: Column(f"column_{p + 1}") for p in sorted(used) if 0 < p < last or p in common}
    unnamed.pop(0, None)
    if unnamed:
        readings.append(
            f"The header gives no name to {count(len(unnamed), 'column')}, named here by "
            f"position, as {next(iter(unnamed.values())).name}."
        )
    return dict(sorted((columns | unnamed).items()))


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
        if not lead or _is_withheld(lead) or _DATE.match(lead):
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
