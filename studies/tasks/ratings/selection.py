"""Which other cells serve as a cell's examples. No rule looks at any rating."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from random import Random

import numpy as np

from doxa.studies.tasks.ratings.cells import Cells, Floats

RELEVANCE = 0.5
"""Maximal marginal relevance's weight on likeness to the target, against likeness to the examples
already taken (Carbonell and Goldstein, 1998)."""


class Selection:
    def __init__(self, cells: Cells, rule: str, persona: Sequence[str]) -> None:
        """Cells are compared on `persona`, the variables that the model is shown."""
        self._rule = rule
        self._count = len(cells.sizes)
        self._ends = list(accumulate(cells.sizes.tolist())) if rule == "random" else None
        self._levels = [cells.levels[name] for name in persona]
        self._positions = [cells.position(name) for name in persona]

    def examples(self, target: int, count: int, rng: Random) -> list[int]:
        """A longer list from the same `rng` begins with the shorter one."""
        rule = self._drawn if self._rule in ("random", "uniform") else self._ranked
        return list(islice(rule(target, rng), count))

    def _drawn(self, target: int, rng: Random) -> Iterator[int]:
        taken = {target}
        while len(taken) < self._count:
            (cell,) = rng.choices(range(self._count), cum_weights=self._ends)
            if cell not in taken:
                taken.add(cell)
                yield cell

    def _ranked(self, target: int, rng: Random) -> Iterator[int]:
        # Too small to outweigh a real difference, so it only breaks ties.
        merit = np.random.default_rng(rng.getrandbits(64)).random(self._count) * 1e-9
        if self._rule != "stratified":
            merit += RELEVANCE * self._likeness(target)
        merit[target] = -np.inf
        redundancy = np.zeros(self._count)
        for _ in range(self._count - 1):
            cell = int(np.argmax(merit - redundancy))
            yield cell
            merit[cell] = -np.inf
            if self._rule == "mmr":
                redundancy = np.maximum(redundancy, (1 - RELEVANCE) * self._likeness(cell))
            elif self._rule == "stratified":  # favour the values that have had the fewest turns
                for level in self._levels:
                    redundancy += level == level[cell]

    def _likeness(self, cell: int) -> Floats:
        """Gower's similarity to every cell, times the number of variables."""
        likeness = np.zeros(self._count)
        for level, position in zip(self._levels, self._positions, strict=True):
            likeness += (
                level == level[cell] if position is None else 1 - abs(position - position[cell])
            )
        return likeness
