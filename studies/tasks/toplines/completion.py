"""The variables and design that a table of published results implies, so that its study file need
not spell them out. What the file does say comes first."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from doxa.errors import InputError, blaming, suggest
from doxa.studies.config.schema import Data, listed
from doxa.studies.data.published import read_published
from doxa.studies.data.readers.codes import canonical_codes
from doxa.text import fold_answer

Document = dict[str, Any]


def completed(document: Document, base: Path) -> Document:
    """A document that is not well formed comes back as it is, for the schema to explain."""
    declared, design, arms = (document.get(key, {}) for key in ("variables", "design", "arms"))
    if not all(map(_is_of_tables, ({"design": design}, declared, arms))):
        return document
    try:
        data = Data.model_validate(document.get("data"))
    except ValidationError:
        return {"variables": {}, "design": {}} | document
    if not data.shares:
        raise InputError("data.shares: name the table of published results.")
    with blaming("data.shares"):
        table = read_published(data, base)
    answered = [name for name, question in table.questions.items() if question.results]
    new = [name for name, own in declared.items() if own.get("new") and name not in answered]
    design = {"persona": list(table.groupings), "ask": [*answered, *new]} | design
    asked = [name for own in (design, *arms.values()) for name in listed(own.get("ask", []))]
    asked = [name for name in asked if isinstance(name, str)]
    known, used = {*answered, *declared}, {*asked, *declared}
    for name in asked:
        if name not in known:
            hint = suggest(name, answered)
            raise InputError(f'design.ask: {table.table.name} has no question "{name}". {hint}')
    variables = {
        name: _variable(name, values, declared.get(name, {}))
        for name, values in table.groupings.items()
    }
    for name in (name for name in answered if name in used):
        question = table.questions[name]
        keys = _variable(name, question.options, declared.get(name, {}))
        variables[name] = {"question": question.text or name} | keys
    for name in (name for name in declared if name not in variables and name not in new):
        raise InputError(
            f"variables.{name}: {table.table.name} has no such question or group_by. "
            f"{suggest(name, [*answered, *table.groupings])} For a question that nobody has "
            "answered, add new = true."
        )
    variables |= {name: declared[name] for name in new}
    return document | {"variables": variables, "design": design}


def _is_of_tables(tables: Any) -> bool:
    return isinstance(tables, dict) and all(isinstance(own, dict) for own in tables.values())


def _variable(name: str, found: list[str], keys: Document) -> Document:
    """With `values` that map each of the table's own spellings to its label, less the `missing`."""
    for key in ("column", "columns", "several", "retest", "range", "bands", "quantiles", "recode"):
        if key in keys:
            raise InputError(
                f"variables.{name}.{key}: its values are those of the table. Use values to rename "
                "or merge them, and missing to leave some out."
            )
    spellings = {fold_answer(value): value for value in found}

    def known(key: str, value: object) -> str:
        # The table's own spellings are canonical already, and there may be thousands.
        (code,) = [str(value)] if value in found else canonical_codes([value])
        if fold_answer(code) not in spellings:
            hint = suggest(code, found)
            raise InputError(f'variables.{name}.{key}: the table has no "{value}". {hint}')
        return spellings[fold_answer(code)]

    given = keys.get("values", found)
    if not isinstance(given, dict | list):
        return keys
    pairs = given.items() if isinstance(given, dict) else zip(given, given, strict=True)
    missing = {known("missing", value) for value in listed(keys.get("missing", []))}
    values = {known("values", value): label for value, label in pairs}
    kept = {value: label for value, label in values.items() if value not in missing}
    return keys | {"values": kept, "missing": []}
