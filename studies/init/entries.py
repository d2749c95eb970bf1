"""The keys under which a column loads, for `doxa init` to write."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from doxa.errors import InputError
from doxa.studies.config.variables import Variable
from doxa.studies.data.code_counts import CodeCounts, in_order
from doxa.studies.data.coding import Codebook
from doxa.studies.data.readers import Column
from doxa.studies.data.readers.codes import as_number
from doxa.studies.data.ticks import MAX_BOXES
from doxa.studies.init.private_columns import (
    MAX_BARE_CODES,
    identifies,
    is_mostly_unique,
    is_private,
)
from doxa.text import some

_MAX_ALWAYS_LISTED = 5
"""So few texts are listed even if each is on one row, as in a file of a few rows."""


@dataclass(frozen=True)
class DraftVariable:
    """One `[variables.NAME]` table."""

    column: Column
    values: dict[str, str] | None = None
    range: tuple[int, int] | None = None
    missing: Sequence[str] = ()
    recode: Mapping[str, float] = field(default_factory=dict)
    remarks: Sequence[str] = ()
    fault: str | None = None
    """Why the column will not load until the user adds to its keys."""
    is_unchosen: bool = False
    """It stands for a column that the user has yet to name."""
    columns: str | list[str] | dict[str, str] | None = None
    """If it is a battery, or has a column for each box. `column` then has its name and stem."""
    several: bool = False


def entry_for(counted: CodeCounts) -> DraftVariable:
    """With the column's evident missing codes listed."""
    plain = Codebook(Variable(), counted)
    is_own_words = (
        not (counted.column.values or plain.is_number or _has_lists(counted))
        and len(plain.answers) > _MAX_ALWAYS_LISTED
        and is_mostly_unique(counted)
    )
    if is_private(counted) or is_own_words:
        remark = "its values may tell who someone is, so they are not listed."
        missing = [code for code in plain.likely_missing if not identifies(code)]
        return DraftVariable(counted.column, missing=missing, remarks=[remark])
    try:
        return _fitted(counted.with_bands_restored())
    except InputError as error:
        return DraftVariable(counted.column, missing=plain.likely_missing, fault=str(error))


def _has_lists(counted: CodeCounts) -> bool:
    """Ticked boxes, of which each combination is a value."""
    return any(re.fullmatch(r"\d{1,3}([,; ] ?\d{1,3})+", code) for code in counted.counts)


def _fitted(counted: CodeCounts) -> DraftVariable:
    plain = Codebook(Variable(), counted)
    has_lists = _has_lists(counted)
    # A text with a digit, such as "25 years" or "(230)", is an answer that needs a recode.
    slips = [text for text in plain.stray_texts if plain.is_number and not re.search(r"\d", text)]
    missing, recode = [*plain.likely_missing, *slips], plain.top_codes
    book = Codebook(Variable(missing=tuple(missing), recode=dict(recode)), counted)
    remarks = [f"{counted.describe(code)} taken as {top:.15g}." for code, top in recode.items()]
    if missing:
        listed = some([counted.describe(code) for code in missing])
        remarks.insert(0, f"{listed} taken as missing. Check this.")
    entry = DraftVariable(counted.column, missing=missing, recode=recode, remarks=remarks)
    numbers = [n for code in book.answers.values() if (n := as_number(code)) is not None]
    bare = [c for c in book.answers if as_number(c) is not None and c not in book.labels]
    few = len(book.answers) <= MAX_BARE_CODES and all(number.is_integer() for number in numbers)
    if book.is_number and not has_lists and not (few and len(bare) == len(book.answers)):
        span = math.floor(min(numbers)), math.ceil(max(numbers))
        Codebook(book.variable.model_copy(update={"range": span}), counted).apply()
        return replace(entry, range=span)
    ticks = [re.split(r"[,; ]+", code) for code in book.answers] if has_lists else []
    if ticks and all(tick.isdigit() for cell in ticks for tick in cell):
        codes = in_order({tick for cell in ticks for tick in cell})
        if 1 < len(codes) <= MAX_BOXES:
            return replace(entry, several=True, values={c: book.labels.get(c, c) for c in codes})
    if not bare or counted.padded:
        book.apply()
        return replace(entry, values=book.found_values)
    if book.labels:
        remarks.append(f"the file has no label for {some(in_order(bare))}. Check this.")
    order = [code for code in counted.column.levels if code in book.answers] or in_order(
        book.answers
    )
    return replace(entry, values={code: book.labels.get(code) or code for code in order})
