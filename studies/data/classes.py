"""A number as ordered classes."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from doxa.errors import InputError
from doxa.studies.data.code_counts import name_rows
from doxa.studies.data.coding import Coded


def into_bands(coded: Coded, bands: Mapping[str, tuple[float, float]], rows: pl.Series) -> Coded:
    """Both ends belong to a band. A number in no band is missing."""
    numbers = coded.cells
    for (lower, (_, end)), (upper, (start, _)) in pairwise(
        sorted(bands.items(), key=lambda b: b[1])
    ):
        if start <= end:
            raise InputError(f'the bands "{lower}" and "{upper}" both hold {start:g}.')
        between = numbers.is_between(end, start, closed="none")
        if start - end <= 1 and between.any():
            raise InputError(
                f"{numbers.filter(between)[0]:g} on {name_rows(rows.filter(between))} falls "
                f'between the bands "{lower}" and "{upper}". Widen one of them.'
            )
    cells = pl.select(
        pl.coalesce(pl.when(numbers.is_between(*ends)).then(pl.lit(n)) for n, ends in bands.items())
    ).to_series()
    outside = cells.null_count() - numbers.null_count()
    if outside == numbers.count():
        raise InputError(f"no band holds any number from {numbers.min()!s} to {numbers.max()!s}.")
    return Coded(cells, tuple(bands), coded.missing | ({"in no band": outside} if outside else {}))


def into_quantiles(
    numbers: pl.Series, weights: pl.Series, shares: Sequence[float], names: Sequence[str] | None
) -> tuple[pl.Series, tuple[str, ...]]:
    """Cut at weighted quantiles. A number on a cut goes to the lower class."""
    known = numbers.drop_nulls().to_numpy()
    if not len(known):
        raise InputError("no row that is kept has a number.")
    weight = weights.filter(numbers.is_not_null()).to_numpy()
    cuts = np.quantile(known, shares, weights=weight, method="inverted_cdf").tolist()
    if len({*cuts, known.max()}) <= len(cuts):
        raise InputError(
            f"the quantiles fall at {', '.join(map(_spell, cuts))}, which leaves a class empty: "
            "too many rows hold the same number. Use bands."
        )
    options = tuple(names or _interval_names(cuts))
    places = pl.Series(np.searchsorted(cuts, numbers.to_numpy())).set(numbers.is_null(), None)
    return pl.Series(options).gather(places), tuple(dict.fromkeys(options))


def _spell(number: float) -> str:
    return f"{round(number):,}" if abs(number) >= 10_000 else f"{number:.6g}"


def _interval_names(cuts: Sequence[float]) -> list[str]:
    ends = [_spell(cut) for cut in cuts]
    inner = [f"over {low} and up to {high}" for low, high in pairwise(ends)]
    return [f"up to {ends[0]}", *inner, f"over {ends[-1]}"]
