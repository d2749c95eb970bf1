"""The base of all that is read from a study file, or stored as JSON."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """A table of the study file. The docstrings of its keys are the user's reference."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )
