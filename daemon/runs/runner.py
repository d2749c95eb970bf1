"""One run while it is active: its lanes, its baselines, and its metrics as they settle."""

import asyncio
import logging
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial

from duckdb import DuckDBPyConnection as Connection

from doxa.adapters.models import HostedModel
from doxa.client.status import ModelStatus, Pace, RunStatus
from doxa.client.terms import CostTerms
from doxa.daemon.limits.budget import Budget, Budgets, Payer
from doxa.daemon.limits.cost_watch import CostWatch, cost_reason
from doxa.daemon.runs.fitting import store_baselines
from doxa.daemon.runs.journal import Journal
from doxa.daemon.runs.lane import Claims, Lane
from doxa.daemon.runs.rounds import Rounds
from doxa.daemon.runs.routes import Backends
from doxa.daemon.runs.settling import Settler
from doxa.daemon.senders.accounts import Accounts
from doxa.daemon.senders.sender import Outcomes, Sender
from doxa.daemon.storage.writer import Writer
from doxa.errors import DoxaError
from doxa.planning.bundle import Bundle, Prepared
from doxa.planning.tables import add_unit_values, has_many_values, now
from doxa.sql import records, spending
from doxa.sql.database import transaction

log = logging.getLogger(__name__)


@dataclass
class Shared:
    """What all runs of one daemon have in common."""

    writer: Writer
    accounts: Accounts = field(default_factory=Accounts)
    claims: Claims = field(default_factory=Claims)
    large_settling: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Large runs take turns at the database's memory, and small ones need not wait for them."""

    def __post_init__(self) -> None:
        self.budgets = Budgets(self.writer)


class RunnerPhase(Enum):
    """How far a runner has come. It never goes back."""

    LOADING = auto()
    ASKING = auto()
    """Lanes and baselines are at work, and models can be started again."""
    ENDING = auto()
    """It settles the figures and stores the status. Only a new runner can go on from here."""


class RunnerGoal(Enum):
    """What it was last told, in whichever phase."""

    FINISH = auto()
    STOP = auto()
    """The run is paused or cancelled."""
    LEAVE = auto()
    """The daemon is ending. The run stays as it is, to go on at the next start."""


