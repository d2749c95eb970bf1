"""One model of one run: start trials, find or send what they ask, and hand them the replies."""

import asyncio
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from doxa.adapters.types import CallError, Reply
from doxa.client.status import Pace
from doxa.daemon.runs.filtering import REFUSAL, Blocked, has_answered
from doxa.daemon.runs.journal import Cause, Journal, Used
from doxa.daemon.runs.routes import Backends
from doxa.daemon.senders.sender import Call, Outcomes
from doxa.daemon.storage.writer import Writer
from doxa.errors import InputError
from doxa.planning.reuse import came_from
from doxa.sql import records
from doxa.sql.records import StoredReply
from doxa.studies.design.trials import Ask, Dialogue, Traits, Trial
from doxa.studies.replies.answer import Answer

MAX_LOOKUP = 8192
SPARE_TRIALS = 20_000
"""How many trials may wait on requests that others sent, before no more are started."""
MASS_REPLIES, MIN_MASS = 20, 0.005


@dataclass(slots=True, eq=False)
class _Open:
    """A trial that has begun."""

    trial: Trial
    dialogue: Dialogue[Sequence[Answer]]
    lane: "Lane"
    wants: "list[_Want]" = field(default_factory=list)
    used: list[Used] = field(default_factory=list)
    missing: int = 0


@dataclass(slots=True, eq=False)
class _Want:
    cause: Cause
    owner: _Open
    reply: Reply | None = None
    reply_key: str = ""
    """The request's own key, unless that names a stored reply which would not do."""


Claims = dict[str, list[_Want]]
"""For each key being looked up or sent by any run, those who want it. The first sends it."""


