"""Numbers cut into ordered classes: a variable's bands or quantiles, and its subgroups."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from doxa.errors import InputError
from doxa.studies.data.survey import name_rows

MAX_NUMBER_GROUPS = 12
"""A number with more values than this has quartiles for subgroups. A scale of 0 to 10 has not."""


def into_bands(
    numbers: pl.Series, bands: Mapping[str, tuple[float, float]], rows: pl.Series
) -> pl.Series:
    """Each number's band, or null. Both ends belong to a band."""
    rising = sorted(bands.items(), key=lambda band: band[1])
    for (lower, (_, end)), (upper, (start, _)) in pairwise(rising):
        if start <= end:
            raise InputError(f'the bands "{lower}" and "{upper}" both hold {start:g}.')
        between = numbers.is_between(end, start, closed="none")
        if start - end <= 1 and between.any():  # a wider gap was left on purpose
            raise InputError(
                f"{numbers.filter(between)[0]:g} on {name_rows(rows.filter(between))} falls "
                f'between the bands "{lower}" and "{upper}". Widen one of them.'
            )
    cells = pl.select(
        pl.coalesce(pl.when(numbers.is_between(*ends)).then(pl.lit(n)) for n, ends in bands.items())
    ).to_series()
    if not cells.count():
        raise InputError(f"no band holds any number from {numbers.min()!s} to {numbers.max()!s}.")
    return cells


def into_quantiles(
    numbers: pl.Series, weights: pl.Series, shares: Sequence[float], names: Sequence[str] | None
) -> tuple[pl.Series, tuple[str, ...]]:
    """Each number's class by weighted quantiles, and the classes in order."""
    known = numbers.drop_nulls().to_numpy()
    if not len(known):
        raise InputError("no row that is kept has a number.")
    weight = weights.filter(numbers.is_not_null()).to_numpy()
    cuts = np.quantile(known, shares, weights=weight, method="inverted_cdf").tolist()
    ends = [f"{round(cut):,}" if abs(cut) >= 10_000 else f"{cut:.6g}" for cut in cuts]
    if len({*cuts, known.max()}) <= len(cuts):
        raise InputError(
            f"the quantiles fall at {', '.join(ends)}, which leaves a class empty: "
            "too many rows hold the same number. Use bands."
        )
    inner = [f"over {low} and up to {high}" for low, high in pairwise(ends)]
    names = names or [f"up to {ends[0]}", *inner, f"over {ends[-1]}"]
    return pl.Series(names).gather(_places(numbers, cuts)), tuple(dict.fromkeys(names))


def subgroup_ends(numbers: pl.Series) -> dict[float, tuple[float, float]]:
    """Each distinct number, rising, with the lowest and the highest number of its subgroup."""
    known = numbers.drop_nulls()
    distinct = known.unique().sort().alias("number")
    if len(distinct) <= MAX_NUMBER_GROUPS:
        return {number: (number, number) for number in distinct}
    # Unweighted, and by another rule than a variable's quantiles. Stored runs have these subgroups.
    cuts = np.quantile(known.to_numpy(), (0.25, 0.5, 0.75), method="lower").tolist()
    quartiles = distinct.to_frame().group_by(place=_places(distinct, cuts), maintain_order=True)
    groups = quartiles.agg("number")["number"].to_list()
    return {number: (group[0], group[-1]) for group in groups for number in group}


def _places(numbers: pl.Series, cuts: Sequence[float]) -> pl.Series:
    """Each number's class, from 0. A number on a cut goes to the lower class."""
    return pl.Series(np.searchsorted(cuts, numbers.to_numpy())).set(numbers.is_null(), None)
