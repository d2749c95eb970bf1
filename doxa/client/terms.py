"""What a client settles about a run before it starts: whose run it is, and what it may cost."""

from doxa.client.status import ASK_ABOVE_DOLLARS
from doxa.settings import Settings

SURPRISE = 2
"""A run may cost this many times what its user was shown."""
PETTY_DOLLARS = 1
"""No run is paused over less, however far off its estimate was."""


class Ancestry(Settings):
    """Where a run stands among earlier ones. None is for the run's own number: it is the first."""

    lineage: int | None = None
    account: int | None = None
    epoch: int | None = 0
    fresh: bool = False
    cap_raises: int = 0


class CostTerms(Settings):
    allowance: float | None = None
    """The dollars past which the run is not to head."""
    requests: dict[str, int] = {}
    """For each model, how many requests the run is expected to have paid for by its end."""
    served: dict[str, str | None] = {}
    """For each model to which an edit puts no new request, the model that answered before. Its
    replies are reused if the service cannot be asked what it serves now."""


def allowance(spent: float, shown: float | None, *, agreed: bool) -> float | None:
    """For a run that has `spent` so far, and whose user was `shown` the most that the rest costs.

    The user has `agreed` by saying yes, or by setting a budget.
    """
    limits: list[float] = [] if agreed else [ASK_ABOVE_DOLLARS]
    if shown is not None:
        limits.append(max(SURPRISE * shown, PETTY_DOLLARS))
    return spent + min(limits) if limits else None
