"""The shapes that recorded replies come in, each read as one row per reply."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from doxa.errors import InputError, suggest
from doxa.studies.config.variables import Measure
from doxa.studies.data.readers import canonical
from doxa.studies.data.readers.codes import as_number, is_blank
from doxa.studies.recorded import exported
from doxa.studies.recorded.codes import Codes
from doxa.studies.recorded.sheet import ROW, Sheet
from doxa.text import fold_answer, in_words, some

_REPLIES, _CODED = ("reply", "response"), ("answer", "option", "code")
"""What other people's files call `text`: a reply as it was written, or an answer as coded."""
ROUNDING = 0.02
"""How far from 1 rounded probabilities may add up."""
_PROBABILITY = re.compile(r"(?:p|prob|probability)[_. ](.+)", re.IGNORECASE)


class Layout(NamedTuple):
    rows: pl.DataFrame
    """ROW, the columns that say whose each is, `question`, and `text` or `option` and
    `probability`; perhaps more."""
    described: str
    as_survey: bool = False
    """Its cells are coded like the survey's own columns, and an empty one is a gap."""


def long(sheet: Sheet, whose: Mapping[str, str], asked: Mapping[str, Measure]) -> Layout:
    columns = {**whose, "question": sheet.require("question")}
    if sheet.find("probability"):
        columns |= {name: sheet.require(name) for name in ("option", "probability")}
        return Layout(_asked(sheet, sheet.read(columns), asked), "a row for each option")
    columns |= sheet.present("shown", "prompt", "finish")
    if is_export(sheet):
        columns |= {"text": sheet.require("text"), **sheet.present(*exported.COLUMNS)}
        rows = _asked(sheet, sheet.read(columns), asked)
        if (rows["step"] == "reversed").any():
            sheet.require("probabilities")
        rows = exported.deciding_replies(rows)
        return Layout(rows, "an export of `calls`, of which each trial's last try counts")
    name = _text_column(sheet)
    rows = sheet.read({**columns, "text": sheet.require(name)}, ["text"] if name in _CODED else [])
    return Layout(_asked(sheet, rows, asked), "a row for each reply", as_survey=name in _CODED)


def is_export(sheet: Sheet) -> bool:
    return all(map(sheet.find, exported.MARKS))


def wide(
    sheet: Sheet,
    whose: Mapping[str, str],
    asked: Mapping[str, Measure],
    codes: Mapping[str, Codes],
    boxes: Mapping[str, pl.DataFrame],
    *,
    is_data: bool,
) -> Layout:
    """`is_data` says that this is the survey file, which holds people's own answers too.

    `boxes` has the rows of the questions that take a column for each box.
    """
    places: dict[tuple[str, str | None], str] = {}
    for name, measure in asked.items():
        scored = {} if name in sheet.given else _scored_columns(sheet, measure, codes[name])
        # "p_yes" alone cannot say which of two such questions it is about.
        if scored and not any(column in places.values() for column in scored.values()):
            places |= {(name, option): column for option, column in scored.items()}
        elif scored:
            raise InputError(
                f"{sheet.name}: the columns {some(list(scored.values()))} fit several questions. "
                f"Name them as in p_{name}_OPTION."
            )
        else:
            column = sheet.find(name) or sheet.find(measure.column)
            if column and not (is_data and column == sheet.own(measure.column)):
                places[name, None] = column
    if not places and not boxes:
        first = next(iter(asked))
        raise InputError(
            f'{sheet.name} has no column "question", nor one for {in_words(list(asked)[:3], "or")}'
            + (" but people's own. " if is_data else f". {suggest(first, sheet.columns)} ")
            + f'Name the column of replies with columns = {{ {first} = "..." }}.'
        )
    cells = {f"cell {number}": column for number, column in enumerate(places.values())}
    table = sheet.read({**whose, **cells}, coded=cells)
    parts = list(boxes.values())
    for question in dict.fromkeys(question for question, _ in places):
        own = {
            cell: option for cell, (q, option) in zip(cells, places, strict=True) if q == question
        }
        rows = table.select(pl.exclude(*cells), *own, question=pl.lit(question))
        written = [cell for cell, option in own.items() if option is None]
        parts.append(rows.rename({written[0]: "text"}) if written else _by_option(rows, own))
    used = some(list(dict.fromkeys([*places.values(), *boxes])))
    return Layout(pl.concat(parts, how="diagonal"), f"a wide table, by its columns {used}", True)


def _by_option(rows: pl.DataFrame, options: Mapping[str, str | None]) -> pl.DataFrame:
    """An empty cell is 0 if the others make up the whole, and otherwise leaves a gap."""
    rest = [name for name in rows.columns if name not in options]
    rows = rows.unpivot(list(options), index=rest, variable_name="option", value_name="probability")
    cell = pl.col("probability")
    blanks = [text for text in rows["probability"].drop_nulls().unique() if is_blank(text.strip())]
    filled = ~cell.is_in(blanks).fill_null(True)
    total = canonical(cell).cast(pl.Float64, strict=False).filter(filled).sum()
    whole = (filled.all() | (total >= 1 - ROUNDING)).over(ROW)
    return rows.filter(filled & whole).with_columns(pl.col("option").replace(dict(options)))


def _scored_columns(sheet: Sheet, measure: Measure, codes: Codes) -> dict[str, str]:
    """A column such as p_trump or p_vote_2 for every option, or else none."""
    found = {}
    for column in sheet.columns:
        if not (match := _PROBABILITY.fullmatch(column)):
            continue
        own = re.fullmatch(rf"{re.escape(measure.name)}[_. ](.+)", match[1], re.IGNORECASE)
        name = own[1] if own else match[1]
        # P_1 and P_2 are as likely to be the items of a scale.
        if own or as_number(name) is None:
            words = set(fold_answer(name).replace("_", " ").split())
            holding = [
                label for label in measure.options or () if words <= set(fold_answer(label).split())
            ]
            if option := codes.named(name) or (holding[0] if len(holding) == 1 else None):
                found[option] = column
    return found if len(found) == len(measure.options or ()) else {}


def _text_column(sheet: Sheet) -> str:
    if sheet.find("text"):
        return "text"
    if sheet.find("status") and sheet.find("truth"):
        raise InputError(f"{sheet.name} holds answers, and no replies. Export the view `calls`.")
    found = list(sheet.present(*_REPLIES, *_CODED))
    if len(found) > 1:
        raise InputError(
            f"{sheet.name} has the columns {in_words(found)}. Say which holds the model's "
            f'replies, with columns = {{ text = "{found[0]}" }}.'
        )
    return found[0] if found else "text"


def _asked(sheet: Sheet, rows: pl.DataFrame, asked: Mapping[str, Measure]) -> pl.DataFrame:
    """The rows of the study's questions, each named by its variable or its column."""
    names = {fold_answer(measure.column): name for name, measure in asked.items()}
    names |= {fold_answer(name): name for name in asked}
    cells = rows["question"].drop_nulls().unique()
    meanings = {
        cell: names.get(fold_answer(cell.strip())) or names.get(fold_answer(code or ""))
        for cell, code in zip(cells, canonical(cells), strict=True)
    }
    question = pl.col("question").replace_strict(meanings, default=None, return_dtype=pl.String)
    rows = rows.with_columns(question).drop_nulls("question")
    if rows.is_empty():
        raise InputError(f"{sheet.name} has no row whose question is {' or '.join(asked)}.")
    return rows
