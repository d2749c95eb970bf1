"""The subgroups of a run with `precision`, as they close."""

from textual.content import Content

from doxa.text import plus_minus
from doxa.tui.widgets.styled import ACCENT, CAUTION, GOOD, MUTED, gauge, joined, line, text
from doxa.verdict.parts import Results, Row

MAX_SUBGROUPS = 40
MAX_NAME = 34
BAR = 12
STATES = {
    "open": ("open", ACCENT),
    "precise": ("closed", GOOD),
    "exhausted": ("too few in the data", CAUTION),
    "unread": ("too few usable replies", CAUTION),
}


def read_closing(results: Results) -> list[Row]:
    """Those that are open come first, as a long list is cut short."""
    rows = results.rows(
        "from stopping where run = $run order by state <> 'open', state = 'precise', position"
    )
    for row in rows[:MAX_SUBGROUPS]:
        row["name"] = results.subgroup(row)
    return rows


def closing_lines(rows: list[Row]) -> Content:
    if not rows:
        return Content()
    still, shown = sum(row["state"] == "open" for row in rows), rows[:MAX_SUBGROUPS]
    title = (
        f"\nPrecision {plus_minus(rows[0]['target'])}: round {max(row['round'] for row in rows)}, "
        f"{len(rows) - still:,} of {len(rows):,} groups closed"
    )
    indent = min(MAX_NAME, max(line(row["name"]).cell_length for row in shown))
    lines = [text(title, "bold"), *(_subgroup(row, indent) for row in shown)]
    if rest := len(rows) - len(shown):
        lines.append(line(f"{rest:,} more are in the view `stopping`.", MUTED))
    return joined("\n", *lines)


def _subgroup(row: Row, indent: int) -> Content:
    said, tone = STATES[row["state"]]
    width = row["half_width"]
    # A width falls with the root of the units, so this is the share of those that it needs.
    share = (row["target"] / width) ** 2 if width else 0
    return joined(
        "  ",
        line(row["name"]).truncate(indent, ellipsis=True, pad=True),
        gauge(share, BAR, tone),
        line(f"{f'±{100 * width:.1f}' if width else '-':>5}"),
        line(f"{row['asked']:,}/{row['available']:,}".rjust(13), MUTED),
        line(said, tone),
    )