class Lane(Outcomes):
    def __init__(
        self, backends: Backends, traits: Traits, journal: Journal, writer: Writer, claims: Claims
    ) -> None:
        self._task, self._traits = backends.bundle.task, traits
        self._journal, self._writer, self._claims = journal, writer, claims
        self._routes = backends.routes(journal.model, self)
        self._sender = self._routes[None].sender
        self._pending: list[_Want] = []
        self._claimed: set[str] = set()
        self._blocked = Blocked()
        self._open = 0
        self._masses: list[float] | None = None
        self._changed = asyncio.Event()
        self._stopping = False

    def pace(self) -> Pace:
        return self._sender.pace()

    def stop(self) -> None:
        self._stopping = True
        self._changed.set()
        for route in self._routes.values():
            if route.served:
                route.served.call_off()

    async def run(self, abandoned: Callable[[], bool]) -> None:
        """Until all trials are done or it is stopped, and the requests in flight have ended."""
        try:
            await self._drive()
        finally:
            self._stopping = True
            try:
                if abandoned() and hasattr(self._sender, "abandon"):
                    await self._sender.abandon()
                for route in self._routes.values():
                    await route.sender.stop(route.grace)
            finally:
                self._hand_over_claims()

    def replied(self, call: Call, reply: Reply, sent_at: float) -> None:
        want = self._claims[call.key][0]
        route = self._routes[want.cause.ask.helper]
        if route.served:
            route.served.note(reply)
        self._journal.replied(want.cause, want.reply_key, reply, sent_at, route.caps.max_tokens)
        self._check_mass(reply)
        self._deliver(call.key, reply, want.reply_key)

    def erred(
        self, call: Call, error: CallError, sent_at: float, cost: float | None = None
    ) -> None:
        self._journal.erred(self._claims[call.key][0].cause, error, sent_at, cost)
        self._blocked.note(call, error, sent_at)

    def gave_up(self, call: Call) -> None:
        # Without its reader a reply stays unread, and does not leave the denominators.
        helper = self._claims[call.key][0].cause.ask.helper
        if helper or not self._blocked.hold(call):
            self._deliver(call.key, Reply() if helper == "reader" else None, call.key)
        elif fault := self._blocked.fault():
            self.halt(fault)
        self._changed.set()

    def halt(self, reason: str) -> None:
        self._journal.halted(reason)
        self.stop()

    async def _drive(self) -> None:
        run, model = self._journal.run, self._journal.model
        done = pl.DataFrame(
            await self._writer.read(lambda db: records.finished_trials(db, run, model))
        )
        self._masses = [] if done.is_empty() and not self._traits.recorded else None
        self._blocked.answered = await self._writer.read(lambda db: has_answered(db, run, model))
        chunks = self._task.chunks(done["trial"])
        more, stride = True, 1
        while not self._stopping and (more or self._open):
            self._changed.clear()
            for call, sent_at in self._blocked.refusals():
                self.replied(call, REFUSAL, sent_at)
            room = self._sender.room()
            if room and more:
                more = await self._start_trials(chunks, max(room, stride))
            if room and self._pending:
                # While every reply is found stored, look up ever more at once.
                stride = 1 if await self._resolve() else min(4 * max(stride, 16), MAX_LOOKUP)
            elif room and (fault := self._blocked.fault(awaited=len(self._claimed))):
                self.halt(fault)
            elif self._open or (more and not room):
                await self._changed.wait()

    async def _start_trials(self, chunks: Iterator[list[Trial]], wanted: int) -> bool:
        """Start whole chunks until so many requests are wanted. False if there are no more."""
        while len(self._pending) < wanted and not self._stopping:
            if self._open - len(self._pending) > SPARE_TRIALS + 20 * len(self._claimed):
                break
            if (chunk := next(chunks, None)) is None:
                return False
            for count, trial in enumerate(chunk):
                self._open += 1
                self._advance(_Open(trial, self._task.conduct(trial, self._traits), self), None)
                if count % 4 == 0:
                    await asyncio.sleep(0)
        return True

    async def _resolve(self) -> bool:
        """Answer pending wants from the database, and send the rest. True if any was sent."""
        wants, self._pending = self._pending, []
        keys = []
        for want in wants:
            waiting = self._claims.setdefault(want.cause.keyed.key, [])
            if not waiting:
                keys.append(want.cause.keyed.key)
            waiting.append(want)
        self._claimed.update(keys)
        # A key is claimed before it is looked up, and the look-up follows all earlier replies.
        stored: dict[str, list[StoredReply]] = {key: [] for key in keys}
        for reply in await self._writer.read(lambda db: records.find_replies(db, keys)):
            stored[reply.request].append(reply)
        unsure = {key: stored.pop(key) for key in keys if self._may_be_stale(key, stored[key])}
        sent = self._reuse_or_send(stored)
        for key in unsure:
            await self._learn_served(key, sent)
        return bool(self._reuse_or_send(unsure) or sent)

    def _may_be_stale(self, key: str, stored: Sequence[StoredReply]) -> bool:
        """Whether other runs' replies must wait until the address has shown what it serves."""
        if not stored or any(reply.run == self._journal.run for reply in stored):
            return False
        served = self._routes[self._claims[key][0].cause.ask.helper].served
        return served is not None and not served.known

    async def _learn_served(self, key: str, sent: Mapping[str | None, Sequence[Call]]) -> None:
        cause = self._claims[key][0].cause
        route = self._routes[cause.ask.helper]
        if (served := route.served) is None:
            return
        # A request that is needed anyway will tell, at no further cost.
        needed = sent.get(cause.ask.helper, ()) if route.prompt_replies else ()
        while not (served.known or self._stopping):
            if any(call.key in self._claimed and call not in self._blocked for call in needed):
                self._changed.clear()
                await self._changed.wait()
            elif fault := await served.ask(cause, self._journal, route.grace):
                self.halt(fault)

    def _reuse_or_send(
        self, stored: Mapping[str, Sequence[StoredReply]]
    ) -> dict[str | None, list[Call]]:
        """Returns what was sent, by its route."""
        calls: dict[str | None, list[Call]] = {}
        for key, replies in stored.items() if not self._stopping else ():
            want = self._claims[key][0]
            _, ask, keyed = want.cause
            if replies and (found := self._choose(replies, ask)):
                self._deliver(key, Reply(*found.content), found.key)
                continue
            want.reply_key = uuid.uuid4().hex if replies else key
            calls.setdefault(ask.helper, []).append(
                Call(key, ask.request._replace(seed=keyed.seed))
            )
        for helper, batch in calls.items():
            self._routes[helper].sender.submit(batch)
        return calls

    def _choose(self, stored: Sequence[StoredReply], ask: Ask) -> StoredReply | None:
        """What the run has paid for stays its own, whatever the address has served since."""
        route = self._routes[ask.helper]
        whole = [reply for reply in stored if route.caps.allow(reply, ask.request)]
        own = [reply for reply in whole if reply.run == self._journal.run]
        others = came_from(whole, route.served.model) if route.served else whole
        return next(iter(own or others), None)

    def _deliver(self, key: str, reply: Reply | None, reply_key: str) -> None:
        self._claimed.remove(key)
        self._blocked.ended(key, reply)
        for want in self._claims.pop(key):
            if want.owner.lane is not self:  # It must judge for itself whether the reply will do.
                want.owner.lane._want_again(want)
                continue
            want.reply, want.reply_key = reply, reply_key
            want.owner.missing -= 1
            if not want.owner.missing:
                self._continue(want.owner)
        self._changed.set()

    def _want_again(self, want: _Want) -> None:
        self._pending.append(want)
        self._changed.set()

    def _continue(self, open_: _Open) -> None:
        replies = [want.reply for want in open_.wants if want.reply is not None]
        if len(replies) == len(open_.wants):
            open_.used += [Used(want.cause.ask, want.reply_key) for want in open_.wants]
            self._advance(open_, replies)
        else:
            self._finish(open_, [Answer(q, "failed") for q in self._task.questions(open_.trial)])
        self._changed.set()

    def _advance(self, open_: _Open, replies: list[Reply] | None) -> None:
        try:
            asks = next(open_.dialogue) if replies is None else open_.dialogue.send(replies)
        except StopIteration as end:
            self._finish(open_, end.value)
        except InputError as error:
            self.halt(str(error))
        else:
            trial = open_.trial
            open_.wants = [
                _Want(Cause(trial, ask, self._routes[ask.helper].keyer(ask, trial)), open_)
                for ask in asks
            ]
            open_.missing = len(asks)
            self._pending += open_.wants

    def _finish(self, open_: _Open, answers: Sequence[Answer]) -> None:
        self._open -= 1
        open_.wants = []  # they point back here, and a cycle would wait for the collector
        self._journal.finished(open_.trial, answers, open_.used)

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

    def _hand_over_claims(self) -> None:
        """Other lanes must now ask for what this one had claimed, and answer nothing for it."""
        for key in self._claimed:
            for want in self._claims.pop(key):
                want.owner.lane._want_again(want)
        for waiting in self._claims.values():
            waiting[:] = [want for want in waiting if want.owner.lane is not self]
        self._claimed.clear()
        self._pending.clear()
