"""The statements of a run that stops by subgroup."""

from typing import NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyConnection as Connection

from doxa.sql.memory import with_room
from doxa.sql.results import evaluate

_BASELINES_UNITS = """select model, unit from store.models join store.waves using (run)
    where run = run_number and baseline is not null"""


class Progress(NamedTuple):
    """Columns of a run's row in `store.rounds`."""

    round: int
    wave: int
    counted_waves: int


def load(db: Connection, run: int) -> tuple[Progress, pa.Table]:
    """With the rows of its subgroups."""
    query = f"select {', '.join(Progress._fields)} from store.rounds where run = {run:d}"
    (row,) = db.execute(query).fetchall()
    return Progress(*row), db.sql(f"from stored_reaches({run:d})").to_arrow_table()


def count_round(db: Connection, run: int) -> None:
    """Lets the figures take in the round that has ended."""
    db.execute(f"update store.rounds set counted_waves = wave where run = {run:d}")


def put_off(db: Connection, run: int, units: pa.Table, wave: int) -> None:
    """Moves these units to a later wave."""
    db.register("later", units)
    db.execute(
        f"update store.waves set wave = {wave:d} "
        f"where run = {run:d} and unit in (select unit from later)"
    )
    db.unregister("later")


def set_planned(db: Connection, run: int, trials: int) -> None:
    db.execute(
        f"update store.models set planned = {trials:d} where run = {run:d} and baseline is null"
    )


def widths(db: Connection, run: int, enough: int) -> pa.Table:
    """The rows of `subgroup_widths`, between two rounds.

    All answers count then, whatever the last settling found. Baselines hold no subgroup open.
    """
    replaced = {"waiting_units": _BASELINES_UNITS}
    return with_room(db, lambda: evaluate(db, "subgroup_widths", run, enough, replaced=replaced))
