"""The hosted accounts that a daemon is using."""

import asyncio
import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from doxa.adapters.hosted.http import Pool
from doxa.adapters.hosted.keys import Keys
from doxa.adapters.hosted.provider import provider_for
from doxa.adapters.hosted.service import Service
from doxa.adapters.models import HostedModel
from doxa.daemon.limits.budget import Payer
from doxa.daemon.limits.gate import Gate
from doxa.daemon.senders.batch_sender import BatchSender
from doxa.daemon.senders.hosted_sender import HostedSender
from doxa.daemon.senders.sender import Outcomes, Sender

LINGER_SECONDS = 60
"""An unused account is kept this long, so that a pause or a new run cannot dodge its limits."""


@dataclass
class Account:
    gate: Gate
    pool: Pool
    senders: int = 0
    expiry: asyncio.Task[None] | None = None

    async def close(self) -> None:
        self.gate.close()
        await self.pool.close()


class Accounts:
    def __init__(self) -> None:
        self._accounts: dict[str, Account] = {}
        self._handovers: Counter[str] = Counter()

    def sender(
        self, settings: HostedModel, handed: Mapping[str, str], payer: Payer, outcomes: Outcomes
    ) -> Sender:
        """`handed` are the variables that the user's shell handed over."""
        provider = provider_for(settings)
        keys = Keys(provider, handed)
        # A key that is read from a file is known by the file, as its token changes by the hour.
        whose = [handed.get(variable, variable) for variable in keys.sent]
        name = hashlib.sha256(repr((provider.url(""), settings.model, whose)).encode()).hexdigest()
        if name not in self._accounts:
            self._accounts[name] = Account(Gate(), Pool(provider.address))
        account = self._accounts[name]
        account.senders += 1
        if account.expiry:
            account.expiry.cancel()
        release = partial(self._release, name, account)
        at_once, in_batches = (
            Service(provider, keys, account.pool, batch=batch) for batch in (False, True)
        )
        live = HostedSender(at_once, account.gate, payer, outcomes, release)
        if provider.BATCH_API is None:
            return live
        # Whatever `batch` now says, batches that are open have been paid for.
        return BatchSender(
            in_batches, payer, outcomes, live, self._handovers, batched=settings.batch
        )

    async def close(self) -> None:
        while self._accounts:
            _, account = self._accounts.popitem()
            if account.expiry:
                account.expiry.cancel()
            await account.close()

    def _release(self, name: str, account: Account) -> None:
        account.senders -= 1
        if not account.senders and name in self._accounts:
            account.expiry = asyncio.create_task(self._expire(name, account))

    async def _expire(self, name: str, account: Account) -> None:
        await asyncio.sleep(LINGER_SECONDS + account.gate.cooling_seconds())
        del self._accounts[name]
        await account.close()
