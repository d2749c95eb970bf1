"""What a task puts into its report."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from doxa.report.blocks import Blocks
from doxa.report.report_data import ReportData

Part = Callable[[ReportData], Blocks]
Sentences = Callable[[ReportData], Iterable[str]]


class Outline(NamedTuple):
    opening: Mapping[str, tuple[Part, ...]]
    """The sections that follow the verdict, by title and in order."""
    sections: Mapping[str, tuple[Part, ...]]
    """The rest, which start folded. The methods come after them."""
    data: Sentences
    """For the methods: what its units are, and how they are weighted."""
    design: Sentences
    """How they were asked."""
    analysis: Sentences
    """How the answers were scored."""
