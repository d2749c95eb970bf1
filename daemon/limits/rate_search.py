"""Find a service's rate limit from its refusals alone."""

import math
from bisect import bisect
from collections import deque
from dataclasses import dataclass

MEMORY_SECONDS = 60
MARGIN = 0.97
"""Of the best rate that was borne, to start again from."""
BACK_OFF = 0.95
"""Of a rate that was too much, to climb to."""
TELLING = 8
"""Accepted requests from which an episode's rate is more than noise."""
STRAYS = 2
"""Episodes in a row, at a rate already borne, that suggest the rate is not their cause."""
FORGET_DOUBLINGS = 16
"""Once the rate has grown this far past the last refusal, there is no limit to be seen."""


@dataclass
class Episode:
    """Refusals that came together, and the sending that led up to them."""

    sending_since: float
    began: float
    resumed: float
    rate: float
    """The pace that was refused, a second."""
    accepted: int
    accepted_last_second: int

    def borne(self) -> float:
        """A rate that the service can bear: what it took, over the time and the wait imposed."""
        return max(self.accepted - 1, 0.5) / max(self.resumed - self.sending_since, 0.02)

    def too_much(self) -> float:
        return min(self.rate, self.accepted_last_second)


class RateSearch:
    """Works as TCP's CUBIC does, in requests a second.

    After an episode, the rate climbs from one that was borne to just under one that was too much.
    Then it probes beyond: boldly after one episode, which may have been a stray, and more gently
    with each that confirms it.
    """

    def __init__(self) -> None:
        self._admitted: deque[float] = deque()
        self._telling: deque[Episode] = deque(maxlen=100)
        self._last: Episode | None = None
        self._began = self._resumed = -math.inf
        self._episodes = self._strays = 0
        self._best = self._low = self._plateau = 0.0

    def admitted(self, now: float) -> None:
        self._admitted.append(now)
        while self._admitted[0] < now - MEMORY_SECONDS:
            self._admitted.popleft()

    def refused(self, admitted_at: float, now: float, wait: float) -> None:
        if admitted_at > self._began:
            self._begin(now)
        self._resumed = max(self._resumed, now + wait)
        if (last := self._last) and last.began == self._began:
            last.accepted -= 1
            last.accepted_last_second -= 1
            last.resumed = self._resumed
            self._estimate(last)

    def rate(self, now: float) -> float | None:
        """None while no limit is known."""
        if self._last is None:
            return None
        age, gap = max(0, now - self._resumed), 1 / self._plateau
        # Times are stretched at low rates, where each refusal is a larger share of all requests.
        evidence = self._episodes - (self._last.accepted < 3 * TELLING)
        patience = 0.6 * 7 ** min(evidence, 9) * max(1, self._last.resumed - self._last.began)
        doublings = (age / min(patience, max(120, min(400 * gap, 600)))) ** 2
        if doublings > FORGET_DOUBLINGS:
            self._last, self._episodes = None, 0
            return None
        shortfall = (self._plateau - self._low) * math.exp(-age / max(0.4, min(4 * gap, 10)))
        return float((self._plateau - shortfall) * 2**doublings)

    def _begin(self, now: float) -> None:
        rate, admitted = self.rate(now), self._admitted
        self._began, self._admitted = now, deque()
        if rate and len(admitted) <= 1:  # Nothing was accepted, which says nothing of the rate.
            return
        first = admitted[0] if admitted else now
        if self._last and self._episodes > 1 and self._last.accepted >= TELLING:
            self._telling.append(self._last)  # Never the first, which also spent saved allowance.
        # Time spent idle says nothing about the limit, unlike time spent waiting for a turn.
        since = max(min(self._resumed, first), first - 2 / self._low) if rate else first
        lately = len(admitted) - bisect(admitted, now - 1)
        self._last = Episode(since, now, now, rate or math.inf, len(admitted), lately)
        self._episodes += 1
        if rate and rate < self._best:
            self._strays += 1
        elif self._strays < STRAYS or self._last.borne() < 1.2 * self._best:
            self._strays = 0

    def _estimate(self, last: Episode) -> None:
        # The best of late, so that refusals that have nothing to do with the rate cannot grind
        # it down.
        recent = [each for each in self._telling if each.began > last.began - MEMORY_SECONDS]
        self._best = max(each.borne() for each in [last, *recent])
        self._low = MARGIN * self._best
        if self._strays >= STRAYS:  # Holding back has not helped, so see whether speed hurts.
            self._low *= 3
        # After a long wait, the limit is over a long span, and one second says nothing of it.
        brief = last.resumed - last.began < 1.5
        self._plateau = max(self._low, BACK_OFF * last.too_much() if brief else 0)
