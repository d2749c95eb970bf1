"""Choose a token from logits."""

import numpy as np

from doxa.adapters.gguf.context import Logits
from doxa.adapters.models import SampledModel

BLOCK = 256


class Sampler:
    """Has its own random numbers, so that a reply does not depend on its neighbours' draws."""

    def __init__(self, settings: SampledModel, seed: int) -> None:
        self._temperature = 1.0 if settings.temperature is None else settings.temperature
        self._top_p = settings.top_p or 1.0
        self._random = np.random.default_rng(seed % 2**64)

    def choose(self, logits: Logits) -> int:
        if self._temperature < 1e-6:
            return int(logits.argmax())
        weights = logits - logits.max()
        if self._temperature != 1:
            weights /= self._temperature
        np.exp(weights, out=weights)
        if self._top_p < 1:
            weights[weights < self._least_in_nucleus(weights)] = 0
        # Two short running totals cost far less than one over the whole vocabulary.
        start = BLOCK * self._draw(np.add.reduceat(weights, np.arange(0, len(weights), BLOCK)))
        return start + self._draw(weights[start : start + BLOCK])

    def _draw(self, weights: Logits) -> int:
        totals = weights.cumsum(dtype=np.float64)
        return int(totals.searchsorted(self._random.random() * totals[-1], side="right"))

    def _least_in_nucleus(self, weights: Logits) -> float:
        ranked = np.sort(weights)[::-1]
        totals = ranked.cumsum(dtype=np.float64)
        return float(ranked[totals.searchsorted(self._top_p * totals[-1])])
