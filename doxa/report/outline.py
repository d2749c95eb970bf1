"""What a task puts into its report."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from doxa.report.blocks import Blocks
from doxa.report.report_data import ReportData

Part = Callable[[ReportData], Blocks]
Sentences = Callable[[ReportData], Iterable[str]]


class Outline(NamedTuple):
    sections: Mapping[str, tuple[Part, ...]]
    """By title, in order. They stand between the verdict and the methods."""
    data: Sentences
    """For the methods: what its units are, and how they are weighted."""
    design: Sentences
    """How they were asked."""
    analysis: Sentences
    """How the answers were scored."""
