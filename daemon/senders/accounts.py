"""The hosted accounts that a daemon is using."""

import asyncio
import hashlib
import os
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from doxa.adapters.hosted.http import Pool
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
        self, settings: HostedModel, key: str | None, payer: Payer, outcomes: Outcomes
    ) -> Sender:
        provider = provider_for(settings)
        name = hashlib.sha256(repr((provider.url(""), settings.model, key)).encode()).hexdigest()
        if name not in self._accounts:
            self._accounts[name] = Account(Gate(), Pool(provider.address))
        account = self._accounts[name]
        account.senders += 1
        if account.expiry:
            account.expiry.cancel()
        release = partial(self._release, name, account)
        at_once, in_batches = (
            Service(provider_for(settings.model_copy(update={"batch": batch})), key, account.pool)
            for batch in (False, True)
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


def find_key(variable: str) -> str | None:
    """A key that no client has handed over: the systemd credential with the variable's name.

    Never from the environment, which is that of whichever shell happened to start the daemon.
    """
    if folder := os.environ.get("CREDENTIALS_DIRECTORY"):
        for file in Path(folder).iterdir():
            # A folder loaded as the credential "keys" gives files named keys_NAME.
            if file.name in (variable, f"keys_{variable}"):
                return file.read_text().strip()
    return None
