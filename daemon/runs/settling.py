"""When a run's figures are computed: at its end, and before that as its waves become whole."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from functools import partial

from duckdb import DuckDBPyConnection as Connection

from doxa.client.status import RunStatus
from doxa.daemon.storage.writer import Writer
from doxa.errors import cause_of
from doxa.planning.tables import fill_in
from doxa.sql.results import Extent, note_setback, settle_sparingly, whole_extent
from doxa.studies.design.task import AnyTask

FIRST_SECONDS = 5
"""A run that ends sooner than this is settled only once."""
LOOK_SECONDS = 2
USUAL_DUTY = 0.02
"""The share of its time that a run may spend on provisional figures."""
EAGER_DUTY = 0.2
"""The same, while the figures on show are thin."""
AMPLE_UNITS = 1000
"""So many give a share to within 3 points, and more can wait."""
LARGE_TRIALS = 50_000
USUAL_OPTIONS = 3
"""Settling makes a row of each option, so a trial with many times this counts as many trials."""
ROUGH_UNITS = 100
"""Figures on so few take little memory however many their trials, and wait for no baseline."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settling:
    """One try at provisional figures."""

    extent: Extent
    ended: float
    seconds: float


def is_due(last: Settling | None, whole: Extent, now: float) -> bool:
    """Whether figures on the waves that are now whole are worth their time.

    A share of the time is no rule by itself: on a busy computer, it lets one slow settling of a
    handful of units stand for minutes. Figures are thin if they rest on few units and a model now
    has twice as many. That can happen only a few times, so hurrying then costs a long run little.
    """
    if last is None:
        return any(whole.units.values())
    if whole == last.extent:
        return False
    shown = last.extent.units
    thin = any(
        shown.get(model, 0) < AMPLE_UNITS and units > 0 and units >= 2 * shown.get(model, 0)
        for model, units in whole.units.items()
    )
    return now - last.ended >= last.seconds * (1 / (EAGER_DUTY if thin else USUAL_DUTY) - 1)


class Settler:
    def __init__(self, writer: Writer, status: RunStatus, large_turn: asyncio.Lock) -> None:
        """`large_turn` is shared by all runs, and held while a large one is settled."""
        self._writer, self._status, self._large_turn = writer, status, large_turn
        self._last: Settling | None = None
        self._large_trials = float(LARGE_TRIALS)

    async def begin(self, task: AnyTask) -> None:
        options = max(len(task.measures[name].options or ()) for name in task.study.questions)
        self._large_trials = LARGE_TRIALS / max(1, options / USUAL_OPTIONS) / task.most_questions
        await self._writer.write(partial(fill_in, run=self._status.run, task=task))

    async def keep_up(self, baselines_stored: Callable[[], bool]) -> None:
        """Until it is cancelled. What goes wrong is shown with the figures, and the run goes on."""
        await asyncio.sleep(FIRST_SECONDS)
        looked_at, whole = None, Extent({}, 0)
        while True:
            pause = float(LOOK_SECONDS)
            try:
                if (left := [model.left for model in self._status.models]) != looked_at:
                    looked_at = left
                    whole, seconds = await self._look()
                    pause = max(pause, seconds / USUAL_DUTY)
                crowded = self._is_heavy(whole) and not baselines_stored()
                if not crowded and is_due(self._last, whole, time.monotonic()):
                    await self._settle_so_far(whole)
            except Exception as error:
                log.exception("The provisional figures of run %d failed", self._status.run)
                await self._writer.write(
                    partial(note_setback, run=self._status.run, cause=cause_of(error))
                )
            await asyncio.sleep(pause)

    async def finish(self) -> None:
        run, trials = self._status.run, sum(model.done for model in self._status.models)
        async with self._turn(trials):
            await self._writer.alongside(partial(settle_sparingly, run=run, final=True))

    async def _look(self) -> tuple[Extent, float]:
        """The waves that are whole, and the seconds that it took to find them."""

        def look(db: Connection) -> tuple[Extent, float]:
            began = time.monotonic()
            return whole_extent(db, self._status.run), time.monotonic() - began

        return await self._writer.read(look)

    async def _settle_so_far(self, whole: Extent) -> None:
        async with self._turn(whole.trials):
            began = time.monotonic()  # the wait for its turn is not its cost
            try:
                await self._writer.alongside(
                    partial(settle_sparingly, run=self._status.run, final=False)
                )
            finally:
                ended = time.monotonic()
                self._last = Settling(whole, ended, ended - began)

    def _is_heavy(self, whole: Extent) -> bool:
        """Whether settling should keep clear of the baselines, which take much memory too."""
        return whole.trials > self._large_trials and max(whole.units.values()) > ROUGH_UNITS

    def _turn(self, trials: int) -> AbstractAsyncContextManager[None]:
        return self._large_turn if trials > self._large_trials else nullcontext()
