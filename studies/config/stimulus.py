"""What a condition of an experiment shows, as the study file gives it and once it has been read."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from doxa.settings import Settings


class Shown(Settings):
    text: str = ""
    """What the respondent reads."""
    file: str | None = None
    """A text file that holds it, relative to the study file."""
    image: str | None = None
    """An image file, relative to the study file."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.text and self.file:
            raise ValueError("give text or file, but not both")
        return self


def _as_table(given: Any) -> Any:
    return {"text": given} if isinstance(given, str) else given


Shows = dict[str, Annotated[Shown, BeforeValidator(_as_table)]]


class Stimulus(Settings):
    text: str = ""
    image: str | None = None
    """An absolute path."""
    sha256: str | None = None
    """Of the image."""
