"""The rounds of a run with `design.precision`: what its lanes may ask now, and what comes next.

A round is judged only when every model has ended all its trials, and what follows is stored before
any of it is asked. So neither a pause nor a kill can change who is asked.
"""

import asyncio
from functools import partial
from typing import Self

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from doxa.client.status import RunStatus
from doxa.daemon.storage.writer import Writer
from doxa.planning.round_tables import end_round, planned_trials, save_round
from doxa.sql import rounds
from doxa.studies.design.stopping import ENOUGH_UNITS, rule_of, trials_of
from doxa.studies.design.task import AnyTask


class Rounds:
    withheld: pl.Series
    """The numbers of the trials that are in no round so far."""
    _progress: rounds.Progress
    _subgroups: pl.DataFrame

    def __init__(self, writer: Writer, status: RunStatus, task: AnyTask) -> None:
        self._writer, self._status, self._task = writer, status, task
        self._rule = rule_of(task)
        self._is_over = False

    @classmethod
    async def load(cls, writer: Writer, status: RunStatus, task: AnyTask) -> Self:
        self = await asyncio.to_thread(cls, writer, status, task)
        progress, subgroups = await writer.read(partial(rounds.load, run=status.run))
        await self._take_up(progress, self._rule.resume(pl.DataFrame(subgroups)))
        return self

    async def advance(self, *, batched: bool) -> bool:
        """Judge the round, if it is whole. True if there is now another to ask."""
        await self._writer.flush()
        while not self._is_over and self._is_whole():
            await self._judge(batched=batched)
            if not self._is_whole():
                return True
        return False

    def _is_whole(self) -> bool:
        trials = len(self._task.trials) - len(self.withheld)
        return all(model.done + model.failed >= trials for model in self._status.asked)

    async def _judge(self, *, batched: bool) -> None:
        run, rule, found = self._status.run, self._rule, []

        def measure(db: Connection) -> None:
            found.append(pl.DataFrame(rounds.widths(db, run, ENOUGH_UNITS)))

        await self._writer.write(lambda db: end_round(db, run, rule, self._subgroups))
        await self._writer.alongside(measure)
        number, wave, _ = self._progress
        subgroups = await asyncio.to_thread(
            rule.advance, self._subgroups, found[-1], number, batched=batched
        )
        goes_on = "open" in subgroups["state"]
        progress = rounds.Progress(number + goes_on, wave + goes_on, counted_waves=wave)
        await self._writer.write(lambda db: save_round(db, run, rule, subgroups, progress))
        await self._take_up(progress, subgroups)
        self._is_over = not goes_on

    async def _take_up(self, progress: rounds.Progress, subgroups: pl.DataFrame) -> None:
        def lay_out() -> tuple[pl.Series, int]:
            units = self._rule.unasked(subgroups["reach"].to_numpy())
            return trials_of(self._task, units)["trial"], planned_trials(self._rule, subgroups)

        self.withheld, planned = await asyncio.to_thread(lay_out)
        self._progress, self._subgroups = progress, subgroups
        for model in self._status.asked:
            model.planned = planned
