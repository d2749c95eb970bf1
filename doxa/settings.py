"""The base of all that is read from a study file, or stored as JSON."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """A table of the study file. The docstrings of its keys are the user's reference."""

    # A command uses few of the tables, so each gets its validator when it is first used.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
