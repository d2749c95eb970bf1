"""The researcher's own readings of replies: the table that `corrections` names."""

from collections.abc import Iterator, Mapping, Sequence
from hashlib import blake2b
from math import inf
from pathlib import Path
from typing import NamedTuple

import orjson
import polars as pl

from doxa.adapters.markers import visible_text
from doxa.adapters.types import Reply
from doxa.errors import InputError, suggest
from doxa.studies.config.language import ENGLISH, filled
from doxa.studies.config.schema import Study
from doxa.studies.config.variables import Measure
from doxa.studies.data.readers import open_source
from doxa.studies.data.readers.codes import as_number, canonical_codes, labels_by_code
from doxa.studies.design.kinds import kind_of
from doxa.studies.design.persona import spell_number
from doxa.studies.design.reader import read_in_any_order
from doxa.studies.design.trials import Corrections
from doxa.studies.design.wording import Wording
from doxa.studies.replies import letters
from doxa.studies.replies.answer import Answer
from doxa.studies.replies.orders import order_needed
from doxa.text import fold_answer

READ_BY = "correction"
_SCHEMA = {"question": pl.String, "id": pl.String, "answer": pl.String, "value": pl.Float64}
_ID_BYTES = 6
"""Among 100,000 distinct replies to a question, two share an id once in 50,000 studies."""

Reading = tuple[str | None, float | None]
"""An option or a number; or neither, for a reply that states no answer."""


class _Row(NamedTuple):
    number: int
    question: str
    id: str
    answer: str
    marked: bool
    """Its `options` are numbered as they were shown, so a number may not be meant as a code."""


def listing(question: Measure, order: Sequence[str] | None) -> str:
    """The column `options`. It has letters and numbers only where the reply needs them."""
    if not order:
        return " | ".join(kind_of(question).spelt())
    marked = enumerate(zip(letters(len(order)), order, strict=True), 1)
    return " | ".join(f"{letter} ({place}) {label}" for place, (letter, label) in marked)


def reply_id(text: str, shown: Sequence[str] | None) -> str:
    """A reply's name in the table. A spreadsheet may change its text, and leaves this alone."""
    said = " ".join(visible_text(text).split())
    parts = orjson.dumps([said, order_needed(said, shown)])
    return "r" + blake2b(parts, digest_size=_ID_BYTES).hexdigest()  # 12e345 would be a number


def corrected(
    answer: Answer, reply: Reply, shown: Sequence[str] | None, corrections: Corrections
) -> Answer | None:
    """The researcher's reading, if there is one. It overrules the rules' too."""
    # A row that was typed in has no order, and holds under any.
    for order in (shown, None) if corrections else ():
        if (key := (answer.question, reply_id(reply.text, order))) not in corrections:
            continue
        if isinstance(reading := corrections[key], str):
            return Answer(answer.question, "ok", reading, read_by=READ_BY)
        if reading is not None:
            return Answer(answer.question, "ok", value=reading, read_by=READ_BY)
        status = "off_target" if answer.status == "ok" else answer.status
        return Answer(answer.question, status, read_by=READ_BY)
    return None


def load_corrections(path: Path, study: Study, wordings: Mapping[str, Wording]) -> pl.DataFrame:
    """The rows that are filled in, sorted, so that only a change of meaning changes them."""
    found: dict[tuple[str, str], tuple[int, Reading]] = {}
    readings: dict[tuple[str, str, bool], Reading | None] = {}
    variables = {fold_answer(name): name for name in study.variables}
    for row in _filled_rows(path):
        place = f"{path.name}, data row {row.number}"
        if (question := variables.get(fold_answer(row.question))) is None:
            hint = suggest(row.question, wordings)
            raise InputError(f'{place}: there is no question "{row.question}". {hint}')
        if question not in wordings:  # it is not asked at present, and its rows can wait
            continue
        if (alike := (question, row.answer, row.marked)) not in readings:
            codes = None if row.marked else study.variables[question].values
            readings[alike] = _reading(row.answer, wordings[question], codes or {})
        if (reading := readings[alike]) is None:
            raise InputError(f"{place}: {_advice(row.answer, wordings[question].question)}")
        first, earlier = found.setdefault((question, row.id), (row.number, reading))
        if earlier != reading:
            raise InputError(f"{place}: data row {first} gives the same reply another answer.")
    rows = [(*key, *reading) for key, (_, reading) in sorted(found.items())]
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def _filled_rows(path: Path) -> Iterator[_Row]:
    source = open_source(path)
    whose = [name for name in ("id", "text") if source.matches(name)] or ["id"]
    wanted = ["question", "answer", *whose, *(["options"] if source.matches("options") else [])]
    names = {name: source.column(name).name for name in wanted}
    table = source.read(list(names.values()), as_written=True)
    table = table.with_columns(source.read([names["answer"]]))  # which may have a decimal comma
    for row, cells in enumerate(table.iter_rows(), 1):
        given = {name: (cell or "").strip() for name, cell in zip(names, cells, strict=True)}
        if not given["answer"]:
            continue
        if not (id_ := given.get("id", "").lower()):
            if not given.get("text"):
                raise InputError(
                    f"{path.name}, data row {row}: it has an answer, but no id or text."
                )
            id_ = reply_id(given["text"], None)
        elif len(id_) != 1 + 2 * _ID_BYTES or not id_.startswith("r"):
            raise InputError(
                f'{path.name}, data row {row}: id "{given["id"]}" is not one that `doxa unread` '
                "wrote. Leave it empty to go by the text."
            )
        marked = given.get("options", "").startswith("A (1) ")
        yield _Row(row, given["question"], id_, given["answer"], marked)


def _reading(written: str, wording: Wording, values: Mapping[str, str]) -> Reading | None:
    """A label comes first, as an option may be called "None" or "2"."""
    options, (code,) = wording.kind.options, canonical_codes([written])
    codes = {fold_answer(own): label for own, label in labels_by_code(values).items()}
    labels = {fold_answer(label): label for label in options}
    said = fold_answer(written)
    label = labels.get(said) or labels.get(code) or codes.get(fold_answer(code))
    if label:
        return label, None
    if said in (fold_answer(filled(wording.language.none)), ENGLISH.none, "no answer"):
        return None, None
    # The rules know the aliases, but would find a number in the date that a spreadsheet has made
    # of "3-9" or "3.5".
    if options:
        if any(map(str.isdigit, written)):
            return None
        answer = read_in_any_order(wording, Reply(written))
        return (answer.answer, None) if answer.answer else None
    number, (low, high) = as_number(code), wording.question.range or (-inf, inf)
    return (None, number) if number is not None and low <= number <= high else None


def _advice(written: str, question: Measure) -> str:
    if not question.options:
        return f'answer "{written}" is not {spell_number(question)}, nor "no answer".'
    return (
        f'answer "{written}" is no option of {question.name}, nor "no answer". '
        f"{suggest(written, question.options)} If a spreadsheet makes a date of a label, type an "
        "apostrophe before it."
    )
