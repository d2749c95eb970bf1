"""The subgroup table: for whom the model does well, and for whom it fails."""

from textual.content import Content

from doxa.text import figure, interval
from doxa.tui.results.figures import Figures
from doxa.tui.widgets.sheet import Column, Sheet
from doxa.tui.widgets.styled import BAD, MUTED, joined, line, word
from doxa.verdict.parts import Row
from doxa.verdict.scoreboard import NAMES

LEGEND = "▲ fails more than overall, * too few to judge"


def subgroup_name(group_by: str, group_value: str) -> str:
    if " x " in group_by:  # where the name is cut short, the values must stay
        return f"{group_value} ({group_by})"
    return "everyone" if group_by == "all" else f"{group_by} = {group_value}"


def subgroup_sheet(figures: Figures) -> Sheet:
    columns = [
        Column("subgroup", elastic=True),
        Column("n", right=True),
        Column(f"{NAMES[figures.case.metric]} [95%]", right=True),
    ]
    if rival := figures.rival:
        columns += [
            Column(rival.removeprefix("baseline:"), right=True),
            Column("model is", spare=True),
        ]
    return Sheet(columns, (_row(row)[: len(columns)] for row in figures.subgroups))


def _row(row: Row) -> list[Content]:
    tone = MUTED if row["small"] else "bold" if row["group_by"] == "all" else ""
    mark = line("▲", BAD) if row["flagged"] else line("*" * row["small"], MUTED)
    return [
        joined(" ", mark, line(subgroup_name(row["group_by"], row["group_value"]), tone)),
        line(f"{row['n']:,}", tone),
        line(interval(row["value"], row["low"], row["high"]), tone),
        line(figure(row["other_value"]), MUTED),
        word(None if row["small"] else row["outcome"]),
    ]
