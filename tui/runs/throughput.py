"""A sparkline in a frame that says what it shows."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from textual.widgets import Sparkline

from doxa.text import duration


class Throughput(Sparkline):
    _rates: Sequence[float] = ()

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
