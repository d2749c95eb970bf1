"""The keys of an images study's `[design]`."""

from typing import Literal

from doxa.studies.tasks.predict.design import NoRespondentsDesign


class ImagesDesign(NoRespondentsDesign):
    style: Literal["interview"] = "interview"
    """The only style."""
