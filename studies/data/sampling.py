"""Who each row is and how it was sampled: ids, weights, strata and clusters."""

from collections.abc import Sequence

import polars as pl

from doxa.errors import InputError
from doxa.studies.data.code_counts import CodeCounts
from doxa.studies.data.readers.codes import as_numbers
from doxa.studies.data.survey import CLUSTER, STRATUM, name_rows
from doxa.text import some


def joined(parts: Sequence[CodeCounts]) -> pl.Series:
    """Several columns are joined by "-"."""
    for part in parts:
        require_filled(part)
    return pl.select(pl.concat_str([part.cells for part in parts], separator="-")).to_series()


def unit_ids(parts: Sequence[CodeCounts]) -> pl.Series:
    ids = joined(parts)
    if ids.n_unique() < len(ids):
        repeated = ids.filter(ids.is_duplicated()).unique(maintain_order=True)
        cases = [f"{id_} on {name_rows(parts[0].rows.filter(ids == id_))}" for id_ in repeated[:3]]
        raise InputError(
            f"each row needs an id of its own, but {len(repeated):,} occur more than once: "
            f"{'; '.join(cases)}. List several columns, such as a year and a number, or leave id "
            "out to use row numbers."
        )
    return ids


def weights(counted: CodeCounts) -> pl.Series:
    require_filled(counted, ' To leave such rows out, add where = "{} > 0".')
    numbers = as_numbers(counted.cells)
    if bad := counted.cells.filter((numbers < 0).fill_null(True)).unique().to_list():
        raise InputError(
            f'column "{counted.column.name}" holds {counted.cite(bad)}. Weights must be 0 or more.'
        )
    return numbers


def require_filled(counted: CodeCounts, advice: str = "") -> None:
    missing = counted.missing
    if len(rows := counted.rows.filter(counted.cells.is_in(missing).fill_null(True))):
        name = counted.column.name
        held = (
            f" (it holds {some([counted.describe(code) for code in missing])})" if missing else ""
        )
        raise InputError(
            f'column "{name}" is missing on {name_rows(rows)}{held}.{advice.format(name)}'
        )


def design(height: int, strata: CodeCounts | None, clusters: CodeCounts | None) -> pl.DataFrame:
    """STRATUM and CLUSTER for each row of the whole file, null where the file gives none."""
    frame = pl.DataFrame(
        {
            STRATUM: _known(strata) if strata else pl.zeros(height, pl.Int32, eager=True),
            CLUSTER: _known(clusters) if clusters else pl.int_range(height, eager=True),
        }
    )
    known = pl.col(STRATUM).is_not_null() & pl.col(CLUSTER).is_not_null()
    return frame.select(
        pl.when(known).then(key.rank("dense").cast(pl.Int32) - 1).alias(name)
        for name, key in ((STRATUM, pl.col(STRATUM)), (CLUSTER, pl.struct(STRATUM, CLUSTER)))
    )


def count_clusters(rows: pl.DataFrame) -> pl.DataFrame:
    return (
        rows.drop_nulls(STRATUM)
        .group_by(stratum=STRATUM)
        .agg(clusters=pl.col(CLUSTER).n_unique().cast(pl.Int32))
        .sort("stratum")
    )


def _known(counted: CodeCounts) -> pl.Series:
    is_missing = counted.cells.is_in(counted.missing).fill_null(False)
    return counted.cells.set(is_missing, None).str.to_lowercase()
