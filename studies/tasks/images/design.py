"""The keys of an images study's `[design]`."""

from typing import ClassVar, Literal

from doxa.studies.tasks.predict.design import PredictDesign


class ImagesDesign(PredictDesign):
    style: Literal["interview"] = "interview"
    """The only style."""
    # No forest is grown on pictures, so this is no key here.
    forest: ClassVar[Literal["cross_fit"]] = "cross_fit"  # type: ignore[misc]
