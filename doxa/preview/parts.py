"""What a plan is made of. A terminal, a notebook and plain text each show these in their way."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from doxa.report.blocks import Aside, PromptMessage


class Heading(NamedTuple):
    text: str


class Items(NamedTuple):
    lines: Sequence[str]


class Grid(NamedTuple):
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    right: Collection[str] = ()
    """The columns that are aligned right."""


Part = str | Heading | Items | Grid | Aside | PromptMessage
Parts = Iterator[Part]
