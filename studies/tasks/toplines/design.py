"""The keys of `[design]` in a study of published results."""

from typing import ClassVar, Literal

from doxa.studies.config.schema import Way
from doxa.studies.tasks.predict.design import PredictDesign


class ToplinesDesign(PredictDesign):
    # A subgroup that drew one variant would differ from the others by its wording too.
    WORDING: ClassVar[tuple[str, ...]] = ()

    answer: Way = "distribution"
    """Have the model state shares, read the options' probabilities, or count `repeats` written
    replies."""

    # These need each respondent's own answers, and so are no keys here.
    examples: ClassVar[tuple[int, ...]] = (0,)  # type: ignore[misc]
    match: ClassVar[tuple[str, ...]] = ()  # type: ignore[misc]
    settings: ClassVar[tuple[()]] = ()  # type: ignore[misc]
    shortcuts: ClassVar[Literal["keep"]] = "keep"  # type: ignore[misc]
    forest: ClassVar[Literal["cross_fit"]] = "cross_fit"  # type: ignore[misc]
    fallback: ClassVar[None] = None  # type: ignore[misc]
    precision: ClassVar[None] = None  # type: ignore[misc]
    treatments: ClassVar[tuple[str, ...]] = ()  # type: ignore[misc]
    conjoint: ClassVar[bool] = False  # type: ignore[misc]
    profiles: ClassVar[tuple[str, ...]] = ()  # type: ignore[misc]
    tasks: ClassVar[None] = None  # type: ignore[misc]
    regress: ClassVar[tuple[str, ...]] = ()  # type: ignore[misc]
    together: ClassVar[None] = None  # type: ignore[misc]
    question_order: ClassVar[Literal["drawn"]] = "drawn"  # type: ignore[misc]
    block_size: ClassVar[int] = 1  # type: ignore[misc]
