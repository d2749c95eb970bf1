"""Each active run's trials a second, since the monitor was opened."""

import time
from collections import defaultdict, deque

from doxa.client.status import RunStatus

SECONDS = 120
STANDSTILL = 20
SMOOTHING = 5
"""Seconds. A local model ends its trials in batches."""


class Pace:
    def __init__(self) -> None:
        self._counts: dict[int, deque[tuple[float, int]]] = defaultdict(deque)
        self._rates: dict[int, dict[int, float]] = defaultdict(dict)
        self._changes: dict[tuple[int, str], tuple[object, float]] = {}

    def record(self, statuses: list[RunStatus]) -> None:
        now = time.monotonic()
        states = {
            (s.run, m.model): (m.left, m.hold_up()) for s in statuses if s.active for m in s.asked
        }
        self._changes = {
            key: last if (last := self._changes.get(key)) and last[0] == state else (state, now)
            for key, state in states.items()
        }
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

    def standstills(self, status: RunStatus) -> dict[str, float]:
        """The seconds since each model last moved, for those where that is long."""
        now = time.monotonic()
        return {
            model: now - since
            for (run, model), (_, since) in self._changes.items()
            if run == status.run and now - since > STANDSTILL
        }
