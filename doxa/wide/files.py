"""The wide table as a DataFrame, or as a file of any format."""

from pathlib import Path

import polars as pl

from doxa import tabular
from doxa.errors import InputError
from doxa.saving import ending_of
from doxa.wide import labelled
from doxa.wide.column import NOT_VALIDATED
from doxa.wide.names import free_name
from doxa.wide.table import WideTable

ENDINGS = (*labelled.FORMATS, "csv", "parquet")


def save(table: WideTable, target: Path) -> tuple[int, int]:
    """By the target's ending. Returns the numbers of rows and columns."""
    ending = ending_of(target, ENDINGS)
    if ending is None:
        raise InputError(f"{target} needs the ending of a format, such as .dta, .sav or .csv.")
    if ending in labelled.FORMATS:
        labelled.FORMATS[ending].write(table, target)
        return len(table.columns[0].values), len(table.columns)
    frame = as_frame(table)
    # As plain text, since not every reader of Parquet knows a dictionary with unsigned keys.
    tabular.save([frame.with_columns(pl.col(pl.Enum).cast(pl.String)).to_arrow()], target)
    return frame.shape


def as_frame(table: WideTable) -> pl.DataFrame:
    """With no room for value labels or missing codes, those get columns of their own."""
    taken: set[str] = set()
    # First, so that a variable called vote_label keeps its name.
    names = [free_name(column.name, taken) for column in table.columns]
    made = []
    for name, column in zip(names, table.columns, strict=True):
        made.append(column.values.alias(name))
        if column.options:
            kind = pl.Enum(column.options.values())
            labels = column.values.replace_strict(column.options, return_dtype=kind)
            made.append(labels.alias(free_name([name, "label"], taken)))
        if (status := column.status) is not None:
            status = status if column.validated else status.replace("ok", NOT_VALIDATED)
            made.append(status.alias(free_name([name, "status"], taken)))
    return pl.DataFrame(made)
