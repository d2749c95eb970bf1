"""The keys of a ratings study's `[design]`."""

from typing import ClassVar, Literal

from pydantic import Field

from doxa.studies.config.schema import Counts, Design


class RatingsDesign(Design):
    STUDY_WIDE: ClassVar[tuple[str, ...]] = (*Design.STUDY_WIDE, "min_cell_size")

    known: Counts = (0,)
    """How many of a cell's ratings to show. Each count is run."""
    selection: Literal["random", "uniform", "stratified", "similar", "mmr"] = "random"
    """How example cells are chosen. `random` is in proportion to respondents."""
    min_cell_size: int = Field(1, ge=1)
    """Leave out cells with fewer respondents."""
    constrain: bool = True
    """Feed a local model the table's text, and have it write only the numbers."""
