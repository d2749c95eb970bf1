"""All runs of one home, and what a user can do to them."""

import asyncio
import logging
from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection as Connection
from pydantic import ValidationError

from doxa.client.record import RunRecord
from doxa.client.status import RunStatus, pick, read_statuses
from doxa.client.terms import Ancestry, CostTerms, allowance
from doxa.daemon.runs import unpacking
from doxa.daemon.runs.rescoring import Rescored, rescore, what_changed
from doxa.daemon.runs.runner import Runner, Shared, save_status
from doxa.daemon.storage.writer import Writer
from doxa.errors import DoxaError, InputError, cause_of, suggest
from doxa.planning.bundle import Bundle, Prepared
from doxa.planning.tables import create_run, now
from doxa.sql import packing, records, spending, versions
from doxa.sql.copying import mark_for_wiping
from doxa.sql.spending import Costs
from doxa.text import count
from doxa.version import __version__

DRAIN_SECONDS = 25
"""A stop waits so long three times at most, within the 90 s that the systemd units allow."""
MAX_CAP_RAISES = 4
"""Each makes the output cap four times as high."""

log = logging.getLogger(__name__)


class _CalledOff(DoxaError):
    """A rescoring gave way to a pause, a deletion, a stop or Ctrl-C."""


class Scheduler:
    def __init__(self, writer: Writer, stored: list[RunStatus]) -> None:
        self._shared, self._writer = Shared(writer), writer
        self._statuses = {status.run: status for status in stored}
        self._active: dict[int, tuple[Runner, asyncio.Task[None]]] = {}
        self._keys: dict[int, dict[str, str]] = defaultdict(dict)
        self._turns: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._ending = asyncio.Event()
        self._rescoring: dict[int, asyncio.Task[Rescored]] = {}
        self._replaying = asyncio.Lock()
        self._news: dict[int, list[str]] = {}
        self._going_on: list[asyncio.Task[None]] = []
        writer.on_bad_row = self._halt
        for status in stored:
            if status.status == "running" and status.outdated:
                status.active = True
                self._going_on.append(asyncio.create_task(self._go_on_after_upgrade(status)))
            elif status.status == "running":
                self._start(status)

    @property
    def busy(self) -> bool:
        return bool(self._active or self._rescoring)

    def take_news(self, run: int) -> list[str]:
        """What rescoring the run changed, if its user has not been told yet."""
        return self._news.pop(run, [])

    @property
    def is_rescoring(self) -> bool:
        return bool(self._rescoring)

    def statuses(self, run: int | None = None) -> list[RunStatus]:
        for runner, _ in self._active.values():
            runner.refresh()
        return list(self._statuses.values()) if run is None else [self._status(run)]

    async def next_ending(self, seconds: float) -> None:
        """Wait this long, or until a run is no longer active."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._ending.wait(), seconds)

    async def submit(
        self,
        prepared: str,
        inputs: dict[str, bytes],
        keys: dict[str, str],
        ancestry: dict[str, Any],
        terms: dict[str, Any],
    ) -> int:
        """Make a run, or continue the one that this study already has. Its others are paused."""
        bundle = await asyncio.to_thread(Bundle.unpack, prepared, inputs)
        await asyncio.to_thread(lambda: bundle.identity)
        run = await self._writer.write(
            partial(_find_or_create, bundle, inputs, Ancestry(**ancestry), CostTerms(**terms))
        )
        async with self._turns[run]:
            if run not in self._statuses:
                await self._reload(run)
            await self._pause_replaced(run)
            await self._set_budget(run, bundle.prepared.study.budget)
            status = self._statuses[run]
            self._keys[run] |= keys
            if status.status == "complete":
                if status.outdated:
                    await self._rescore(status)
                await self._rest()
                return run
            if not await self._revive(status, bundle.prepared):
                await self._reopen(run, "failed")
                await self._go(self._statuses[run], bundle)
        if run in self._active:  # Its client may read it at once.
            await self._active[run][0].stored_whole.wait()
        return run

    async def replay(
        self,
        prepared: str,
        inputs: dict[str, bytes],
        digest: str,
        record: dict[str, Any],
        folder: str,
    ) -> tuple[int, bool]:
        """Score a package's run, which is stored only the first time. Returns its number, and
        whether it has the packed figures."""
        packed = RunRecord.model_validate(record)
        async with self._replaying:
            known = await self._writer.read(partial(packing.find_replayed, package=digest))
            run = known or await self._writer.write(records.next_run)
            async with self._turns[run]:
                try:
                    if not known:
                        with unpacking.opened_log(Path(folder)) as files:
                            bundle = await asyncio.to_thread(Bundle.unpack, prepared, inputs)
                            package = unpacking.Package(digest, packed, bundle, inputs, files)
                            await self._writer.alongside(
                                partial(unpacking.store, run=run, package=package)
                            )
                        await self._reload(run)
                    found = await self._score(self._status(run))
                except Exception as error:
                    if not known:
                        await self._writer.write(partial(records.delete_run, run=run))
                        self._statuses.pop(run, None)
                    raise _as_bad_package(error) from None
                finally:
                    await self._rest()
        same, self._news[run] = unpacking.judged(packed, self._statuses[run], found)
        return run, same

    async def resume(self, run: int, keys: dict[str, str]) -> None:
        """The client has asked its user first, if the run has a `cost_warning`."""
        async with self._turns[run]:
            status = self._unfinished(run)
            self._keys[run] |= keys
            if status.heading is not None:
                await self._writer.write(partial(_allow_measured_cost, status))
            if not await self._revive(status, None):
                await self._go(status)

    async def retry(self, run: int, keys: dict[str, str]) -> int:
        async with self._turns[run]:
            status = self._own(run)
            was_running = status.status == "running"
            if not was_running and (left := sum(model.left for model in status.asked)):
                raise InputError(
                    f"Run {run} is {status.status}, with {count(left, 'trial')} not yet asked. "
                    "Run the study to its end, and then retry."
                )
            self._keys[run] |= keys
            if was_running:
                await self._mark(status, "paused", "a retry is about to start")
            await self._ended(run)
            raises = (await self._writer.read(partial(records.load_run, run=run))).cap_raises
            trials = await self._reopen(run, "failed")
            if raises < MAX_CAP_RAISES:
                trials += await self._reopen(run, "truncated", cap_raises=raises + 1)
            if trials or was_running:
                await self._go(self._statuses[run])
            await self._rest()
            return trials

    async def rescore(self, run: int) -> None:
        async with self._turns[run]:
            status = self._status(run)
            if status.status == "running":
                raise InputError(f"Run {run} is running. Pause it first, or let it end.")
            await self._ended(run)
            await self._rescore(status)

    def call_off_rescoring(self, run: int) -> None:
        """It holds the run's turn, and on a full disk would hold it for ever."""
        if run in self._rescoring:
            self._rescoring[run].cancel()

    async def pause(self, run: int) -> None:
        self._unfinished(run)
        self.call_off_rescoring(run)
        async with self._turns[run]:
            await self._mark(self._unfinished(run), "paused", "you paused it")

    async def cancel(self, run: int, keys: dict[str, str]) -> None:
        self._unfinished(run)
        self.call_off_rescoring(run)
        async with self._turns[run]:
            self._keys[run] |= keys
            status = self._unfinished(run)
            if status.status == "paused":
                await self._ended(run)
            batched = await self._writer.read(partial(spending.has_batches, run=run))
            await self._mark(status, "cancelled", None)
            if batched and run not in self._active:
                self._start(status)

    async def delete(self, run: int) -> None:
        if self._status(run).status != "running":
            self.call_off_rescoring(run)
        async with self._turns[run]:
            if self._status(run).status == "running":
                raise InputError(f"Run {run} is running. Pause or cancel it first.")
            await self._ended(run)
            mark = await self._writer.write(partial(_delete, self._status(run)))
            del self._statuses[run]
            self._keys.pop(run, None)
            if self.busy:
                return
            await self._writer.release()
            if mark.exists():
                raise DoxaError(
                    f"Run {run} is deleted, but its traces could not yet be wiped from the "
                    "database file. The daemon's log says why."
                )

    async def adjust(self, run: int, changes: dict[str, Any], model: str | None = None) -> None:
        """Change the `budget`, or a hosted model's operating keys."""
        async with self._turns[run]:
            status = self._own(run)
            prepared = _adjusted(await self._prepared(run), changes, model)
            await self._writer.write(partial(_save_operation, run, prepared))
            if model is None:
                await self._set_budget(run, prepared.study.budget)
            if run in self._active:
                await self._active[run][0].revive(prepared, halted=status.status == "running")
            await self._rest()

    async def key_variables(self, run: int) -> list[str]:
        return sorted((await self._prepared(run)).key_variables())

    async def _prepared(self, run: int) -> Prepared:
        self._own(run)
        stored = await self._writer.read(partial(records.load_run, run=run))
        return Prepared.model_validate_json(stored.prepared)

    async def close(self) -> None:
        """Wait a little for requests in flight. Running runs go on at the next start."""
        for task in (*self._going_on, *self._rescoring.values()):
            task.cancel()
        # Their clients must be told, or they would start another daemon and ask again.
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_SECONDS):
                for run in list(self._rescoring):
                    async with self._turns[run]:
                        await asyncio.sleep(0.1)
        tasks = [task for _, task in self._active.values()]
        for runner, _ in self._active.values():
            runner.stop(leaving=True)
        if tasks:
            for late in (await asyncio.wait(tasks, timeout=DRAIN_SECONDS))[1]:
                late.cancel()
            await asyncio.wait(tasks, timeout=DRAIN_SECONDS)
        await self._shared.accounts.close()

    def _halt(self, run: int, model: str, reason: str) -> None:
        if run in self._active:
            self._active[run][0].halt(model, reason)

    def _status(self, run: int) -> RunStatus:
        return self._statuses.get(run) or pick(self._statuses.values(), run)

    def _own(self, run: int) -> RunStatus:
        """For whatever could make it send."""
        if (status := self._status(run)).replayed:
            raise InputError(f"Run {run} was replayed from a package, and can ask no model.")
        return status

    def _unfinished(self, run: int) -> RunStatus:
        if not (status := self._own(run)).unfinished:
            raise InputError(f"Run {run} has ended: it is {status.status}.")
        return status

    async def _pause_replaced(self, run: int) -> None:
        for other in await self._writer.read(lambda db: records.runs_sharing(db, run, "lineage")):
            status = self._statuses.get(other)
            if other != run and status and status.status == "running":
                await self._mark(status, "paused", f"run {run} replaced it")

    async def _set_budget(self, run: int, dollars: float | None) -> None:
        """For its whole account, so that resuming an older run cannot bring back a larger one."""

        def save(db: Connection) -> tuple[int, list[int]]:
            for other in (runs := records.runs_sharing(db, run, "account")):
                records.update_run(db, other, budget=dollars)
            return records.load_run(db, run).account, runs

        account, runs = await self._writer.write(save)
        for other in self._statuses.keys() & runs:
            self._statuses[other].budget = dollars
        self._shared.budgets.change(account, dollars)

    def _start(self, status: RunStatus, bundle: Bundle | None = None) -> None:
        runner = Runner(self._shared, status, self._keys[status.run])
        status.active = True
        self._active[status.run] = runner, asyncio.create_task(self._run_until_rest(runner, bundle))

    async def _run_until_rest(self, runner: Runner, bundle: Bundle | None) -> None:
        status = runner.status
        log.info("Run %d is running", status.run)
        try:
            if __version__ not in status.asked_by and status.status == "running":
                status.asked_by.append(__version__)
                await self._writer.write(partial(versions.note_asking, run=status.run))
            await runner.run(bundle)
        finally:
            del self._active[status.run]
            # Whoever waits for the end of the run may open the file at once.
            await self._rest()
            status.active = status.run in self._active
            self._ending.set()
            self._ending.clear()
            log.info("Run %d is %s", status.run, status.status)

    async def _rest(self) -> None:
        if not self.busy:
            await self._writer.release()

    async def _go(self, status: RunStatus, bundle: Bundle | None = None) -> None:
        if status.outdated:  # or else its answers would be read by two sets of rules
            try:
                await self._rescore(status)
            except DoxaError as error:
                status.active = False
                if status.status == "running" and not isinstance(error, _CalledOff):
                    await self._mark(status, "paused", str(error))
                raise
        status.status, status.reason, status.heading, status.active = "running", None, None, True
        await self._writer.write(partial(save_status, status=status))
        self._start(status, bundle)

    async def _go_on_after_upgrade(self, status: RunStatus) -> None:
        async with self._turns[status.run]:
            with suppress(DoxaError):  # It is paused, with the reason.
                await self._go(status)

    async def _rescore(self, status: RunStatus) -> None:
        try:
            found = await self._score(status)
        except _CalledOff:
            raise
        except DoxaError as error:
            raise DoxaError(
                f"Run {status.run} could not be scored again by today's rules: {error}. Its "
                "answers and figures are as they were."
            ) from None
        self._news[status.run] = what_changed(status, found)

    async def _score(self, status: RunStatus) -> Rescored:
        """The caller has the run's turn."""
        run = status.run
        log.info("Run %d is being scored again", run)
        job = asyncio.create_task(rescore(self._writer, status, self._shared.large_settling))
        self._rescoring[run] = job
        try:
            await asyncio.wait([job])
            # Also if it was called off, which may have come too late.
            (stored,) = await self._writer.read(partial(read_statuses, run=run))
        finally:
            del self._rescoring[run]
        status.models, status.scored_by = stored.models, stored.scored_by
        status.outdated = stored.outdated
        await self._rest()
        if job.cancelled():
            raise _CalledOff(f"The rescoring of run {run} was called off.")
        if isinstance(error := job.exception(), Exception):
            log.error("Run %d could not be scored again", run, exc_info=error)
            raise DoxaError(_brief(error))
        return job.result()

    async def _revive(self, status: RunStatus, prepared: Prepared | None) -> bool:
        """False if the run is not active, or has just come to its end."""
        active = self._active.get(status.run)
        if active and await active[0].revive(prepared, halted=True):
            status.status, status.reason, status.heading = "running", None, None
            await self._writer.write(partial(save_status, status=status))
            return True
        await self._ended(status.run)
        return False

    async def _mark(self, status: RunStatus, word: str, reason: str | None) -> None:
        status.status, status.reason = word, reason
        if status.run in self._active:
            self._active[status.run][0].stop()
        await self._writer.write(partial(save_status, status=status))
        await self._rest()

    async def _ended(self, run: int) -> None:
        if run in self._active:
            await asyncio.wait([self._active[run][1]])

    async def _reopen(self, run: int, status: str, **changes: object) -> int:
        def reopen(db: Connection) -> int:
            if trials := records.reopen_trials(db, run, status):
                records.update_run(db, run, status="running", **changes)
            return trials

        if trials := await self._writer.write(reopen):
            await self._reload(run)
        return trials

    async def _reload(self, run: int) -> None:
        (status,) = await self._writer.read(partial(read_statuses, run=run))
        status.active = status.status == "running"  # it is about to start
        self._statuses[run] = status


