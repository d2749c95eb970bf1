"""How fast a run goes: as the monitor has seen it, and by its stored requests."""

import time
from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from textual.widgets import Sparkline

from doxa.client.status import RunStatus
from doxa.text import duration
from doxa.verdict.parts import Results, Row

SECONDS = 120
STANDSTILL = 20
SMOOTHING = 5
"""Seconds. A local model ends its trials in batches."""
BINS = 150
MAX_ERRORS = 4


class RateHistory:
    """Each active run's trials a second, since the monitor was opened."""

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


class Traffic(NamedTuple):
    rates: list[float]
    """Requests a second, in equal steps from the first request on."""
    seconds: float
    errors: list[Row]


def read_traffic(results: Results) -> Traffic:
    (whole,) = results.rows(
        """select epoch_ms(min(sent_at)) as first, epoch_ms(max(sent_at)) as last,
            count(*) as calls, count(error) as errors
        from whole_calls() where run = $run"""
    )
    if not whole["calls"]:
        return Traffic([], 0, [])
    length = whole["last"] - whole["first"] + 1
    bins = max(1, min(BINS, length // 1000))
    counts = results.rows(
        f"""select (epoch_ms(sent_at) - {whole["first"]}) * {bins} // {length} as bin, count(*) as n
        from whole_calls() where run = $run group by bin having bin between 0 and {bins - 1}"""
    )
    rates, step = [0.0] * bins, max(1, length / bins / 1000)
    for row in counts:
        rates[row["bin"]] = row["n"] / step
    return Traffic(rates, length / 1000, _errors(results) if whole["errors"] else [])


def _errors(results: Results) -> list[Row]:
    return results.rows(
        f"""select model, error, count(*) as times, epoch(max(sent_at)) as latest
        from whole_calls() where run = $run and error is not null
        group by all order by times desc, latest desc limit {MAX_ERRORS}"""
    )


class Throughput(Sparkline):
    """A sparkline in a frame that says what it shows."""

    def __init__(self, title: str, *, id: str) -> None:
        super().__init__(id=id, classes="panel")
        self.border_title = title
        self._rates: Sequence[float] = ()

    def show(self, rates: Sequence[float], seconds: float) -> None:
        """`rates` are equal steps of `seconds` in all."""
        self._rates = rates
        span = f"{duration(seconds)}, peak {max(rates):,.1f}/s" if any(rates) else "none yet"
        if span != self.border_subtitle:
            self.border_subtitle = span
        self.on_resize()

    def on_resize(self) -> None:
        """One figure for each column, and a 0, since Sparkline's scale starts at the least."""
        rates, width = self._rates or [0], max(self.size.width - 1, 1)
        starts = [len(rates) * column // width for column in range(width + 1)]
        self.data = [0, *(fmean(rates[a : max(b, a + 1)]) for a, b in pairwise(starts))]
