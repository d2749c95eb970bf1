"""Recorded replies to questionnaires: one text for all questions, or a column for each box."""

from collections.abc import Mapping, Sequence

import polars as pl

from doxa.adapters.types import Reply
from doxa.errors import InputError
from doxa.studies.config.variables import Variable
from doxa.studies.data.code_counts import CodeCounts
from doxa.studies.data.readers import Column, canonical
from doxa.studies.data.ticks import coded_ticks
from doxa.studies.recorded.sheet import ROW, Sheet
from doxa.studies.replies.items import split_items


def by_item(sheet: Sheet, whose: Mapping[str, str], asked: Sequence[str]) -> pl.DataFrame:
    """A row for each question, from replies that number or letter them in the order of `ask`.

    A question that a reply passes over, or answers in two ways, has an empty text.
    """
    rows = sheet.read({**whose, "text": sheet.require(_text_column(sheet))}).drop_nulls("text")
    numbers = range(1, len(asked) + 1)

    def texts(reply: str) -> list[str]:
        parts = split_items(Reply(reply), numbers, lettered=True)
        said = ({part.text for part in parts.get(number, ())} for number in numbers)
        return [own.pop() if len(own) == 1 else "" for own in said]

    split = pl.Series([texts(reply) for reply in rows["text"]], dtype=pl.List(pl.String))
    if not any(map(any, split)):
        raise InputError(
            f'{sheet.name} has no column "question", and its replies do not number their '
            'answers, as in "Q1: ...", "1. ..." or "(a) ...".'
        )
    return rows.with_columns(text=split, question=pl.lit(list(asked))).explode("text", "question")


def has_whole_replies(sheet: Sheet) -> bool:
    return not sheet.find("question") and bool(sheet.find(_text_column(sheet)))


def from_boxes(
    sheet: Sheet, whose: Mapping[str, str], question: str, variable: Variable
) -> pl.DataFrame | None:
    """A multiple selection's rows, if the file has the same columns for it as the survey."""
    found = {name: column for name in variable.columns if (column := sheet.own(name))}
    if not found or len(found) < len(variable.columns):
        return None
    cells = {f"box {place}": column for place, column in enumerate(found.values())}
    rows = sheet.read({**whose, **cells}, coded=cells)
    counted = {
        name: CodeCounts(Column(column), canonical(rows[cell]), rows[ROW])
        for (name, column), cell in zip(found.items(), cells, strict=True)
    }
    ticks = coded_ticks(question, variable, counted.__getitem__).cells
    return rows.drop(cells).with_columns(text=ticks, question=pl.lit(question))


def _text_column(sheet: Sheet) -> str:
    return next(iter(sheet.present("text", "reply", "response")), "text")