def _find_or_create(
    bundle: Bundle, inputs: dict[str, bytes], ancestry: Ancestry, terms: CostTerms, db: Connection
) -> int:
    run = None if ancestry.epoch is None else records.find_run(db, bundle.identity, ancestry.epoch)
    if run is None:
        run = records.next_run(db)
        # The run's number is an epoch, a lineage and an account that no study has had.
        columns = {name: run if value is None else value for name, value in ancestry}
        create_run(db, run, columns["epoch"], bundle, whole=False)
        records.update_run(db, run, **columns)
    else:
        _save_operation(run, bundle.prepared, db)
    # The client counted the requests from now on.
    paid = spending.costs(db, run)
    requests = {name: new + paid.get(name, Costs()).replies for name, new in terms.requests.items()}
    terms = terms.model_copy(update={"requests": requests})
    records.update_run(db, run, submitted_at=now(), terms=terms.model_dump_json())
    records.save_inputs(db, run, inputs)
    return run


def _allow_measured_cost(status: RunStatus, db: Connection) -> None:
    agreed = status.budget is not None or status.cost_warning() is not None
    terms = CostTerms.model_validate_json(records.load_run(db, status.run).terms or "{}")
    allowed = allowance(status.cost or 0, status.cost_ahead, agreed=agreed)
    terms = terms.model_copy(update={"allowance": allowed})
    records.update_run(db, status.run, terms=terms.model_dump_json())


