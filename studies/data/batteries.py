"""A block of the study file that stands for many columns: a battery's items, or a set of boxes."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from doxa.errors import InputError, blaming, suggest
from doxa.studies.config.name_lists import matching
from doxa.studies.config.schema import Study
from doxa.studies.config.study_file import completed
from doxa.studies.config.variables import COLUMN_NAME, ITEM, Variable
from doxa.studies.data.joining import open_data
from doxa.studies.data.placeholders import is_code
from doxa.studies.data.readers import Column, Source

MAX_ITEMS = 2000
"""Of one block. A pattern that finds more has most likely caught the whole file."""
_STEM = re.compile(r".*(?: - |[?:…] |\.\.\. | \[)", re.DOTALL)
"""Survey platforms label each column with the stem, one of these, and then the item."""


def with_batteries(study: Study, base: Path) -> Study:
    """The study, with a variable for each item. `load_study` leaves this, as it needs the data."""
    if not study.has_blocks:
        return study
    blocks = _Blocks(study, open_data(study.data, base) if study.data.path else None)
    variables: dict[str, Variable] = {}
    batteries: dict[str, list[str]] = {}
    for name, variable in study.variables.items():
        if not variable.columns:
            variables[name] = variable
            continue
        with blaming(f"variables.{name}.columns"):
            texts = blocks.texts(variable)
            if variable.several:
                variables[name] = variable.model_copy(update={"columns": texts})
                continue
            items = {_name_of(c): _item(name, variable, c, text) for c, text in texts.items()}
            for item in items.keys() & {*study.variables, *variables}:
                raise InputError(
                    f'its item "{item}" has the name of another variable. Rename that.'
                )
        variables |= items
        batteries[name] = list(items)
    return completed(study.model_copy(update={"variables": variables}), batteries)


def item_texts(columns: Sequence[Column]) -> tuple[str, list[str]]:
    """The stem that the columns' labels share, and the rest of each."""
    labels = [" ".join((column.label or column.name).split()) for column in columns]
    shared = os.path.commonprefix(labels) if len(labels) > 1 else ""  # noqa: RUF071 (not paths)
    stem = found[0] if (found := _STEM.match(shared)) else ""
    close = "]" if stem.endswith("[") else ""
    texts = [label.removeprefix(stem).removesuffix(close).strip() or label for label in labels]
    return stem.rstrip(" -["), texts


class _Blocks:
    """A pattern passes over columns that have another use, so a last block can take the rest."""

    def __init__(self, study: Study, source: Source | None) -> None:
        self._source, self._needs_words = source, not study.is_all_recorded
        data = study.data
        used = [*data.id, *data.choice_set, data.weight, data.strata, data.cluster, data.image]
        for name, variable in study.variables.items():
            used += [None if variable.columns else variable.column or name, variable.retest]
        self._taken = {c.name for name in used if name and source for c in source.matches(name)}

    def texts(self, block: Variable) -> dict[str, str]:
        """Each of its columns, with the words for it."""
        given = block.columns if isinstance(block.columns, dict) else None
        if block.new:
            return given or {name: name for name in block.columns}
        columns = self._columns(block, list(block.columns))
        if len(columns) > MAX_ITEMS:
            raise InputError(f"{len(columns):,} columns are past the limit of {MAX_ITEMS:,}.")
        self._taken |= {column.name for column in columns}
        if given:
            if len(columns) != len(given):
                raise InputError("in a table, each key names one column, and no two the same.")
            return {column.name: text for column, text in zip(columns, given.values(), strict=True)}
        is_worded = block.several or block.question or block.says
        if not is_worded:  # Each is then shown and asked by its whole label.
            return {column.name: column.label or column.name for column in columns}
        _, texts = item_texts(columns)
        for column in columns if self._needs_words else ():
            if not column.label and is_code(column.name):
                raise InputError(
                    f'the file has no label for "{column.name}", so a model could not tell what '
                    f'it is. Give the words for each: columns = {{ "{column.name}" = "...", ... }}.'
                )
        return {column.name: text for column, text in zip(columns, texts, strict=True)}

    def _columns(self, block: Variable, entries: Sequence[str]) -> list[Column]:
        if (source := self._source) is None:
            raise InputError("with no survey file, nobody has answered these. Add new = true.")
        names: list[str] = []
        for entry in entries:
            if "*" not in entry or source.matches(entry):
                names.append(source.column(entry).name)
                continue
            fitting = matching(entry, [column.name for column in source.columns])
            # "Q5*" also fits the retest's Q5_1_again, and a form's field for "Other: ...".
            later = {(block.retest or "").replace(COLUMN_NAME, name).casefold() for name in fitting}
            self._taken |= {name for name in fitting if name.casefold() in later}
            free = [n for n in fitting if n not in self._taken and not n.endswith("_TEXT")]
            if not free:
                hint = suggest(entry, [column.name for column in source.columns])
                cause = "Those that fit have other uses already." if fitting else hint
                raise InputError(f'no column of {source.path.name} is left for "{entry}". {cause}')
            names += free
        if block.retest:
            retests = (block.retest.replace(COLUMN_NAME, name) for name in names)
            self._taken |= {column.name for name in retests for column in source.matches(name)}
        return [source.column(name) for name in dict.fromkeys(names)]


def _name_of(column: str) -> str:
    return column.strip().lstrip("_") or "item"


def _item(name: str, battery: Variable, column: str, text: str) -> Variable:
    def worded(stems: str | tuple[str, ...] | None) -> str | tuple[str, ...] | None:
        if not isinstance(stems, str):
            return stems and tuple(str(worded(stem)) for stem in stems)
        return stems.replace(ITEM, text) if ITEM in stems else f"{stems} {text}"

    return battery.model_copy(
        update={
            "columns": (),
            "column": None if battery.new else column,
            "label": text,
            "question": worded(battery.question),
            "says": worded(battery.says),
            "topic": battery.topic or name,
            "retest": battery.retest and battery.retest.replace(COLUMN_NAME, column),
        }
    )
