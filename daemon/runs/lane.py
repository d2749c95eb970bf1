"""One model of one run: start trials, find or send what they ask, and hand them the replies."""

import asyncio
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import polars as pl

from doxa.adapters.types import CallError, Reply
from doxa.client.status import Pace
from doxa.daemon.runs.filtering import REFUSAL, Blocked
from doxa.daemon.runs.journal import Cause, Journal, Used
from doxa.daemon.runs.rounds import Rounds
from doxa.daemon.runs.routes import Backends
from doxa.daemon.senders.sender import Call, Outcomes
from doxa.daemon.storage.writer import Writer
from doxa.errors import InputError
from doxa.planning.request_hash import came_from
from doxa.sql import records, spending
from doxa.sql.records import StoredReply
from doxa.studies.design.trials import NO_REPLY, Ask, Dialogue, Traits, Trial
from doxa.studies.replies.answer import Answer

MAX_LOOKUP = 8192
SPARE_TRIALS = 20_000
"""How many trials may wait on requests that others sent, before no more are started."""
SHORTEST_TURN, LONGEST_TURN = 0.0002, 0.01
"""Seconds for which it starts trials before the event loop goes round."""
MASS_REPLIES, MIN_MASS = 20, 0.005
"""A model whose first replies put less probability on the options has been asked badly."""


class Claims:
    """The requests that some lane is looking up or sending, so that no other buys them too."""

    def __init__(self) -> None:
        self._claimed: set[str] = set()
        self._waiting: dict[str, list[tuple[Callable[[Cause], None], Cause]]] = {}

    def claim(self, cause: Cause, hand_back: Callable[[Cause], None]) -> bool:
        """If another lane has the request, the cause is handed back once that lane is done. Each
        lane must judge for itself whether the stored reply will do."""
        request_hash = cause.hashed.hash
        if request_hash in self._claimed:
            self._waiting.setdefault(request_hash, []).append((hand_back, cause))
            return False
        self._claimed.add(request_hash)
        return True

    def release(self, request_hash: str) -> None:
        self._claimed.remove(request_hash)
        for hand_back, cause in self._waiting.pop(request_hash, ()):
            hand_back(cause)

    def forget(self, hand_back: Callable[[Cause], None]) -> None:
        for waiting in self._waiting.values():
            waiting[:] = [(other, cause) for other, cause in waiting if other != hand_back]


@dataclass(slots=True, eq=False)
class OpenTrial:
    trial: Trial
    dialogue: Dialogue[Sequence[Answer]]
    used: list[Used] = field(default_factory=list)
    causes: Sequence[Cause] = ()
    """What its present step asks."""
    replies: dict[str, tuple[Reply | None, str]] = field(default_factory=dict)
    """By the request's hash, each with the id that it is stored under."""
    missing: int = 0


class LaneState(Enum):
    STARTING_TRIALS = auto()
    FINISHING_TRIALS = auto()
    BETWEEN_ROUNDS = auto()
    """It has asked all that is not withheld, and keeps its model loaded."""
    STOPPING = auto()


