"""Measure what a run's replies really cost, and see when it is heading past what was agreed."""

from collections.abc import Collection, Mapping
from math import sqrt

from doxa.adapters.hosted.prices import BATCH_SHARE
from doxa.client.status import ModelStatus, RunStatus
from doxa.client.terms import CostTerms
from doxa.sql.spending import Costs
from doxa.text import dollars

FIRST_REPLIES = 3
"""From so many on, a model's replies stand for the rest. A batch waits for them too."""
STANDARD_ERRORS = 2
"""How far the mean cost is lowered before it is held against the allowance, so that one long reply
among the first pauses nothing."""


class CostWatch:
    def __init__(
        self,
        status: RunStatus,
        terms: CostTerms,
        costs: Mapping[str, Costs],
        batched: Collection[str],
    ) -> None:
        self._status, self._terms, self._batched = status, terms, batched
        self._costs = dict(costs)
        self._models = status.asked

    def paid(self, model: str, cost: float) -> float | None:
        """Counts a reply. Returns the dollars that the run is heading for, if they are too many."""
        replies, total, squares = self._costs.get(model, Costs())
        self._costs[model] = Costs(replies + 1, total + cost, squares + cost * cost)
        if self._terms.allowance is None:
            return None
        spent = self._status.cost or 0
        if spent + self._rest(STANDARD_ERRORS) <= self._terms.allowance:
            return None
        return spent + self._rest(0)

    def _rest(self, standard_errors: float) -> float:
        rest = 0.0
        for model in self._models:
            replies, total, squares = self._costs.get(model.model, Costs())
            if replies < FIRST_REPLIES:
                continue
            mean = total / replies
            error = sqrt(max(0, squares / replies - mean * mean) / (replies - 1))
            each = max(0, mean - standard_errors * error)
            if model.model in self._batched and replies == FIRST_REPLIES:
                each *= BATCH_SHARE  # These went at once, at the full price.
            rest += each * self._requests_left(model, replies)
        return rest

    def _requests_left(self, model: ModelStatus, paid: int) -> float:
        if (left := self._terms.requests.get(model.model, 0) - paid) >= 0:
            return left
        # The estimate fell short, as when stored replies turn out to be another model's.
        return model.left * paid / max(model.done, paid)


def cost_reason(status: RunStatus) -> str:
    return (
        f"it is heading for about {dollars(status.heading)} in all, which is more than you were "
        f"shown or have agreed to. `doxa resume {status.run}` goes on at that cost"
    )
