"""The rounds of a run with `design.precision`, as rows of the database."""

from collections import Counter

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from doxa.planning.expected_sample import expected_sample
from doxa.sql import records, rounds
from doxa.sql.rounds import Progress
from doxa.studies.design.stopping import STATES, StoppingRule
from doxa.studies.design.task import AnyTask


def begin_rounds(db: Connection, run: int, task: AnyTask) -> None:
    """The waves that the first round holds whole keep their numbers. They are a simple random
    sample, and so give provisional figures until it ends."""
    rule, likely, *_ = expected_sample(task)
    subgroups = rule.start(likely)
    whole = int(subgroups["reach"].to_numpy().min())
    later = rule.units.filter(pl.col("wave") > whole).select("unit")
    rounds.put_off(db, run, later.to_arrow(), whole + 1)
    save_round(db, run, rule, subgroups, Progress(1, whole + 1, whole))


def save_round(
    db: Connection, run: int, rule: StoppingRule, subgroups: pl.DataFrame, progress: Progress
) -> None:
    """Store what is to be asked next, or that nothing is."""
    unasked = rule.unasked(subgroups["reach"].to_numpy()).select("unit")
    rounds.put_off(db, run, unasked.to_arrow(), progress.wave + 1)
    rounds.set_planned(db, run, planned_trials(rule, subgroups))
    states = Counter(subgroups["state"])
    row = {"run": run, "target": rule.target, "units": len(rule.units) - len(unasked)}
    row |= progress._asdict() | {state: states[state] for state in STATES}
    for table in ("rounds", "reaches"):
        records.delete(db, table, run)
    records.append(db, "rounds", [row])
    records.insert(db, "reaches", subgroups, run=run)


def end_round(db: Connection, run: int, rule: StoppingRule, subgroups: pl.DataFrame) -> None:
    """Give its units their chances, and so their place in the figures."""
    chances = rule.chances(subgroups["reach"].to_numpy()).select("unit", "chance")
    records.delete(db, "chances", run)
    records.insert(db, "chances", chances, run=run)
    rounds.count_round(db, run)


def planned_trials(rule: StoppingRule, subgroups: pl.DataFrame) -> int:
    """A model's trials by the end of the run, as far as can be told."""
    return int(rule.asked(subgroups["expected"].to_numpy())["trials"].sum())
