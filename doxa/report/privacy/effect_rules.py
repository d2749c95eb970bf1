"""The effects, marginal means and coefficients that may be published."""

from collections.abc import Sequence

import polars as pl

from doxa.report.privacy.membership import EVERYONE, Membership, Units
from doxa.report.privacy.rare_values import RareValues
from doxa.report.privacy.shown_groups import ShownGroups
from doxa.report.privacy.subtraction import MIN_PEOPLE
from doxa.sql import publishing
from doxa.sql.publishing import SERIES, SUBGROUP
from doxa.verdict.parts import Results, Row


def shown_effects(
    rows: pl.DataFrame, results: Results, groups: ShownGroups, rare: RareValues
) -> pl.DataFrame:
    """Of headline rows. An effect gives the means under its two levels, so the people under each
    level are a group like any other, and must be safe beside the subgroups that are shown."""
    if rows.is_empty():
        return rows
    membership = groups.membership
    levels = {
        (row["treatment"], row["level"]): membership.units(row["units"])
        for row in results.rows(publishing.LEVEL_UNITS)
    }
    safe = {
        (*(series[key] for key in SERIES), *cell)
        for series in membership.series()
        if not series["is_baseline"] and (series["arm"], series["question"]) not in groups.apart
        for cell in _safe_cells(membership, series["heard"], _shown_places(groups, series), levels)
    }
    if rare.has_tasks:  # Five rows may be one person's. Degrees of freedom count people.
        few = rows.filter(pl.col("reference").is_null(), pl.col("df").fill_null(0) < MIN_PEOPLE - 1)
        safe -= set(few.select(*SERIES, *SUBGROUP, "treatment", "level").iter_rows())
    covered = {name for name in rows["question"].unique() if rare.cover(name)}
    too_small = {membership.subgroups[place][:2] for place in groups.few_people}

    def passes(row: Row) -> bool:
        subgroup = row["group_by"], row["group_value"]
        if row["option"] in rare.rare[row["question"]] or subgroup in too_small:
            return False
        if row["people"] is None:  # Only the model's figure is there, under the subgroup's name.
            return bool(row["n_predicted"] >= MIN_PEOPLE)
        # With its shares, a subgroup's mean would say whether a rare option's people are in it.
        if row["group_by"] != "all" and row["question"] in covered:
            return False
        whose = *(row[key] for key in SERIES), *subgroup, row["treatment"]
        return all((*whose, level) in safe for level in (row["level"], row["reference"]) if level)

    rows = rows.filter(pl.Series([passes(row) for row in rows.iter_rows(named=True)]))
    # A subgroup's count of usable replies would say who lacks one.
    is_own = (pl.col("group_by") == "all") | pl.col("people").is_null()
    return rows.with_columns(
        pl.when(is_own).then("n_predicted").otherwise("n").alias("n_predicted"),
        pl.when(pl.col("people").is_null()).then(0).otherwise("n").alias("n"),
    )


def _shown_places(groups: ShownGroups, series: Row) -> list[int]:
    own = groups.rows.filter(**{key: series[key] for key in SERIES})
    passed = own.group_by(SUBGROUP).agg(pl.col("shown").all()).filter("shown")
    shown = set(passed.select(SUBGROUP).iter_rows())
    return [at for at, subgroup in enumerate(groups.membership.subgroups) if subgroup[:2] in shown]


def _safe_cells(
    membership: Membership,
    heard: Units,
    places: Sequence[int],
    levels: dict[tuple[str, str], Units],
) -> list[tuple[str, ...]]:
    """Each as its subgroup, treatment and level. Those of everyone are tried first."""
    if EVERYONE not in places:
        return []
    cells = [(place, level) for place in places for level in levels]
    sets = [(heard, place) for place in places]
    sets += [(heard & levels[level], place) for place, level in cells]
    passed = membership.safe(sets)[len(places) :]
    return [
        (*membership.subgroups[place][:2], *level)
        for (place, level), is_safe in zip(cells, passed, strict=True)
        if is_safe
    ]