class Runner:
    _bundle: Bundle
    _budget: Budget
    _stored: records.StoredRun
    _terms: CostTerms
    _watch: CostWatch

    def __init__(self, shared: Shared, status: RunStatus, keys: dict[str, str]) -> None:
        self.status = status
        self._shared, self._writer, self._keys = shared, shared.writer, keys
        self._settler = Settler(shared.writer, status, shared.large_settling)
        self._phase, self._goal = RunnerPhase.LOADING, RunnerGoal.FINISH
        self._lanes: dict[str, Lane] = {}
        self._rounds: Rounds | None = None
        self._to_start: set[str] = set()
        """Models that get a lane, as soon as any that they have has ended."""
        self._lane_keys: dict[str, dict[str, str]] = {}
        self._loaded, self._changed = asyncio.Event(), asyncio.Event()
        self.stored_whole = asyncio.Event()
        """A large run's first requests go out while its units' values are still being stored."""

    async def run(self, bundle: Bundle | None) -> None:
        """`bundle` saves reading what a client has only just sent."""
        try:
            await self._load(bundle)
            self._enter(RunnerPhase.ASKING)
            await self._work()
            if self._goal is not RunnerGoal.LEAVE:
                await self._settler.finish()
        except Exception as error:
            log.exception("Run %d failed", self.status.run)
            self.status.status, self.status.reason = "paused", _reason(error)
        finally:
            self.stored_whole.set()  # Nobody is to wait for what has failed.
        self._enter(RunnerPhase.ENDING)
        if self._goal is not RunnerGoal.LEAVE:
            await self._conclude()

    def stop(self, *, leaving: bool = False) -> None:
        self._goal = RunnerGoal.LEAVE if leaving else RunnerGoal.STOP
        self._to_start.clear()
        self._changed.set()
        for lane in self._lanes.values():
            lane.stop()

    async def revive(self, prepared: Prepared | None, *, halted: bool) -> bool:
        """Take up new operating settings, and start `halted` models again. False if too late."""
        await self._loaded.wait()
        if self._phase is not RunnerPhase.ASKING:
            return False
        before = self._bundle.prepared.study.models
        if prepared:
            self._bundle = replace(self._bundle, prepared=prepared)
        await self._load_terms()
        if self._phase is not RunnerPhase.ASKING:
            return False
        resumed = halted and self._goal is RunnerGoal.STOP
        if resumed:
            self._goal = RunnerGoal.FINISH
        if self._goal is not RunnerGoal.FINISH:
            return True
        for model in self.status.asked:
            changed = before[model.model] != self._bundle.prepared.study.models[model.model]
            # A lane that began before its key was handed over is about to halt.
            changed |= self._lane_keys.get(model.model, self._keys) != self._keys
            if resumed or changed or (halted and model.halted):
                self._to_start.add(model.model)
                if model.model in self._lanes:
                    self._lanes[model.model].stop()
        self._changed.set()
        return True

    def halt(self, name: str, reason: str) -> None:
        for model in self.status.asked:
            if model.model == name:
                model.halted = model.halted or reason
        if name in self._lanes:
            self._lanes[name].stop()

    def refresh(self) -> None:
        """Bring the rates and the reasons for waiting up to date."""
        for model in self.status.asked:
            pace, model.rate, model.seconds_left = Pace(), None, None
            if lane := self._lanes.get(model.model):
                lane.journal.measure_rate()
                pace = lane.pace()
                if self._writer.trouble:
                    pace = replace(pace, waiting=self._writer.trouble, until=None)
            vars(model).update(vars(pace))

    def _enter(self, phase: RunnerPhase) -> None:
        self._phase = phase
        self._loaded.set()

    async def _load(self, bundle: Bundle | None) -> None:
        run = self.status.run
        self._stored = await self._writer.read(partial(records.load_run, run=run))
        if bundle is None:
            inputs = await self._writer.read(partial(records.load_inputs, run=run))
            bundle = await asyncio.to_thread(Bundle.unpack, self._stored.prepared, inputs)
        self._bundle = bundle
        await asyncio.to_thread(lambda: bundle.task.trials)
        await self._settler.begin(bundle.task)
        if bundle.prepared.study.design.precision:
            self._rounds = await Rounds.load(self._writer, self.status, bundle.task)
        await self._load_terms()
        self._budget = await self._shared.budgets.join(self._stored.account, self.status.budget)
        if self._goal is RunnerGoal.FINISH:
            self._to_start = {model.model for model in self.status.asked}
            # A cancelled run is started only so that its lanes call off their batches.
            if self.status.status == "cancelled":
                self._goal = RunnerGoal.STOP

    async def _load_terms(self) -> None:
        run = self.status.run
        stored, costs = await self._writer.read(
            lambda db: (records.load_run(db, run), spending.costs(db, run))
        )
        self._terms = CostTerms.model_validate_json(stored.terms or "{}")
        self._watch = CostWatch(self.status, self._terms, costs, self._batched())

    def _batched(self) -> list[str]:
        return [name for name, model in self._bundle.prepared.hosted().items() if model.batch]

    def _paid(self, model: str, cost: float) -> None:
        """Requests in flight go on being counted, so the figure in the reason is the latest."""
        if (heading := self._watch.paid(model, cost)) is not None:
            self.status.heading = heading
            for lane in self._lanes.values():
                lane.halt(cost_reason(self.status))

    async def _work(self) -> None:
        baselines = asyncio.create_task(store_baselines(self._bundle, self.status, self._writer))
        settling = asyncio.create_task(self._keep_settling(baselines))
        baselines.add_done_callback(lambda _: self._changed.set())
        try:
            async with asyncio.TaskGroup() as lanes:
                lanes.create_task(self._store_unit_values())
                while self._lanes or self._to_start or self._awaits(baselines):
                    self._changed.clear()
                    for model in self.status.asked:
                        if model.model in self._to_start and model.model not in self._lanes:
                            self._start(model, lanes)
                    if self._rounds and self._are_all_resting():
                        await self._next_round(self._rounds)
                    else:
                        await self._changed.wait()
                self._enter(RunnerPhase.ENDING)
            # A pause may come as a round ends, and nothing would then seem left to ask.
            if self._rounds and self._goal is not RunnerGoal.LEAVE:
                await self._rounds.advance(batched=bool(self._batched()))
            if baselines.done():
                baselines.result()
        finally:
            baselines.cancel()
            settling.cancel()
            await asyncio.wait([baselines, settling])
            await self._shared.budgets.leave(self._stored.account)

    async def _store_unit_values(self) -> None:
        def store(db: Connection) -> None:
            with transaction(db):
                add_unit_values(db, self.status.run, self._bundle.task)

        if has_many_values(self._bundle.task):
            await self._writer.alongside(store)
        self.stored_whole.set()

    async def _keep_settling(self, baselines: asyncio.Task[None]) -> None:
        await self.stored_whole.wait()
        await self._settler.keep_up(baselines.done)

    def _are_all_resting(self) -> bool:
        return bool(self._lanes) and all(lane.is_between_rounds for lane in self._lanes.values())

    async def _next_round(self, rounds: Rounds) -> None:
        """Models go on together or not at all, so one that has halted ends the others' lanes."""
        await self.stored_whole.wait()
        if await rounds.advance(batched=bool(self._batched())):
            for lane in self._lanes.values():
                lane.start_round()
        elif not self._to_start:
            self._enter(RunnerPhase.ENDING)
            for lane in self._lanes.values():
                lane.stop()

    def _awaits(self, baselines: asyncio.Task[None]) -> bool:
        return self._goal is RunnerGoal.FINISH and not baselines.done()

    def _start(self, model: ModelStatus, lanes: asyncio.TaskGroup) -> None:
        self._to_start.remove(model.model)
        model.halted, self._lane_keys[model.model] = None, dict(self._keys)
        journal = Journal(self._writer, self.status.run, model, self._paid)
        epoch, cap_raises = self._stored.epoch, self._stored.cap_raises
        lane = Lane(
            Backends(self._bundle, epoch, cap_raises, self._terms, self._hosted_sender),
            self._bundle.traits(model.model, cap_raises),
            journal,
            self._writer,
            self._shared.claims,
        )
        self._lanes[model.model] = lane
        if self._goal is not RunnerGoal.FINISH:
            lane.stop()
        lanes.create_task(self._drive(lane, model))

    async def _drive(self, lane: Lane, model: ModelStatus) -> None:
        try:
            await lane.run(
                lambda: self.status.status == "cancelled", self._rounds, self._changed.set
            )
        except Exception as error:
            log.exception("Model %s of run %d failed", model.model, self.status.run)
            model.halted = _reason(error)
        finally:
            del self._lanes[model.model]
            self._changed.set()

    def _hosted_sender(self, name: str, model: HostedModel, outcomes: Outcomes) -> Sender:
        payer = Payer(self.status.run, name, self._budget, self._writer)
        return self._shared.accounts.sender(model, self._keys, payer, outcomes)

    async def _conclude(self) -> None:
        await self._writer.flush()
        status, left = self.status, [model for model in self.status.asked if model.left]
        status.heading = status.heading if left else None
        if status.status == "running" and status.heading:
            status.status, status.reason = "paused", cost_reason(status)
        elif status.status == "running" and left:
            status.status = "paused"
            status.reason = "; ".join(f"{m.model}: {m.halted}" for m in left if m.halted)
        elif status.status == "running":
            status.status = "incomplete" if any(m.failed for m in status.asked) else "complete"
        self.refresh()
        await self._writer.write(partial(save_status, status=status))


def save_status(db: Connection, status: RunStatus) -> None:
    records.update_run(
        db,
        status.run,
        status=status.status,
        reason=status.reason,
        heading=status.heading,
        finished_at=None if status.unfinished else now(),
    )


def _reason(error: BaseException) -> str:
    if isinstance(error, ExceptionGroup):
        return _reason(error.exceptions[0])
    if isinstance(error, DoxaError):
        return str(error)
    return f"an internal error, which the daemon's log shows: {error!r}"[:300]
