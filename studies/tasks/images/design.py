"""The keys of an images study's `[design]`."""

from typing import ClassVar, Literal

from doxa.studies.tasks.predict.design import PredictDesign


class ImagesDesign(PredictDesign):
    style: Literal["interview"] = "interview"
    """The only style."""
    # No forest is grown on pictures, so this is no key here.
    forest: ClassVar[Literal["cross_fit"]] = "cross_fit"  # type: ignore[misc]
    # A label is nobody's answer, so nothing has an effect on it.
    treatments: ClassVar[tuple[str, ...]] = ()  # type: ignore[misc]
    conjoint: ClassVar[bool] = False  # type: ignore[misc]
    profiles: ClassVar[tuple[str, ...]] = ()  # type: ignore[misc]
    tasks: ClassVar[None] = None  # type: ignore[misc]
    regress: ClassVar[tuple[str, ...]] = ()  # type: ignore[misc]
    # Each label is asked on its own.
    together: ClassVar[None] = None  # type: ignore[misc]
    question_order: ClassVar[Literal["drawn"]] = "drawn"  # type: ignore[misc]
    block_size: ClassVar[int] = 1  # type: ignore[misc]
