"""Whatever a researcher does, in whatever order, the bill and the answers stay right.

DOXA_SEQUENCES=40 tries more sequences than the usual two.
"""

import json
import os
import random
import re
import signal
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace

import pytest

from doxa.daemon.runs import served
from doxa.errors import InputError
from tests.daemon.researcher import Researcher
from tests.hosted.formats import Says

STEPS = 30
EDITS = {
    "groups": [(), ("party",)],
    "variable": ["vote", "choice", "ballot"],
    "id": [True, False],
    "ending": ["", "/"],
    "question": ["Who did you vote for?", "Whom did you vote for?"],
    "sample": [16, 24, None],
    "model": ["m", "n"],
}
SAYS = {"old": "Lee", "new": "Moss"}
"""Each version of a model has an answer of its own."""
LONG = 150
"""Tokens that every fifth person's reply needs, which is more than a first try allows."""


@dataclass
class Run:
    account: int
    draft: object
    fresh: bool
    versions: set
    """Those that the address has served since the run began."""


class Sequence:
    """Keeps its own books. Each account has its own key, so the server can tell them apart."""

    def __init__(self, doxa, server, monkeypatch, seed):
        self.doxa, self.client, self.server = doxa, doxa.client, server
        self.lots, self.setenv = random.Random(seed), monkeypatch.setenv
        self.version, self.max_tokens, self.steps = "old", 60, []
        self.runs = {}  # by number, in the order in which they were last submitted
        self.budgets = [0]  # the highest that each account has had
        self.replies = {}  # for each request, the model that answered and the cap that cut it
        self.paid, self.counted, self.bills = set(), 0, Counter()
        server.answer, server.latency = self.answer, 0.03
        price = {"input": 1000, "output": 100}
        self.me = Researcher(doxa, server, price=price, budget=1.5, settings=self.settings())

    def answer(self, asked):
        self.server.serves = f"{asked.body['model']}-{self.version}"
        needs = LONG if re.search(r"am \d*[05] ", asked.prompt) else 1
        cut = asked.cap < needs
        self.replies[id(asked)] = self.server.serves, cut and asked.cap
        if cut:
            return Says("", finish="length", output_tokens=needs)
        return Says(SAYS[self.version], output_tokens=needs)

    def settings(self):
        given = {"reasoning": "none", "key_env": "ACCOUNT", "concurrency": 3}
        return (*given.items(), ("max_tokens", self.max_tokens))

    def step(self):
        weights = {
            self.run: 5, self.edit: 5, self.rename: 2, self.fresh: 2, self.raise_budget: 4,
            self.change_cap: 1, self.swap_model: 1, self.wait: 4, self.retry: 2, self.pause: 2,
            self.resume: 2, self.cancel: 1, self.delete: 2, self.kill: 2,
        }  # fmt: skip
        (action,) = self.lots.choices(list(weights), weights.values())
        self.steps.append(action.__name__)
        action()
        self.check_bills()

    def run(self, fresh=False):
        draft = replace(self.me.draft, budget=None)
        account = [*self.runs.values()][-1].account if self.runs else len(self.budgets) - 1
        same = [n for n, run in self.runs.items() if (run.account, run.draft) == (account, draft)]
        latest = next(iter(same or reversed(self.runs)), None)
        going_on = latest is not None and self.runs[latest].fresh
        if going_on:
            self.steer(self.client.pause, latest)  # or it might end between the look and the run
            going_on = self.client.status(latest).unfinished
        if fresh and not going_on:
            account = len(self.budgets)
            self.budgets.append(0)
        self.budgets[account] = max(self.budgets[account], self.me.draft.budget)
        self.setenv("ACCOUNT", f"account-{account}")
        number = self.me.start(fresh=fresh)
        new = Run(account, draft, fresh or going_on, {self.version})
        self.runs[number] = self.runs.pop(number, new)
        assert self.runs[number].account == account
        running = [s.run for s in self.client.statuses() if s.status == "running"]
        assert running in ([], [number])

    def fresh(self):
        self.run(fresh=True)

    def edit(self):
        key = self.lots.choice(list(EDITS))
        self.me.edit(**{key: self.lots.choice(EDITS[key])})
        self.steps.append(f"{key}={getattr(self.me.draft, key)}")
        self.run()

    def rename(self):
        self.me.edit(file=f"study-{len(self.steps)}.toml")
        self.run()

    def raise_budget(self):
        self.me.edit(budget=self.me.draft.budget + 1)
        self.run()

    def change_cap(self):
        self.max_tokens = self.lots.choice([50, 60, 70])
        self.me.edit(settings=self.settings())
        self.run()

    def swap_model(self):
        self.wait()
        self.version = "new" if self.version == "old" else "old"
        for run in self.runs.values():
            run.versions.add(self.version)

    def wait(self):
        for status in self.client.statuses():
            if status.active:
                self.doxa.wait(run=status.run)

    def steer(self, command, number=None):
        """Most often the latest run. Its state may not allow the command."""
        if self.runs:
            number = number or self.lots.choice([*self.runs, *[[*self.runs][-1]] * len(self.runs)])
            self.setenv("ACCOUNT", f"account-{self.runs[number].account}")
            with suppress(InputError):
                command(number)
                return number
        return None

    def retry(self):
        self.steer(self.client.retry)

    def pause(self):
        self.steer(self.client.pause)

    def resume(self):
        self.steer(self.client.resume)

    def cancel(self):
        self.steer(self.client.cancel)

    def delete(self):
        self.wait()
        self.check_bills()
        self.runs.pop(self.steer(self.client.delete), None)
        self.forgive_what_is_not_stored()

    def kill(self):
        done = {status.run: status.models[0].done for status in self.client.statuses()}
        with suppress(FileNotFoundError, ConnectionError):
            os.kill(self.doxa.daemon_pid(), signal.SIGKILL)
        while self.server.in_flight or self.client.stop():
            pass
        assert all(s.models[0].done >= done[s.run] for s in self.client.statuses())
        self.check_bills()
        self.forgive_what_is_not_stored()

    def forgive_what_is_not_stored(self):
        rows = self.doxa.sql(
            """select calls.run, prompt, served_model, finish, output_tokens
            from store.calls where error is null"""
        )
        self.paid &= {
            (
                self.runs[row["run"]].account,
                row["served_model"],
                in_any_order(json.loads(row["prompt"])[-1]["content"]),
                row["finish"] == "length" and row["output_tokens"],
            )
            for row in rows
        }

    def check_bills(self):
        billed = [asked for asked in self.server.log if asked.billed]
        for asked in billed[self.counted :]:
            account = int(asked.headers["authorization"].rpartition("-")[2])
            self.bills[account] += (asked.billed[0] * 1000 + asked.billed[1] * 100) / 1e6
            assert self.bills[account] <= self.budgets[account], self.steps
            if asked.prompt != served.PROMPT:
                model, cut_at = self.replies[id(asked)]
                request = account, model, in_any_order(asked.messages[-1][1]), cut_at
                assert request not in self.paid, self.steps
                self.paid.add(request)
        self.counted = len(billed)

    def check_answers(self):
        rows = self.doxa.sql(
            """select distinct answers.run, answer, served_model
            from store.answers join store.links using (run, model, trial)
            join store.calls using (key) where status = 'ok' and finish = 'stop'"""
        )
        for row in rows:
            run, (model, version) = self.runs[row["run"]], row["served_model"].split("-")
            assert (model, row["answer"]) == (run.draft.model, SAYS[version]), self.steps
            assert version in run.versions, self.steps


def in_any_order(prompt):
    """The same for two prompts that differ only in the order of their options."""
    return tuple(sorted(re.sub(r"^[A-C]\. ", "", line) for line in prompt.splitlines()))


@pytest.mark.parametrize("seed", range(int(os.environ.get("DOXA_SEQUENCES", 2))))
def test_no_sequence_passes_the_budget_pays_twice_or_borrows_an_answer(
    doxa, server, monkeypatch, seed
):
    sequence = Sequence(doxa, server, monkeypatch, seed)
    sequence.run()
    for _ in range(STEPS):
        sequence.step()
        sequence.check_answers()
    sequence.wait()
    sequence.check_bills()
    sequence.check_answers()
    assert sequence.counted > 20
