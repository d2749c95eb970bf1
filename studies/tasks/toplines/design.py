"""The keys of `[design]` in a study of published results."""

from typing import ClassVar, Literal

from doxa.studies.config.schema import Way
from doxa.studies.tasks.predict.design import NoRespondentsDesign


class ToplinesDesign(NoRespondentsDesign):
    # A subgroup that drew one variant would differ from the others by its wording too.
    WORDING: ClassVar[tuple[str, ...]] = ()

    answer: Way = "distribution"
    """Have the model state shares, read the options' probabilities, or count `repeats` written
    replies."""

    # These too need each respondent's own answers, and so are no keys here.
    examples: ClassVar[tuple[int, ...]] = (0,)  # type: ignore[misc]
    match: ClassVar[tuple[str, ...]] = ()  # type: ignore[misc]
    settings: ClassVar[tuple[()]] = ()  # type: ignore[misc]
    shortcuts: ClassVar[Literal["keep"]] = "keep"  # type: ignore[misc]
    fallback: ClassVar[None] = None  # type: ignore[misc]
    precision: ClassVar[None] = None  # type: ignore[misc]
