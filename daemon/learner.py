"""Find a service's rate limit from its refusals alone."""

import math
from collections import deque

MEMORY_SECONDS = 60
BACK_OFF = 0.95
RECOVERY_SECONDS = 1.5
FORGET_FACTOR = 64
"""Once the rate has grown this far past the last refusal, there is no limit to be seen."""


class Learner:
    """Works as TCP's CUBIC does, in requests a second.

    Refusals that come together are one episode. What was accepted before it, over the time
    taken and the wait imposed, is a rate that the service can bear. From there the rate climbs
    to just under the one refused, and then probes beyond it: boldly after one episode, which may
    have been a stray, and more gently with each that confirms it.
    """

    def __init__(self) -> None:
        self._admitted: deque[float] = deque()
        self._borne: deque[tuple[float, float]] = deque()
        self._episodes = 0
        self._began = self._resumed = -math.inf
        self._accepted = 0
        self._span = self._refused_rate = self._low = 0.0

    def admitted(self, now: float) -> None:
        self._admitted.append(now)
        while self._admitted[0] < now - MEMORY_SECONDS:
            self._admitted.popleft()

    def refused(self, admitted_at: float, now: float, wait: float) -> None:
        if admitted_at > self._began:
            self._begin(now)
        self._accepted -= 1
        self._resumed = max(self._resumed, now + wait)

    def rate(self, now: float) -> float | None:
        """None while no limit is known."""
        if self._span and now >= self._resumed:
            self._conclude()
        if not self._episodes:
            return None
        age = max(0, now - self._resumed)
        plateau = max(self._low, BACK_OFF * self._refused_rate)
        patience = min(0.6 * 4 ** min(self._episodes - 1, 9), max(50, min(200 / plateau, 300)))
        doublings = (age / patience) ** 2
        if doublings > math.log2(FORGET_FACTOR) ** 2:
            self._episodes = 0
            return None
        climb = plateau - (plateau - self._low) * math.exp(-age / RECOVERY_SECONDS)
        return float(climb * 2**doublings)

    def _begin(self, now: float) -> None:
        if len(self._admitted) > 1 or not self._episodes:
            self._refused_rate = self.rate(now) or 0.0
        self._span = max(now - self._admitted[0], 0.001) if self._admitted else 0.001
        self._accepted = len(self._admitted)
        self._admitted.clear()
        self._began = now

    def _conclude(self) -> None:
        """Left until the wait is over, when all of the episode's refusals are in."""
        seconds, self._span = self._span + self._resumed - self._began, 0.0
        if self._accepted < 1 and self._episodes:
            return
        self._episodes += 1
        self._borne.append((self._began, max(self._accepted, 1) / seconds))
        while self._borne[0][0] < self._began - MEMORY_SECONDS:
            self._borne.popleft()
        # The best of late, so that refusals that have nothing to do with the rate cannot grind
        # it down. The first episode also spent whatever allowance had been saved up.
        self._low = max(rate for _, rate in self._borne)
        if self._episodes == 1:
            self._borne.clear()
