"""What happens to one model's trials, as rows for the writer and as counts for its status."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from doxa.adapters.types import CallError, Reply
from doxa.client.status import ModelStatus
from doxa.daemon.runs.threads import Threads
from doxa.daemon.storage.writer import Writer
from doxa.planning.request_hash import HashedRequest
from doxa.sql.records import Row
from doxa.studies.data.survey import UNIT
from doxa.studies.design.trials import Ask, Trial
from doxa.studies.replies.answer import Answer

RATE_SECONDS = 30


class Cause(NamedTuple):
    trial: Trial
    ask: Ask
    hashed: HashedRequest


class Used(NamedTuple):
    ask: Ask
    key: str
    """Of the reply."""


class Journal:
    def __init__(
        self, writer: Writer, run: int, status: ModelStatus, on_paid: Callable[[str, float], None]
    ) -> None:
        """`on_paid` is given the model and the cost of each reply that had one."""
        self.run, self.model = run, status.model
        self._writer, self._status, self._on_paid = writer, status, on_paid
        self._marks = deque([(time.monotonic(), status.left)])
        self._threads = Threads()

    def replied(
        self, cause: Cause, key: str, reply: Reply, sent_at: float, max_tokens: int
    ) -> None:
        call = self._call(cause, sent_at)
        call.update(reply._asdict(), key=key, max_tokens=max_tokens)
        self._writer.add("calls", call)
        self._spend(reply.cost)
        if reply.cost:
            self._on_paid(self.model, reply.cost)

    def erred(self, cause: Cause, error: CallError, sent_at: float, cost: float | None) -> None:
        call = self._call(cause, sent_at)
        call.update(key=call["request"], error=str(error), cost=cost)
        self._writer.add("calls", call)
        self._spend(cost)

    def finished(self, trial: Trial, answers: Sequence[Answer], used: Sequence[Used]) -> None:
        add = self._writer.add
        whose: Row = {"run": self.run, "model": self.model, "trial": trial.number}
        for ask, key in used:
            link = {**whose, "step": ask.step, "role": ask.role, "try": ask.attempt, "key": key}
            add("links", link)
        whose.update(condition=trial.condition.number, repeat=trial.repeat, unit=trial.unit[UNIT])
        for answer in answers:
            add("answers", whose | answer._asdict())
        self._threads.end(trial.number)
        failed = any(answer.status == "failed" for answer in answers)
        self._writer.then(self._count_failed if failed else self._count_done)

    def halted(self, reason: str) -> None:
        self._status.halted = self._status.halted or reason

    def measure_rate(self) -> None:
        """Over the last half minute, or since the last progress before that."""
        now, status, marks = time.monotonic(), self._status, self._marks
        if status.left != marks[-1][1]:
            marks.append((now, status.left))
        while len(marks) > 2 and now - marks[1][0] > RATE_SECONDS:
            marks.popleft()
        since, left = marks[0]
        status.rate = (left - status.left) / (now - since) if left > status.left else None
        status.seconds_left = status.left / status.rate if status.rate else None

    def _call(self, cause: Cause, sent_at: float) -> Row:
        trial, ask, prompt = cause.trial, cause.ask, cause.hashed.prompt
        return {
            "request": cause.hashed.hash,
            "run": self.run,
            "model": self.model,
            "trial": trial.number,
            "arm": trial.condition.arm,
            "unit": trial.unit[UNIT],
            "question": ask.question if ask.in_block else trial.question,
            "step": ask.step,
            "role": ask.role,
            "try": ask.attempt,
            "sent_at": int(sent_at * 1e6),
            **(self._threads.columns(trial.number, prompt) if ask.is_turn else {"prompt": prompt}),
        }

    def _spend(self, cost: float | None) -> None:
        if cost is not None:
            self._status.cost = (self._status.cost or 0) + cost

    def _count_done(self) -> None:
        self._status.done += 1

    def _count_failed(self) -> None:
        self._status.failed += 1
