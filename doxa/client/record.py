"""What a package says of its run, besides the study and the tables."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, NaiveDatetime

from doxa.settings import Settings

Version = Annotated[str, Field(pattern=r"^[0-9A-Za-z.+!-]{1,50}$")]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class RunRecord(Settings):
    # A later Doxa may say more.
    model_config = ConfigDict(extra="ignore")

    identity: Digest
    status: Literal["complete", "incomplete", "paused", "cancelled"]
    created_at: NaiveDatetime
    finished_at: NaiveDatetime | None
    cap_raises: int = Field(ge=0, le=10)
    planned: int = Field(ge=0, lt=2**31)
    """Each model's trials."""
    asked_by: list[Version] = Field(min_length=1)
    scored_by: Version
    code_digest: Digest | None
    definitions_digest: Digest | None
    headlines: list[tuple[str, str | None, str, str, float | None]]
    """The fields of `Headline`, and then the figure."""
    fingerprints: dict[str, str | None]
    """By view, a hash of all the run's rows."""
