"""A row's figures as a table's cells and a chart's points."""

from collections.abc import Iterable

from doxa.report.blocks import Cell
from doxa.report.charts import Point
from doxa.text import figure, interval
from doxa.verdict.parts import Row, grouped


def plain(column: str) -> Cell:
    return lambda row: figure(row[column])


def bracketed(column: str, low: str = "low", high: str = "high") -> Cell:
    return lambda row: interval(row[column], row[low], row[high])


def word(column: str) -> Cell:
    return lambda row: "-" if row[column] is None else str(row[column])


def size(column: str = "n") -> Cell:
    return lambda row: f"{row[column]:,}" + ("\N{NO-BREAK SPACE}*" if row.get("small") else "")


def spread(rows: Iterable[Row], keys: Iterable[str], column: str) -> list[Row]:
    """A row for each combination of the keys, whose `across` holds the rows by their `column`."""
    return [
        max(same, key=lambda row: row["n"]) | {"across": {row[column]: row for row in same}}
        for same in grouped(rows, *keys).values()
    ]


def across(name: object, cell: Cell) -> Cell:
    """A cell of a row that `spread` made."""
    return lambda row: cell(row["across"][name]) if name in row["across"] else "-"


def point(row: Row, panel: str, series: str, place: object, column: str = "value") -> Point:
    """A baseline is a yardstick, and is drawn without its interval."""
    slot = row["slot"] if series == row["model"] else None
    if row["is_baseline"]:
        return Point(panel, series, place, row[column], yardstick=True, slot=slot)
    return Point(panel, series, place, row[column], row.get("low"), row.get("high"), slot=slot)
