"""A study's hard cap on spending, over all the runs of one account."""

import asyncio
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self

from doxa.adapters.types import SetupError
from doxa.daemon.storage.writer import Writer
from doxa.sql import spending


class Held(NamedTuple):
    worst: float
    runaway: float


class Budget:
    """Lets a request out only if the cap holds when all that is in flight costs its worst.

    A crash must not forget those requests, and a commit for each would be slow. So a ceiling is
    stored a stride ahead of them, and after a crash all of it counts as spent.
    """

    def __init__(
        self, writer: Writer, account: int, dollars: float | None, ledger: spending.Ledger
    ) -> None:
        self._writer = writer
        self.account = account
        self.dollars = dollars
        self._spent = self._spent_before = ledger.spent
        self._unconfirmed = max(ledger.unconfirmed, ledger.ceiling - ledger.spent)
        """The worst case of requests that went out and whose cost never came."""
        self._stored_unconfirmed, self._ceiling = ledger.unconfirmed, ledger.ceiling
        self._in_flight = 0.0
        self._runaway = 0.0
        self._holds = 0
        self._in_batches = ledger.in_batches
        self._watched_batches = 0
        self._freed = asyncio.Event()
        self._storing = asyncio.Lock()

    @classmethod
    async def load(cls, writer: Writer, account: int, dollars: float | None) -> Self:
        ledger = await writer.read(lambda db: spending.ledger(db, account))
        return cls(writer, account, dollars, ledger)

    def set_cap(self, dollars: float | None) -> None:
        self.dollars = dollars
        self._freed.set()

    def fits(self, worst: float | None) -> bool:
        if self.dollars is None:
            return True
        if worst is None:
            raise SetupError(
                "The study has a budget, but this model's price is unknown. Set price."
            )
        return self._exposure() + sum(self._in_batches.values()) + worst <= self.dollars

    async def wait_for_room(self, worst: float | None) -> None:
        """Raises `SetupError` when nothing that is under way could free enough."""
        while not self.fits(worst):
            if not (self._holds or self._watched_batches):
                raise SetupError(self._used_up(worst or 0))
            self._freed.clear()
            await self._freed.wait()

    async def hold(self, worst: float | None, runaway: float = 0) -> Held:
        """Sets aside a request's worst case, to `settle` later.

        Beside others it also needs room for all of them to run away. So near the cap they go one
        at a time, and a server that bills more than it should can pass it by one request at most.
        """
        await self._writer.able.wait()  # Nothing is bought that could not be stored.
        await self.wait_for_room(worst)
        while self._holds and not self.fits((worst or 0) + runaway + self._runaway):
            self._freed.clear()
            await self._freed.wait()
            await self.wait_for_room(worst)
        held = Held(worst or 0.0, runaway)
        self._in_flight += held.worst
        self._runaway += runaway
        self._holds += 1
        try:
            await self.secure()
        except BaseException:
            self.settle(held, 0)
            raise
        return held

    def settle(self, held: Held, cost: float | None) -> None:
        """Ends a hold. A cost of None means that it may have been billed in full."""
        self._holds -= 1
        self._in_flight = self._in_flight - held.worst if self._holds else 0.0
        self._runaway = self._runaway - held.runaway if self._holds else 0.0
        self.charge(held.worst, cost)

    def charge(self, worst: float, cost: float | None) -> None:
        if cost is None:
            self._unconfirmed += worst
        else:
            self._spent += cost
        self._freed.set()

    def hold_batch(self, name: str, worst: float) -> None:
        """A batch's own row keeps this amount across a restart."""
        self._in_batches[name] = worst

    def release_batch(self, name: str, worst: float = math.inf) -> None:
        """A part of it or, by default, all that is left. It may be another account's."""
        if (left := self._in_batches.pop(name, 0) - worst) > 0:
            self._in_batches[name] = left
        self._freed.set()

    @contextmanager
    def expecting(self) -> Iterator[None]:
        """While a batch is being seen to, the part that it leaves unspent is worth waiting for."""
        self._watched_batches += 1
        try:
            yield
        finally:
            self._watched_batches -= 1
            self._freed.set()

    async def secure(self) -> None:
        """Returns once the stored ceiling covers all that has been let out."""
        while self.dollars is not None and (need := self._exposure()) > self._ceiling:
            # Long enough to make commits rare, and short enough that a crash forfeits little.
            pace = self._in_flight + (self._spent - self._spent_before) / 20
            stride = max(min(pace, self.dollars / 100), self._in_flight / 4)
            await self._store(self._unconfirmed, max(need, min(need + stride, self.dollars)))

    async def close(self) -> None:
        unconfirmed = self._unconfirmed + self._in_flight
        if self._ceiling or unconfirmed != self._stored_unconfirmed or self._storing.locked():
            await self._store(unconfirmed, 0.0)

    def _exposure(self) -> float:
        return self._spent + self._unconfirmed + self._in_flight

    async def _store(self, unconfirmed: float, ceiling: float) -> None:
        async def store() -> None:
            async with self._storing:
                if 0 < ceiling <= self._ceiling:  # Another sender has just raised it.
                    return
                await self._writer.write(
                    lambda db: spending.save_account(db, self.account, unconfirmed, ceiling)
                )
                self._stored_unconfirmed, self._ceiling = unconfirmed, ceiling

        # The commit goes ahead even if its sender is stopped, so what it stored must be noted.
        await asyncio.shield(store())

    def _used_up(self, worst: float) -> str:
        unsure = self._unconfirmed + sum(self._in_batches.values())
        lost = f", up to ${unsure:.4g} on requests whose cost never came" if unsure > 1e-12 else ""
        return (
            f"The budget of ${self.dollars:g} is used up: ${self._spent:.4g} spent over all the "
            f"study's edits{lost}, and the next request could cost ${worst:.2g}. Raise budget and "
            "run the study again."
        )


class Payer(NamedTuple):
    """The model of a run that a sender's requests are charged to."""

    run: int
    model: str
    budget: Budget
    writer: Writer

    async def past(self) -> spending.Past:
        account = self.budget.account
        return await self.writer.read(lambda db: spending.past(db, account, self.run, self.model))


class Budgets:
    """One for each account, since a run that was replaced may still have requests in flight."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._budgets: dict[int, Budget] = {}
        self._users: Counter[int] = Counter()
        self._turn = asyncio.Lock()

    async def join(self, account: int, dollars: float | None) -> Budget:
        async with self._turn:
            if account not in self._budgets:
                self._budgets[account] = await Budget.load(self._writer, account, dollars)
            self._users[account] += 1
            self._budgets[account].set_cap(dollars)
            return self._budgets[account]

    async def leave(self, account: int) -> None:
        async with self._turn:
            self._users[account] -= 1
            if not self._users[account]:
                await self._budgets.pop(account).close()

    def change(self, account: int, dollars: float | None) -> None:
        if account in self._budgets:
            self._budgets[account].set_cap(dollars)
