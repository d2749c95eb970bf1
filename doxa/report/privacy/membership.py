"""Who is behind a run's figures: the units of each subgroup, and of each series."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from doxa.report.privacy.subtraction import MIN_PEOPLE, Bools, showable
from doxa.verdict import Results
from doxa.verdict.parts import Row

Units = int
"""A set of a run's units, with a bit for each."""
Counts = NDArray[np.int64]

EVERYONE = 0
"""Its place among the subgroups."""
MAX_TESTED = 2000
"""Groups of one question. The rest are kept back, as the work grows with the cube of the number."""
SERIES = ("model", "arm", "known", "examples", "question")
HEARD = "status not in ('failed', 'missing')"
SETS = {
    "asked": "true",
    "heard": HEARD,
    "usable": "status = 'ok'",
    "helped": "status = 'ok' or fallback_answer is not null or fallback_value is not null",
}
"""SQL: the answers whose units a series' figures can rest on, if those have a true answer."""
_NUMBERED = """(
    select unit, size, row_number() over (order by unit) - 1 as number
    from store.units where run = $run and weight > 0
)"""


class Subgroup(NamedTuple):
    group_by: str
    group_value: str
    variables: list[str]
    members: Counts


class Membership:
    def __init__(self, results: Results) -> None:
        self._results = results
        (units,) = results.rows(f"select list(size order by number) as sizes from {_NUMBERED}")
        self._sizes = np.array(units["sizes"], np.int64)
        rows = results.rows(
            f"""select group_by, group_value, coalesce(any_value(variables), []) as variables,
                list(number) as members
            from (from store.members where run = $run) join {_NUMBERED} using (unit)
            left join store.groupings using (run, group_by)
            group by group_by, group_value
            order by group_by <> 'all', group_by, min(position), group_value"""
        )
        self.subgroups = [
            Subgroup(
                row["group_by"], row["group_value"], row["variables"], np.array(row["members"])
            )
            for row in rows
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
        """Each with its SETS, and the number that had been heard when it was `settled`.

        A pooled task is split by subgroup only over all its questions, so it has no other series.
        """
        question = "'all'" if self._results.task.pooled else "question"
        last = len(self._sizes) - 1
        sets = ", ".join(
            f"cast(bitstring_agg(number, 0, {last}) filter ({test}) as blob) as {name}"
            for name, test in SETS.items()
        )
        rows = self._results.rows(
            f"""with sets as (
                select model, arm, known, examples, {question} as question, {sets}
                from counted_answers($run) as a join {_NUMBERED} using (unit)
                semi join store.truths as t
                    on t.run = $run and t.unit = a.unit and t.variable = a.question
                group by all
            ),
            rates as (
                from store.metrics where run = $run and group_by = 'all' and metric = 'answer_rate'
            )
            select sets.*, n as settled from sets left join rates using ({", ".join(SERIES)})
            order by all"""
        )
        everyone = (1 << len(self._sizes)) - 1  # without the bits that fill the first byte
        return [
            row | {name: int.from_bytes(row[name] or b"") & everyone for name in SETS}
            for row in rows
        ]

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
        rows = self._results.rows(
            f"""select variable, list(number) as units
            from store.truths join {_NUMBERED} using (unit)
            where run = $run
                and variable in (select unnest(variables) from store.groupings where run = $run)
            group by variable"""
        )
        return {row["variable"]: np.array(row["units"]) for row in rows}

    def _mask(self, units: Units) -> Bools:
        size = len(self._sizes)
        packed = np.frombuffer(units.to_bytes(size // 8 + 1), np.uint8)
        return np.unpackbits(packed)[-size:].astype(np.bool_)
