"""Stopping by subgroup: which units a run with `design.precision` asks, round by round.

Each subgroup has a reach, which is a wave. A unit is asked if its own wave is within the reach of
any of its subgroups. Waves fall by lot, so its chance is the share of all units that lie within the
furthest of those reaches. After each round, the subgroups that are still known too roughly reach
further. The rule sees widths alone, and never which way a model misses.
"""

from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import NDArray

from doxa.studies.design.groups import members
from doxa.studies.design.task import ROW, AnyTask, waves

SUBGROUP = ["group_by", "group_value"]
STATES = ("open", "precise", "exhausted", "unread")
ENOUGH_UNITS = 50
"""With fewer, an interval's width is itself too uncertain to stop by."""
STRIDE = 0.7
"""How much of what a subgroup seems to need is asked next. Rounds are cheap, so the goal is neared
from below, and the last steps are single waves."""
MAX_GROWTH = 4
"""The most that a subgroup grows in such a round, since its first widths are rough."""
BATCH_STRIDES = (1.0, 1.25)
"""The same in the second round and in later ones, where a round may take a day."""

Waves = NDArray[np.int64]
"""One for each subgroup, or for each unit."""


class StoppingRule:
    def __init__(self, units: pl.DataFrame, memberships: pl.DataFrame, target: float) -> None:
        """`units` has the `unit`, `wave` and `trials` of all that could be asked. `memberships`
        has the columns of `members`."""
        self.units, self.target = units, target
        own = memberships.join(
            units.select("unit").with_row_index("row"), on="unit", maintain_order="left"
        )
        self.subgroups = (
            own.group_by(SUBGROUP, maintain_order=True)
            .agg(pl.min("position"), available=pl.len())
            .with_row_index("first")
            .sort(pl.min("first").over("group_by"), "position", "group_value")
            .select(*SUBGROUP, "available", position=pl.int_range(pl.len()))
        )
        places = self.subgroups.select(*SUBGROUP, "position")
        self.members = own.select("row", *SUBGROUP).join(places, on=SUBGROUP).drop(SUBGROUP)
        """`row` is the unit's in `units`, and `position` the subgroup's in `subgroups`."""
        self._rows, self._positions = (self.members[c].to_numpy() for c in ("row", "position"))
        self._waves = units["wave"].to_numpy()
        self._shares = np.cumsum(np.bincount(self._waves)) / len(units)
        """By wave, the share of all units that lie in it or before it."""
        self.last_wave = len(self._shares) - 1

    def first_reaches(self) -> Waves:
        """As far as each subgroup must go in any case."""
        fewest = max(ENOUGH_UNITS, 3 / self.target)  # See `subgroup_widths` for the 3.
        return self.wave_with(fewest / self.subgroups["available"].to_numpy())

    def wave_with(self, shares: NDArray[np.float64]) -> Waves:
        """The first wave by which each of these shares of all units is reached, or the last."""
        return np.searchsorted(self._shares, shares).clip(1, self.last_wave)

    def chances(self, reaches: Waves) -> pl.DataFrame:
        """`units` with each one's `chance` of being asked, which is null if it is not."""
        furthest = np.zeros(len(self.units), np.int64)
        np.maximum.at(furthest, self._rows, reaches[self._positions])
        chance = pl.when(pl.Series(self._waves <= furthest)).then(pl.Series(self._shares[furthest]))
        return self.units.with_columns(chance=chance)

    def asked(self, reaches: Waves) -> pl.DataFrame:
        return self.chances(reaches).drop_nulls("chance")

    def unasked(self, reaches: Waves) -> pl.DataFrame:
        return self.chances(reaches).filter(pl.col("chance").is_null())

    def start(self, expected: Waves) -> pl.DataFrame:
        """The rows of `store.reaches` for the first round."""
        reaches = self.first_reaches()
        return self.subgroups.with_columns(
            state=pl.lit("open"),
            reach=reaches,
            expected=np.maximum(expected, reaches),
            round=1,
            asked=self._counts(reaches),
            half_width=pl.lit(None, pl.Float64),
        )

    def resume(self, stored: pl.DataFrame) -> pl.DataFrame:
        """The same rows as a run has stored them. They go by name, in case an upgrade has put the
        subgroups in another order."""
        fresh = self.start(self.first_reaches())
        return fresh.update(stored.drop("position"), on=SUBGROUP).cast(fresh.schema)

    def advance(
        self, before: pl.DataFrame, widths: pl.DataFrame, ended: int, *, batched: bool
    ) -> pl.DataFrame:
        """The same rows once round `ended` has given these rows of `subgroup_widths`.

        Every subgroup is judged afresh. Others' units add to a closed one, with weights of their
        own, and in the rare case that this widens its interval too much, it opens again.
        """
        worst = widths.group_by(SUBGROUP).agg(
            pl.max("half_width"), pl.min("fewest"), pl.any("unread")
        )
        rows = before.drop("half_width").join(worst, on=SUBGROUP, how="left", maintain_order="left")
        unread = pl.col("unread").fill_null(False)
        width, fewest = pl.col("half_width"), pl.col("fewest")
        known = ((width <= self.target) & (fewest >= ENOUGH_UNITS)).fill_null(unread)
        rows = rows.with_columns(
            state=pl.when(known)
            .then(pl.when(unread).then(pl.lit("unread")).otherwise(pl.lit("precise")))
            .when(pl.col("reach") >= self.last_wave)
            .then(pl.lit("exhausted"))
            .otherwise(pl.lit("open")),
            half_width=pl.when(width.is_finite()).then(width),
        )
        # A width falls with the root of the units. With none to go by, they are doubled.
        growth = pl.max_horizontal(
            ((width / self.target) ** 2).fill_null(2), ENOUGH_UNITS / fewest.clip(lower_bound=1)
        )
        needed = rows.select(growth).to_series().to_numpy()
        is_open, reached = (rows["state"] == "open").to_numpy(), rows["reach"].to_numpy()
        if batched:
            step = needed * BATCH_STRIDES[ended > 1]
        else:
            step = np.minimum(needed * STRIDE, MAX_GROWTH)

        def grown(by: NDArray[np.float64]) -> Waves:
            further = np.maximum(self.wave_with(self._shares[reached] * by), reached + 1)
            return np.where(is_open, further, reached)

        reaches = grown(step)
        return rows.drop("fewest", "unread").with_columns(
            reach=reaches,
            expected=np.maximum(grown(needed), reaches),
            round=np.where(is_open, ended + 1, rows["round"]),
            asked=self._counts(reaches),
        )

    def _counts(self, reaches: Waves) -> Waves:
        """How many of each subgroup's units are asked."""
        is_asked = self.chances(reaches)["chance"].is_not_null().to_numpy()
        return np.bincount(self._positions[is_asked[self._rows]], minlength=len(self.subgroups))


_rules: WeakKeyDictionary[AnyTask, StoppingRule] = WeakKeyDictionary()


def rule_of(task: AnyTask) -> StoppingRule:
    """Its `units` have their ROW too. It is kept, as a large task's is slow to make."""
    if task not in _rules:
        units = waves(task).with_columns(task.asked[ROW])
        _rules[task] = StoppingRule(units, members(task), task.design.precision)
    return _rules[task]


def trials_of(task: AnyTask, units: pl.DataFrame) -> pl.DataFrame:
    """The rows of the task's `trials` for these of its rule's `units`, in the order of asking."""
    return task.trials.filter(pl.col(ROW).is_in(units[ROW].implode()))
