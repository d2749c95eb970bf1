"""Who is behind a run's figures: the units of each subgroup, and of each series."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doxa.report.privacy.subtraction import MIN_PEOPLE, Bools, showable
from doxa.sql import publishing
from doxa.verdict.parts import Results, Row

Units = int
"""A set of a run's units, with a bit for each."""
Counts = NDArray[np.int64]

EVERYONE = 0
"""Its place among the subgroups."""
MAX_TESTED = 2000
"""Groups of one question. The rest are kept back, as the work grows with the cube of the number."""


class Subgroup(NamedTuple):
    group_by: str
    group_value: str
    variables: list[str]
    members: Counts


class Membership:
    def __init__(self, results: Results) -> None:
        self._results = results
        (units,) = results.rows(publishing.UNIT_SIZES)
        self._sizes = np.array(units["sizes"], np.int64)
        self.subgroups = [
            Subgroup(r["group_by"], r["group_value"], r["variables"], np.array(r["members"]))
            for r in results.rows(publishing.MEMBERS)
        ]
        # All members in one array, so that one pass counts every subgroup's part of a set.
        self._members = np.concatenate([subgroup.members for subgroup in self.subgroups])
        lengths = [len(subgroup.members) for subgroup in self.subgroups]
        self._owners = np.repeat(np.arange(len(lengths)), lengths)
        self._judged: dict[tuple[tuple[Units, int], ...], Bools] = {}

    @property
    def enough_units(self) -> int:
        """So many hold enough people, whichever they are. Only cells hold more than one."""
        return int((np.sort(self._sizes).cumsum() < MIN_PEOPLE).sum()) + 1

    def series(self) -> list[Row]:
        """Each with its sets of units, and how many had been heard when it was `settled`."""
        query = publishing.series_units(len(self._sizes), pooled=self._results.task.pooled)
        everyone = (1 << len(self._sizes)) - 1  # without the bits that fill the first byte
        return [
            row | {name: int.from_bytes(row[name] or b"") & everyone for name in publishing.SETS}
            for row in self._results.rows(query)
        ]

    def units(self, numbers: Sequence[int]) -> Units:
        mask = np.zeros(len(self._sizes), np.bool_)
        mask[numbers] = True
        return int.from_bytes(np.packbits(mask).tobytes()) >> -len(mask) % 8

    def few_people(self) -> list[int]:
        """In a conjoint, where a cluster is a person with many units: the subgroups that would
        leave a few people alone, however many their units."""
        (found,) = self._results.rows(publishing.UNIT_CLUSTERS)
        people, person = np.unique(found["clusters"], return_inverse=True)
        tested = self.subgroups[:MAX_TESTED]
        groups = np.zeros((len(tested), len(people)), np.bool_)
        for row, subgroup in zip(groups, tested, strict=True):
            row[person[subgroup.members]] = True
        safe = showable(groups, np.ones(len(people), np.int64))
        return [at for at in range(len(self.subgroups)) if at >= len(safe) or not safe[at]]

    def counts(self, units: Units) -> Counts:
        """How many of these units each subgroup has."""
        present = self._mask(units)[self._members]
        return np.bincount(self._owners[present], minlength=len(self.subgroups))

    def safe(self, groups: Sequence[tuple[Units, int]]) -> Bools:
        """For each subgroup's part of a set of units, whether it can be shown beside the earlier
        ones. The answer is remembered, since many questions have the same units."""
        key = tuple(groups[:MAX_TESTED])
        if key not in self._judged:
            masks = {units: self._mask(units) for units in {units for units, _ in key}}
            rows = np.zeros((len(key), len(self._sizes)), np.bool_)
            for row, (units, place) in zip(rows, key, strict=True):
                members = self.subgroups[place].members
                row[members] = masks[units][members]
            self._judged[key] = showable(rows, self._sizes)
        return np.pad(self._judged[key], (0, len(groups) - len(key)))

    def placing(self, units: Units) -> set[int]:
        """The crossed subgroups whose counts would say what a few people have of a variable.

        With one person of a third sex, Democrats less their men and women are 0 or 1, and either
        gives that person's party. So the women go in every party, not just in that person's.
        """
        people, found = self._sizes * self._mask(units), set()
        for cells in self._crossings.values():
            variables = self.subgroups[cells[0]].variables
            parts = {place: self.subgroups[place].group_value.split(" x ") for place in cells}
            in_cell = {place: people[self.subgroups[place].members].sum() for place in cells}
            for at, variable in enumerate(variables):
                rows = defaultdict(list)
                for place, own in parts.items():
                    rows[(*own[:at], *own[at + 1 :])].append(place)
                totals = {row: sum(in_cell[place] for place in rows[row]) for row in rows}
                large = [row for row in reversed(rows) if totals[row] >= MIN_PEOPLE]
                left = people[self._having[variable]].sum() - sum(totals[row] for row in large)
                if large and 0 < left < MIN_PEOPLE:
                    # A label that holds " x " itself leaves the rows unknown.
                    is_clear = all(len(own) == len(variables) for own in parts.values())
                    found.update(rows[min(large, key=totals.__getitem__)] if is_clear else cells)
        return found

    @cached_property
    def _crossings(self) -> dict[str, list[int]]:
        """The subgroups of each grouping by several variables."""
        crossings = defaultdict(list)
        for place, subgroup in enumerate(self.subgroups):
            if len(subgroup.variables) > 1:
                crossings[subgroup.group_by].append(place)
        return crossings

    @cached_property
    def _having(self) -> dict[str, Counts]:
        """For each variable that groups units, those that have a value of it."""
        rows = self._results.rows(publishing.UNITS_WITH_VALUES)
        return {row["variable"]: np.array(row["units"]) for row in rows}

    def _mask(self, units: Units) -> Bools:
        size = len(self._sizes)
        packed = np.frombuffer(units.to_bytes(size // 8 + 1), np.uint8)
        return np.unpackbits(packed)[-size:].astype(np.bool_)
