"""Drive a sender as a lane would, over a database in memory."""

import asyncio
import contextlib
import hashlib

import duckdb

from doxa.adapters.hosted.keys import Keys
from doxa.adapters.hosted.provider import provider_for
from doxa.adapters.hosted.service import Service
from doxa.adapters.models import HostedModel
from doxa.adapters.types import Message, Option, Request
from doxa.daemon.limits.budget import Budget, Payer
from doxa.daemon.senders.accounts import Accounts
from doxa.daemon.senders.sender import Call
from doxa.sql.catalog import declared
from doxa.sql.database import MIGRATIONS

KEY = "sk-planted-0123456789abcdef"
PRICE = {"input": 1.0, "output": 4.0}


def ask(text="Who won?", **fields):
    return Request((Message("user", text),), **fields)


def lettered(count):
    return tuple(Option(f"option {x}", (x, f" {x}")) for x in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"[:count])


def calls(count, **fields):
    return [call(ask(f"Question {number}?", **fields)) for number in range(count)]


def call(request):
    return Call(hashlib.md5(repr(request).encode()).hexdigest(), request)


def reader(**settings):
    """A service that only reads bodies."""
    provider = provider_for(HostedModel(**{"api": "openai", "model": "m"} | settings))
    return Service(provider, Keys(provider, {}), None)


class Store:
    """Stands in for the writer."""

    def __init__(self):
        self.db = duckdb.connect(config={"threads": 1})
        for migration in sorted(MIGRATIONS.glob("*.sql")):
            self.db.execute(migration.read_text())
        for name in ("condition_columns", "threads"):  # which deleting a run reads
            self.db.execute(declared()[name].sql)
        self.db.execute(
            """insert into store.runs by name
            select unnest([1, 2]) as run, run as account, '' as study, '' as task, '' as identity,
                0 as epoch, '' as status, now() as created_at, 0 as cap_raises,
                0 as shortcut_threshold, '' as prepared"""
        )
        self.writes = 0
        self.able = asyncio.Event()
        self.able.set()
        self._rows = []

    def add_call(self, *row):
        self._rows.append(row)

    async def read(self, statement):
        await asyncio.sleep(0)
        if self._rows:
            self.db.execute(
                """insert into store.calls by name
                select unnest(?) as key, unnest(?) as run, unnest(?) as error, unnest(?) as cost,
                    'm' as model, 0 as trial, '' as arm, '' as unit, '' as step, 1 as try,
                    now() at time zone 'UTC' as sent_at, '' as prompt, key as request""",
                [list(column) for column in zip(*self._rows, strict=True)],
            )
            self._rows = []
        return statement(self.db)

    async def write(self, statement):
        self.writes += 1
        return await self.read(statement)


class Lane:
    """Collects a sender's outcomes."""

    def __init__(self, store, run):
        self.store, self.run = store, run
        self.replies, self.errors, self.failed = {}, [], []
        self.reason = self.sender = self.budget = None
        self._changed = asyncio.Event()

    def replied(self, call, reply, sent_at):
        assert call.hash not in self.replies
        self.replies[call.hash] = reply
        self.store.add_call(call.hash, self.run, None, reply.cost)
        self._changed.set()

    def erred(self, call, error, sent_at, cost=None):
        self.errors.append(str(error))
        self.store.add_call(call.hash, self.run, str(error), cost)

    def gave_up(self, call):
        self.failed.append(call)
        self._changed.set()

    def halt(self, reason):
        self.reason = reason
        self._changed.set()

    @property
    def reply(self):
        assert self.reason is None
        (reply,) = self.replies.values()
        return reply

    async def finish(self, calls, within=30):
        """Submits the calls, and waits until all have ended or the sender halts."""
        goal = len(self.replies) + len(self.failed) + len(calls)
        self.sender.submit(calls)
        async with asyncio.timeout(within):
            while len(self.replies) + len(self.failed) < goal and not self.reason:
                self._changed.clear()
                await self._changed.wait()
        return self


@contextlib.asynccontextmanager
async def lane(
    url, *, store=None, accounts=None, dollars=None, key=KEY, run=1, keys=None, **settings
):
    settings = {"api": "openai", "model": "m", "base_url": url, "key_env": "KEY"} | settings
    outcomes, own = Lane(store or Store(), run), Accounts()
    outcomes.budget = await Budget.load(outcomes.store, run, dollars)
    payer = Payer(run, "m", outcomes.budget, outcomes.store)
    model = HostedModel(**settings)
    handed = {provider_for(model).key_variable: key} if key else {}
    outcomes.sender = (accounts or own).sender(model, handed | (keys or {}), payer, outcomes)
    try:
        yield outcomes
    finally:
        await outcomes.sender.stop(5)
        await outcomes.budget.close()
        await own.close()


async def send(url, calls, within=30, **settings):
    async with lane(url, **settings) as outcomes:
        return await outcomes.finish(calls, within)


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():  # noqa: ASYNC110  The server's thread has no event to wait on.
            await asyncio.sleep(0.01)
