"""How old a run's provisional figures are, and how much of the run they rest on."""

from typing import NamedTuple

from textual.content import Content

from doxa.text import duration, stretch
from doxa.tui.widgets.styled import BAD, CAUTION, joined, line
from doxa.verdict.parts import ASKED, Results


class Freshness(NamedTuple):
    provisional: bool
    settled_at: float | None
    """None if there are no figures, or their time is not on record."""
    fewest: int | None
    most: int | None
    """The units behind the figures of the model that is furthest behind, and furthest ahead."""
    units: int
    stuck: bool
    """The last try at newer figures failed."""


def read_freshness(results: Results) -> Freshness:
    (row,) = results.rows(
        f"""with extent as (
            select min(units) as fewest, max(units) as most
            from store.whole_waves where run = $run and {ASKED}
        )
        select
            coalesce(provisional, false) as provisional, epoch(settled_at) as settled_at,
            fewest, most,
            (select count(*) from store.waves where run = $run) as units,
            exists (from store.setbacks where run = $run and part = 'figures') as stuck
        from extent left join store.settlements on run = $run"""
    )
    return Freshness(**row)


def freshness_line(freshness: Freshness, now: float) -> Content:
    """Empty for final figures."""
    parts = []
    if freshness.provisional and freshness.most != 0:
        parts.append("provisional")
        if freshness.most:
            extent = stretch(f"{freshness.fewest:,}", f"{freshness.most:,}")
            parts.append(f"from {extent} of {freshness.units:,} units")
        if freshness.settled_at is not None:
            parts.append(f"as of {duration(max(0, now - freshness.settled_at))} ago")
    warning = line("▲ updating failed", BAD) if freshness.stuck else None
    return joined("  ", line(", ".join(parts), CAUTION), warning)
