"""A column of the wide table, before any format has named it or coded its gaps."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

NOT_VALIDATED = "not validated"
NO_ANSWER = {
    "off_target": "no answer: the reply could not be read",
    "refused": "no answer: the model refused",
    "empty": "no answer: the reply was empty",
    "truncated": "no answer: the reply was cut off",
    "failed": "no answer: no reply could be had",
    "missing": "no answer: none was recorded",
}
"""By an answer's status. Their order gives the missing codes, which users' scripts rely on."""


@dataclass(frozen=True)
class Column:
    name: tuple[str, ...]
    """In parts, so that a format with little room can keep something of each."""
    label: tuple[str, ...]
    """Likewise."""
    values: pl.Series
    """Codes, numbers or text."""
    options: Mapping[int, str] = field(default_factory=dict)
    """By code, in the study's order."""
    ordered: bool = False
    status: pl.Series | None = None
    """For a model's answers. Null where the unit was not asked."""
    validated: bool = True