class Lane(Outcomes):
    """What a trial asks is pending, then claimed while it is looked up or sent, then delivered."""

    def __init__(
        self, backends: Backends, traits: Traits, journal: Journal, writer: Writer, claims: Claims
    ) -> None:
        self._task, self._traits = backends.bundle.task, traits
        self.journal, self._writer, self._claims = journal, writer, claims
        self._routes = backends.routes(journal.model, self)
        self._sender = self._routes[None].sender
        self._state = LaneState.STARTING_TRIALS
        self._open: dict[int, OpenTrial] = {}
        self._pending: list[Cause] = []
        self._claimed: dict[str, list[Cause]] = {}
        """By the request's hash. It is sent for the first cause, and answers them all."""
        self._blocked = Blocked()
        self._masses: list[float] | None = None
        self._changed = asyncio.Event()

    def pace(self) -> Pace:
        if self.is_between_rounds and len(self._task.study.studied) > 1:
            return Pace(waiting="it has ended this round, and waits for the other models")
        return self._sender.pace()

    @property
    def is_between_rounds(self) -> bool:
        return self._state is LaneState.BETWEEN_ROUNDS

    def start_round(self) -> None:
        if self.is_between_rounds:
            self._state = LaneState.STARTING_TRIALS
            self._changed.set()

    def stop(self) -> None:
        self._state = LaneState.STOPPING
        self._changed.set()
        for route in self._routes.values():
            if route.served:
                route.served.call_off()

    async def run(
        self, abandoned: Callable[[], bool], rounds: Rounds | None, on_rest: Callable[[], None]
    ) -> None:
        """Until all trials are done or it is stopped, and the requests in flight have ended.

        With `rounds`, it calls `on_rest` after each, and waits to be started again or stopped.
        """
        try:
            await self._drive(rounds)
            while rounds and self._state is not LaneState.STOPPING:
                self._state = LaneState.BETWEEN_ROUNDS
                on_rest()
                while self.is_between_rounds:
                    self._changed.clear()
                    await self._changed.wait()
                await self._drive(rounds)
        finally:
            self._state = LaneState.STOPPING
            try:
                if abandoned():
                    await self._sender.abandon()
                for route in self._routes.values():
                    await route.sender.stop(route.grace)
            finally:
                self._claims.forget(self._ask_again)
                for request_hash in self._claimed:
                    self._claims.release(request_hash)
                self._claimed.clear()

    def replied(self, call: Call, reply: Reply, sent_at: float) -> None:
        cause, reply_id = self._claimed[call.hash][0], call.reply_id or call.hash
        route = self._routes[cause.ask.helper]
        if route.served:
            route.served.note(reply)
        self.journal.replied(cause, reply_id, reply, sent_at, route.caps.max_tokens)
        self._check_mass(reply)
        self._deliver(call.hash, reply, reply_id)

    def erred(
        self, call: Call, error: CallError, sent_at: float, cost: float | None = None
    ) -> None:
        self.journal.erred(self._claimed[call.hash][0], error, sent_at, cost)
        self._blocked.note(call, error, sent_at)

    def gave_up(self, call: Call) -> None:
        # Without its reader a reply stays unread, and does not leave the denominators.
        helper = self._claimed[call.hash][0].ask.helper
        if helper or not self._blocked.hold(call):
            self._deliver(call.hash, Reply() if helper == "reader" else None, call.hash)
        elif fault := self._blocked.fault():
            self.halt(fault)
        self._changed.set()

    def halt(self, reason: str) -> None:
        self.journal.halted(reason)
        self.stop()

    async def _drive(self, rounds: Rounds | None) -> None:
        run, model = self.journal.run, self.journal.model
        done = pl.DataFrame(
            await self._writer.read(lambda db: records.finished_trials(db, run, model))
        )
        self._masses = [] if done.is_empty() and not self._traits.recorded else None
        self._blocked.answered = await self._writer.read(
            lambda db: spending.has_answered(db, run, model)
        )
        skipped = pl.concat([done["trial"], rounds.withheld]) if rounds else done["trial"]
        chunks = self._task.chunks(skipped)
        stride = 1
        while self._state is not LaneState.STOPPING:
            if self._state is LaneState.FINISHING_TRIALS and not self._open:
                return
            self._changed.clear()
            for call, sent_at in self._blocked.refusals():
                self.replied(call, REFUSAL, sent_at)
            room = self._sender.room()
            if room:
                await self._start_trials(chunks, max(room, stride))
            if room and self._pending:
                # While every reply is found stored, look up ever more at once.
                stride = 1 if await self._resolve() else min(4 * max(stride, 16), MAX_LOOKUP)
            elif room and (fault := self._blocked.fault(awaited=len(self._claimed))):
                self.halt(fault)
            elif self._open or (self._state is LaneState.STARTING_TRIALS and not room):
                await self._changed.wait()

    async def _start_trials(self, chunks: Iterator[list[Trial]], wanted: int) -> None:
        """Start whole chunks until so many requests are pending."""
        turn_ends = time.monotonic() + SHORTEST_TURN
        while len(self._pending) < wanted and self._state is LaneState.STARTING_TRIALS:
            if len(self._open) - len(self._pending) > SPARE_TRIALS + 20 * len(self._claimed):
                return
            if (chunk := next(chunks, None)) is None:
                self._state = LaneState.FINISHING_TRIALS
                return
            for trial in chunk:
                self._open[trial.number] = OpenTrial(trial, self._task.conduct(trial, self._traits))
                self._advance(self._open[trial.number], None)
                if time.monotonic() > turn_ends:
                    turn_ends = await _next_turn()
            if not self._open:
                # Trials that ask nothing, as a recording's, would outrun the writer.
                await self._writer.read(lambda _: None)

    async def _resolve(self) -> bool:
        """Answer what is pending from the database, and send the rest. True if any was sent."""
        causes, self._pending = self._pending, []
        stored: dict[str, list[StoredReply]] = {}
        for cause in causes:
            request_hash = cause.hashed.hash
            if request_hash in self._claimed:
                self._claimed[request_hash].append(cause)
            elif self._claims.claim(cause, self._ask_again):
                self._claimed[request_hash], stored[request_hash] = [cause], []
        # A request is claimed before it is looked up, and the look-up follows all earlier replies.
        hashes = list(stored)
        for reply in await self._writer.read(lambda db: records.find_replies(db, hashes)):
            stored[reply.request].append(reply)
        unsure = {each: stored.pop(each) for each in hashes if self._is_unsure(each, stored[each])}
        sent = self._reuse_or_send(stored)
        for request_hash in unsure:
            await self._learn_served(self._claimed[request_hash][0], sent)
        return bool(self._reuse_or_send(unsure) or sent)

    def _is_unsure(self, request_hash: str, stored: Sequence[StoredReply]) -> bool:
        """Whether other runs' replies must wait until the address has shown what it serves."""
        if not stored or any(reply.run == self.journal.run for reply in stored):
            return False
        served = self._routes[self._claimed[request_hash][0].ask.helper].served
        return served is not None and not served.known

    async def _learn_served(self, cause: Cause, sent: Mapping[str | None, Sequence[Call]]) -> None:
        route = self._routes[cause.ask.helper]
        if (served := route.served) is None:
            return
        # A request that is needed anyway will tell, at no further cost.
        needed = sent.get(cause.ask.helper, ()) if route.prompt_replies else ()
        while not served.known and self._state is not LaneState.STOPPING:
            if any(call.hash in self._claimed and call not in self._blocked for call in needed):
                self._changed.clear()
                await self._changed.wait()
            elif fault := await served.ask(cause, self.journal, route.grace):
                self.halt(fault)

    def _reuse_or_send(
        self, stored: Mapping[str, Sequence[StoredReply]]
    ) -> dict[str | None, list[Call]]:
        """Returns what was sent, by its route."""
        calls: dict[str | None, list[Call]] = {}
        if self._state is LaneState.STOPPING:
            return calls
        for request_hash, replies in stored.items():
            cause = self._claimed[request_hash][0]
            if replies and (found := self._choose(replies, cause.ask)):
                self._deliver(request_hash, Reply(*found.content), found.key)
                continue
            request = cause.ask.request._replace(seed=cause.hashed.seed)
            call = Call(request_hash, request, uuid.uuid4().hex if replies else None)
            calls.setdefault(cause.ask.helper, []).append(call)
        for helper, batch in calls.items():
            self._routes[helper].sender.submit(batch)
        return calls

    def _choose(self, stored: Sequence[StoredReply], ask: Ask) -> StoredReply | None:
        """What the run has paid for stays its own, whatever the address has served since."""
        route = self._routes[ask.helper]
        whole = [reply for reply in stored if route.caps.allow(reply, ask.request)]
        own = [reply for reply in whole if reply.run == self.journal.run]
        others = came_from(whole, route.served.model) if route.served else whole
        return next(iter(own or others), None)

    def _deliver(self, request_hash: str, reply: Reply | None, reply_id: str) -> None:
        self._claims.release(request_hash)
        self._blocked.ended(request_hash, reply)
        for cause in self._claimed.pop(request_hash):
            open_ = self._open[cause.trial.number]
            open_.replies[request_hash] = reply, reply_id
            open_.missing -= 1
            if not open_.missing:
                self._continue(open_)
        self._changed.set()

    def _ask_again(self, cause: Cause) -> None:
        self._pending.append(cause)
        self._changed.set()

    def _continue(self, open_: OpenTrial) -> None:
        replies, used = [], []
        for cause in open_.causes:
            reply, reply_id = open_.replies[cause.hashed.hash]
            if reply is None and cause.ask.in_block:
                replies.append(NO_REPLY)
                continue
            if reply is None:
                failed = [Answer(q, "failed") for q in self._task.questions(open_.trial)]
                self._finish(open_, failed)
                return
            replies.append(reply)
            used.append(Used(cause.ask, reply_id))
        open_.used += used
        self._advance(open_, replies)

    def _advance(self, open_: OpenTrial, replies: list[Reply] | None) -> None:
        try:
            asks = next(open_.dialogue) if replies is None else open_.dialogue.send(replies)
        except StopIteration as end:
            self._finish(open_, end.value)
        except InputError as error:
            self.halt(str(error))
        else:
            trial = open_.trial
            open_.causes = [Cause(trial, a, self._routes[a.helper].hasher(a, trial)) for a in asks]
            open_.replies, open_.missing = {}, len(asks)
            self._pending += open_.causes

    def _finish(self, open_: OpenTrial, answers: Sequence[Answer]) -> None:
        del self._open[open_.trial.number]
        self.journal.finished(open_.trial, answers, open_.used)

    def _check_mass(self, reply: Reply) -> None:
        if self._masses is None or reply.probabilities is None:
            return
        self._masses.append(sum(reply.probabilities))
        if len(self._masses) == MASS_REPLIES:
            mass, self._masses = sum(self._masses) / MASS_REPLIES, None
            if mass < MIN_MASS:
                self.halt(
                    f"its first replies put only {mass:.2%} of their probability on the options. "
                    'Reword the prompt, or use answer = "text"; resuming goes on regardless'
                )


async def _next_turn() -> float:
    """Lets all other work go first, and returns when the new turn ends.

    It lasts half as long as that work took. Fixed turns would either hold up the replies of a slow
    service, or leave a fast one with nothing to send while the next requests are looked up.
    """
    began = time.monotonic()
    await asyncio.sleep(0)
    now = time.monotonic()
    return now + min(max((now - began) / 2, SHORTEST_TURN), LONGEST_TURN)