def _brief(error: Exception) -> str:
    return cause_of(error).partition("\n")[0].rstrip(".")


def _as_bad_package(error: Exception) -> DoxaError:
    if isinstance(error, _CalledOff):
        return error
    return InputError(f"it cannot be replayed: {_brief(error)}.")


def _delete(status: RunStatus, db: Connection) -> Path:
    run = status.run
    marks: list[str] = []
    with suppress(ValidationError):  # A run whose provider is gone can be deleted all the same.
        marks = Prepared.model_validate_json(records.load_run(db, run).prepared).marks()
    if not status.replayed:  # whose cost is another's, and must count against no budget here
        spending.keep_cost(db, run, marks)
    records.delete_run(db, run)
    return mark_for_wiping(db)


def _save_operation(run: int, prepared: Prepared, db: Connection) -> None:
    records.update_run(db, run, prepared=prepared.model_dump_json())


def _adjusted(prepared: Prepared, changes: dict[str, Any], model: str | None) -> Prepared:
    fields, hosted = prepared.model_dump(), prepared.hosted()
    if model is not None and model not in hosted:
        raise InputError(f'The run has no hosted model "{model}". {suggest(model, hosted)}')
    for key in changes.keys() - (hosted[model].OPERATING if model else {"budget"}):
        raise InputError(f"{key} cannot change while a run goes on.")
    (fields["study"]["models"][model] if model else fields["study"]).update(changes)
    try:
        adjusted = Prepared.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][-1]}: {first['msg']}.") from None
    adjusted.check_prices()
    return adjusted
