"""An export of `calls`, cut down to the replies on which its run's answers rested."""

from collections.abc import Sequence

import orjson
import polars as pl

from doxa.adapters.markers import visible_text
from doxa.studies.recorded.sheet import ROW, Sheet

MARKS = ("trial", "step", "try")
"""The columns by which such a file is known."""
COLUMNS = (*MARKS, "run", "examples", "sent_at", "error", "probabilities", "served_model")
_TRIAL = ("run", "model", "trial")
_ANSWERING = ("answer", "reversed")
_GUARDED = r"^'([\s\x1c-\x1f]*[=@+-])"
"""A CSV export puts an apostrophe before text that a spreadsheet would run."""


def deciding_replies(rows: pl.DataFrame) -> pl.DataFrame:
    """A row for each finished trial, and a second where it had the options reversed too."""
    absent = [name for name in (*COLUMNS, "model", "finish") if name not in rows.columns]
    rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    step = pl.col("step")
    # A request that only checks what an address serves is stored as an error.
    helping = step.is_in(["reader", "fallback"]) | (step == "check") & pl.col("error").is_not_null()
    # After `doxa retry`, an earlier try may be the one that was sent last.
    last = (
        rows.filter(~helping)
        .sort("sent_at", pl.col("try").cast(pl.Int64, strict=False), maintain_order=True)
        .unique([*_TRIAL, "step"], keep="last")
        .filter(pl.col("error").is_null().all().over(_TRIAL))
    )
    if "repeat" in rows.columns:  # it is empty until a trial has finished
        last = last.drop_nulls("repeat")
    answering = step.is_in(_ANSWERING)
    # A chain ends, as truncated, at a step that reached its cap before it said anything.
    cut = last.filter(~answering.any().over(_TRIAL), finish="length")
    silent = cut.filter(
        pl.Series([not visible_text(t or "") for t in cut["text"]], dtype=pl.Boolean)
    )
    kept = pl.concat([last.filter(answering), silent]).sort(ROW)
    return kept.with_columns(pl.col("text").str.replace(_GUARDED, "$1"))


def with_probabilities(sheet: Sheet, rows: pl.DataFrame, listed: Sequence[str]) -> pl.DataFrame:
    """One question's rows, with a row per option in place of each pair that has probabilities."""
    scored = pl.col("probabilities").is_not_null().any().over(_TRIAL)
    if not listed or rows.filter(scored).is_empty():
        return rows.filter(pl.col("step") != "reversed")
    given = rows.filter(scored)
    cells = given.select("step", "shown", "probabilities").iter_rows()
    shares = [_shares(step, shown, cell, len(listed)) for step, shown, cell in cells]
    given = given.with_columns(probability=pl.Series(shares, dtype=pl.List(pl.Float64)))
    cause = f"is not a list of {len(listed)} probabilities"
    sheet.refuse(given, pl.col("probability").is_null(), "probabilities", cause)
    backward = given.filter(step="reversed").select(*_TRIAL, reversed_probability="probability")
    pairs = given.filter(step="answer").join(
        backward, on=_TRIAL, how="left", nulls_equal=True, maintain_order="left"
    )
    unpaired = pl.lit([None] * len(listed), pl.List(pl.Float64))
    each = pairs.with_columns(
        pl.col("reversed_probability").fill_null(unpaired),
        option=pl.lit(list(listed)),
        text=pl.lit(None, pl.String),
    ).explode("option", "probability", "reversed_probability")
    written = rows.filter(~scored, pl.col("step") != "reversed")
    return pl.concat([written, each], how="diagonal")


def _shares(step: str, shown: str | None, cell: str | None, size: int) -> list[float] | None:
    """In the study's order. A refused request has none on any option."""
    try:
        given = [float(share) for share in orjson.loads(cell)] if cell else [0.0] * size
    except (ValueError, TypeError):
        return None
    if len(given) != size or not all(0 <= share <= 1.001 for share in given):
        return None
    if shown:
        return [share for _, share in sorted(zip(map(int, shown.split()), given, strict=True))]
    return given[::-1] if step == "reversed" else given
