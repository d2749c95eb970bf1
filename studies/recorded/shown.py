"""The order in which recorded replies had their options, which gives a letter its meaning."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import orjson
import polars as pl

from doxa.studies.config.variables import Measure
from doxa.studies.design.reader import goes_by_order
from doxa.studies.design.wording import Wording
from doxa.studies.recorded.codes import Codes
from doxa.studies.recorded.sheet import Sheet
from doxa.studies.replies.orders import order_in, places
from doxa.text import some

_TRIED_FOR_LETTERS = 2000
"""If no letter is among so many replies, too few are letters to move a figure."""
_NO_PROMPT = "[]"
"""What `calls` has for a reply that was itself recorded."""


def with_orders(sheet: Sheet, rows: pl.DataFrame, question: Measure, codes: Codes) -> pl.DataFrame:
    """`shown` as `Entry` has it: from the file's column of that name, or else from its prompts."""
    listed = question.options or ()
    if "shown" not in rows.columns or not listed:
        rows = rows.with_columns(shown=pl.lit(None, pl.String))
    spelt: dict[str, str | None] = {}
    for cell in rows["shown"].drop_nulls().unique():
        order = [name if name in listed else codes.named(name) or "" for name in _names_in(cell)]
        spelt[cell] = _spelt(order, listed) if sorted(order) == sorted(listed) else None
    shown = pl.col("shown").replace_strict(spelt, default=None, return_dtype=pl.String)
    cause = f"does not list each option of {question.name} once: {some(listed)}"
    sheet.refuse(rows, shown.is_null() & pl.col("shown").is_not_null(), "shown", cause)
    rows = rows.with_columns(shown)
    if "prompt" not in rows.columns or not listed:
        return rows
    prompts = rows.filter(pl.col("shown").is_null())["prompt"].drop_nulls().unique()
    spelt = {prompt: _spelt(order_in(prompt, listed), listed) for prompt in prompts}
    found = pl.col("prompt").replace_strict(spelt, default=None, return_dtype=pl.String)
    return rows.with_columns(pl.col("shown").fill_null(found))


def unprompted(rows: pl.DataFrame) -> pl.Expr:
    """The rows that do not answer a prompt of Doxa's, nor one whose order is known."""
    if "step" not in rows.columns:
        return pl.col("shown").is_null()
    return pl.col("prompt").eq_missing(_NO_PROMPT) if "prompt" in rows.columns else pl.lit(False)


def doubt_about_letters(
    sheet: Sheet, rows: pl.DataFrame, wordings: Iterable[Wording]
) -> str | None:
    """What to say if some replies go by an order that is not known.

    Other programs mostly keep one order. Doxa is known to shuffle, so its exports are refused.
    """
    unknown = rows.filter(pl.col("shown").is_null(), pl.col("coded").is_null()).drop_nulls("text")
    if unknown["text"].n_unique() > _TRIED_FOR_LETTERS:
        unknown = unknown.sample(_TRIED_FOR_LETTERS, seed=0)
    texts = unknown["text"].unique(maintain_order=True)
    for wording in {(wording.labels, wording.prompt): wording for wording in wordings}.values():
        if (text := next((text for text in texts if goes_by_order(wording, text)), None)) is None:
            continue
        if "step" in rows.columns:
            cause = (
                "goes by an order of the options that Doxa drew, and the file does not say "
                "which. Export `calls` again, and keep its columns shown and prompt"
            )
            sheet.refuse(unknown, (pl.col("text") == text) & ~unprompted(rows), "text", cause)
        question = wording.question
        return (
            f"{sheet.name} answers {question.name} by letters or numbers, and does not say in what "
            "order the options were shown. They are read in the study's order "
            f"({some(question.options or (), 3)}). If the options were shuffled, as Doxa shuffles "
            "them, the figures are wrong: add a column `shown`. If not, say so with "
            "counterbalance = false."
        )
    return None


def _names_in(cell: str) -> list[str]:
    """A list as JSON, or with | or ; or commas between its items."""
    with suppress(orjson.JSONDecodeError):
        if isinstance(names := orjson.loads(cell), list):
            return [str(name) for name in names]
    separator = next((mark for mark in "|;," if mark in cell), " ")
    return [name.strip() for name in cell.strip("[] ").split(separator)]


def _spelt(order: Sequence[str] | None, listed: Sequence[str]) -> str | None:
    return " ".join(map(str, places(order, listed))) if order else None
