"""How runs stand, as the daemon keeps it in memory and as its clients show it."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from doxa.errors import InputError, suggest
from doxa.text import count, dollars, duration, in_words
from doxa.version import __version__

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

ASK_ABOVE_DOLLARS = 5
"""A run with no budget spends no more than this unless its user agrees."""


@dataclass(kw_only=True)
class Pace:
    """How a sender is doing, for status displays."""

    waiting: str | None = None
    """Why nothing is being sent, if so, in one line."""
    until: float | None = None
    """When it will try again."""
    rpm: float | None = None
    """The limit in force, set or learned."""
    tpm: float | None = None
    rpm_used: float | None = None
    """The share of that limit used lately, by all runs."""
    tpm_used: float | None = None


@dataclass
class ModelStatus(Pace):
    model: str
    planned: int
    done: int = 0
    failed: int = 0
    cost: float | None = None
    rate: float | None = None
    """Trials a second, lately."""
    seconds_left: float | None = None
    halted: str | None = None
    """Why it is paused while the run's other models may go on."""
    is_baseline: bool = False

    @property
    def left(self) -> int:
        return self.planned - self.done - self.failed

    def hold_up(self) -> str | None:
        """Why it is not moving, and when it will try again."""
        if self.halted:
            return f"paused: {self.halted}"
        if self.waiting and self.until:
            wait = duration(max(0, self.until - time.time()))
            return f"{self.waiting.rstrip('.')}; next try in {wait}"
        return self.waiting

    def summary(self) -> str:
        parts = [
            f"{self.done:,}/{self.planned:,}",
            self.failed and f"{self.failed:,} failed",
            self.cost and dollars(self.cost),
            self.left and self.rate and f"{self.rate:,.1f}/s, {duration(self.seconds_left)} left",
            self.left and self.hold_up(),
        ]
        return ", ".join(str(part) for part in parts if part)


@dataclass(slots=True)
class RunStatus:
    run: int
    study: str
    task: str
    status: str
    reason: str | None
    created_at: str
    budget: float | None
    heading: float | None = None
    """The dollars that it would cost in all, if it was paused because they are too many."""
    models: list[ModelStatus] = field(default_factory=list)
    active: bool = False
    """The daemon is working on it, if only to finish requests in flight or to store metrics."""
    asked_by: list[str] = field(default_factory=list)
    """The versions of Doxa under which it was asking, in order."""
    scored_by: str = __version__
    """The version that read its replies and computed its figures."""
    outdated: bool = False
    """Today's code or SQL differs from that which scored it."""
    replayed: bool = False
    """It came from a package, and so can send nothing."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "RunStatus":
        fields["models"] = [ModelStatus(**model) for model in fields["models"]]
        return cls(**fields)

    @property
    def unfinished(self) -> bool:
        return self.status in ("running", "paused")

    @property
    def asked(self) -> list[ModelStatus]:
        return [model for model in self.models if not model.is_baseline]

    @property
    def cost(self) -> float | None:
        costs = [model.cost for model in self.models if model.cost is not None]
        return sum(costs) if costs else None

    @property
    def cost_ahead(self) -> float | None:
        return None if self.heading is None else max(0, self.heading - (self.cost or 0))

    def cost_warning(self) -> str | None:
        """What its user must agree to before it goes on, if anything."""
        if self.budget is not None or (self.cost_ahead or 0) <= ASK_ABOVE_DOLLARS:
            return None
        return (
            f"Run {self.run} has no budget. By its replies so far, the rest will cost about "
            f"{dollars(self.cost_ahead)}."
        )

    def scoring_note(self) -> str | None:
        return next(scoring_notes([self]), None)

    def summary(self) -> str:
        trials = count(sum(model.done for model in self.asked), "trial")
        cost = f", for {dollars(self.cost)}" if self.cost else ""
        reason = f": {self.reason.rstrip('.')}" if self.reason else ""
        return f"Run {self.run} of {self.study} is {self.status} ({trials} done{cost}){reason}."


def scoring_notes(statuses: Iterable[RunStatus]) -> Iterator[str]:
    """For each version that scored some of these runs by other rules than today's."""
    by_version: dict[str, list[str]] = {}
    for status in statuses:
        if status.outdated:
            by_version.setdefault(status.scored_by, []).append(str(status.run))
    for version, runs in by_version.items():
        noun, argument = ("run", runs[0]) if len(runs) == 1 else ("runs", "RUN")
        build = "another build of " if version == __version__ else ""
        yield (
            f"The answers and figures of {noun} {in_words(runs)} were made by {build}Doxa "
            f"{version}. `doxa rescore {argument}` makes them by today's rules, and sends nothing."
        )


def read_statuses(db: "DuckDBPyConnection", run: int | None = None) -> list[RunStatus]:
    from doxa.client.code_digest import code_digest
    from doxa.sql.versions import definitions_digest

    def rows(query: str) -> list[dict[str, Any]]:
        names = [column[0] for column in db.execute(query).description]
        return [dict(zip(names, row, strict=True)) for row in db.fetchall()]

    # The number is written into the query, as a parameter would make DuckDB import pandas.
    only = "true" if run is None else f"run = {run:d}"
    statuses = {}
    for row in rows(
        f"""select run, study, task, status, reason, budget, heading, asked_by, scored_by,
            code_digest, definitions_digest, package is not null as replayed,
            strftime(created_at, '%Y-%m-%dT%H:%M:%SZ') as created_at
        from stored_runs() where {only} order by run"""
    ):
        digests = row.pop("code_digest"), row.pop("definitions_digest")
        outdated = digests != (code_digest(row["task"]), definitions_digest())
        statuses[row["run"]] = RunStatus(**row, outdated=outdated)
    for row in rows(
        f"""select run, model, planned, done, failed, cost, is_baseline
        from model_progress() where {only} order by position"""
    ):
        statuses[row.pop("run")].models.append(ModelStatus(**row))
    return list(statuses.values())


def pick(statuses: Iterable[RunStatus], name: int | str | None) -> RunStatus:
    """The run with this number, or the latest of the study with this name, or the latest."""
    latest_first = sorted(statuses, key=lambda status: -status.run)
    if not latest_first:
        raise InputError("There are no runs yet. Try `doxa demo`, or `doxa run STUDY`.")
    if name is None:
        return latest_first[0]
    # A stranger's package must not take the name of the user's own study.
    own_last = sorted(latest_first, key=lambda status: (not status.replayed, status.run))
    named = {status.study: status for status in own_last}
    named |= {str(status.run): status for status in latest_first}
    if str(name) not in named:
        raise InputError(f'There is no run or study "{name}". {suggest(str(name), named)}')
    return named[str(name)]
