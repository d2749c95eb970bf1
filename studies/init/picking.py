"""The columns that `doxa init` chooses when the user has not: closed questions, and quantities."""

import re
from collections.abc import Collection, Sequence

from doxa.studies.data.code_counts import CodeCounts
from doxa.studies.data.column_names import names_quantity, words
from doxa.studies.data.readers import Column, Source
from doxa.studies.data.readers.sheet_rows import is_figures
from doxa.studies.init.private_columns import is_mostly_unique, is_named_private, is_private

CANDIDATES = 60
"""So that a file of thousands of columns is not read whole to pick one question."""
WEIGHT = re.compile(r"weight|wgt|wght|^wt|wt$|gewicht|^poids|^pond|^peso", re.IGNORECASE)

_AGE = r"age|agecat|age ?group|age range|how old are you|alter|edad"
_BACKGROUND = [
    re.compile(
        rf"(r|resp|pp|q)? ?(what (is|s) your |your |which )?({names})"
        r"( of respondent|( in)? years| selected choice)?"
    )
    for names in (
        _AGE,
        "sex|gender|geschlecht|sexe|genre|sexo|genero",
        "race|ethnicity|ethnicity simplified|ethm",
        "degree|educ|educatio|education|bildung|diplome|estudios",
        "marital|marit|marital status|familienstand",
        "region|bundesland|ccaa",
    )
]
_RECORD_KEEPING = re.compile(
    r"\b(id|date|time|timestamp|duration|start|end|today|finished|progress|consent|language|year"
    r"|wave|ballot|form|version|v?strat\w*|v?psu|recipient|response ?set|channel|collector|redcap"
    r"|instance|submission|submitter|attachments|edits|review|approvals|completion|custom"
    r"|external|recaptcha|accuracy|browser|device\w*|unnamed|interviewer)\b"
    r"|^status$|^key$| complete$| at$|^(total )?score$|^column \d+$"
)


def candidates(source: Source, taken: Collection[str]) -> list[Column]:
    """Columns worth reading: background variables, then the first few others."""
    free = [column for column in source.columns if column.name not in taken]
    background = [next((c for c in free if _is_called(c, names)), None) for names in _BACKGROUND]
    others = [column for column in free if not _keeps_records(column)]
    found = [*filter(None, background), *others[:CANDIDATES]]
    return list({column.name: column for column in found}.values())


def may_pick(counted: CodeCounts) -> bool:
    """Only where people share answers, or for a quantity such as age."""
    if is_named_private(counted.column) or is_private(counted):
        return False
    if _is_quantity(counted.column):
        return True
    has_dates = any(is_figures(code) and re.search(r"\d{4}", code) for code in counted.counts)
    return not is_mostly_unique(counted) and (bool(counted.column.values) or not has_dates)


def choose(
    classes: Sequence[CodeCounts], numbers: Sequence[CodeCounts], *, persona: bool, ask: bool
) -> tuple[list[str], list[str]]:
    """The names of a persona and of a question, for those of the two that are wanted."""

    def is_background(counted: CodeCounts) -> bool:
        return any(_is_called(counted.column, names) for names in _BACKGROUND)

    def merit(counted: CodeCounts) -> tuple[bool, ...]:
        """Most people answered it, and the file has the words of its options and its question."""
        column = counted.column
        is_worded = bool(column.values) or not all(map(is_figures, counted.counts))
        is_answered = 2 * counted.cells.null_count() < len(counted.cells)
        return is_answered, is_worded, "?" in (column.label or column.name)

    numbers = [counted for counted in numbers if _is_quantity(counted.column)]
    questions = [counted for counted in classes if not is_background(counted)] or list(classes[-1:])
    questions = questions or list(numbers[-1:])
    asked = [max(questions, key=merit)] if ask and questions else []
    shown = [t for t in (*numbers, *classes) if is_background(t) and t not in asked]
    shown = shown or [counted for counted in (*classes, *numbers) if counted not in asked][:3]
    return [t.column.name for t in shown if persona], [t.column.name for t in asked]


def _is_quantity(column: Column) -> bool:
    return _is_called(column, _BACKGROUND[0]) or names_quantity(column.name, column.label)


def _is_called(column: Column, names: re.Pattern[str]) -> bool:
    own = re.split(r"(?<=\w)[/-](?=\w)", column.name)[-1]  # ODK puts its group before it
    return any(names.fullmatch(words(text)) for text in (column.name, own, column.label) if text)


def _keeps_records(column: Column) -> bool:
    """What a survey platform or an archive adds. A question may use the same words."""
    name = words(column.name)
    if re.search(r"\bconsent|agree to (take part|participate)", words(column.label or column.name)):
        return True
    if "?" in column.name or len(name.split()) > 5:
        return False
    is_kobos = column.name.startswith("_") and " " not in column.name
    return is_kobos or bool(_RECORD_KEEPING.search(name) or WEIGHT.search(column.name))
