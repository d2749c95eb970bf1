"""Each active run's trials a second, since the monitor was opened."""

import time
from collections import defaultdict, deque

from doxa.daemon.status import RunStatus

SECONDS = 120
SMOOTHING = 5
"""Seconds. A local model ends its trials in batches."""


class Pace:
    def __init__(self) -> None:
        self._counts: dict[int, deque[tuple[float, int]]] = defaultdict(deque)
        self._rates: dict[int, dict[int, float]] = defaultdict(dict)

    def record(self, statuses: list[RunStatus]) -> None:
        now = time.monotonic()
        for status in (status for status in statuses if status.active):
            counts, rates = self._counts[status.run], self._rates[status.run]
            counts.append((now, sum(model.done for model in status.asked)))
            while now - counts[0][0] > SMOOTHING:
                counts.popleft()
            (then, before), (_, done) = counts[0], counts[-1]
            rates[int(now)] = max(0, done - before) / max(now - then, 1)
            if len(rates) > SECONDS:
                del rates[next(iter(rates))]

    def rates(self, run: int) -> list[float]:
        """One for each of the last seconds."""
        now, rates = int(time.monotonic()), self._rates[run]
        return [rates.get(s, rates.get(s - 1, 0)) for s in range(now - SECONDS + 1, now + 1)]
