"""For each back end of a lane: its sender, its hashes, and which stored replies will do."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from doxa.adapters import clip
from doxa.adapters.gguf.adapter import GgufAdapter
from doxa.adapters.models import GgufModel, HostedModel, RecordedModel
from doxa.client.terms import CostTerms
from doxa.daemon.runs.served import Served
from doxa.daemon.senders.local_sender import LocalSender
from doxa.daemon.senders.sender import Outcomes, Sender
from doxa.planning.bundle import Bundle
from doxa.planning.request_hash import OutputCaps, RequestHasher


class Route(NamedTuple):
    sender: Sender
    hasher: RequestHasher
    caps: OutputCaps = OutputCaps()
    served: Served | None = None
    """For a hosted model. A local one is known by its files."""
    grace: float = 0
    """A request in flight is paid for, so a pause waits so many seconds for its reply."""
    prompt_replies: bool = True
    """False where they come in batches."""


@dataclass(frozen=True)
class Backends:
    bundle: Bundle
    epoch: int
    cap_raises: int
    terms: CostTerms
    hosted: Callable[[str, HostedModel, Outcomes], Sender]
    """Given the name of the model under study, which pays for its helpers too."""

    def routes(self, name: str, outcomes: Outcomes) -> dict[str | None, Route]:
        """By `Ask.helper`: the model under study, and the back ends that help with its replies."""
        encoder = {"clip": clip.ARCHITECTURE, "weights": clip.WEIGHTS}
        routes: dict[str | None, Route] = {
            None: self._route(name, outcomes, payer=name, shared=False),
            "fallback": Route(
                LocalSender(clip.ClipAdapter(), outcomes, wants=1, batch=64),
                RequestHasher(encoder, self.epoch, None, {}),
            ),
        }
        if reader := self.bundle.prepared.study.reader:
            routes["reader"] = self._route(reader, outcomes, payer=name, shared=True)
        return routes

    def _route(self, name: str, outcomes: Outcomes, *, payer: str, shared: bool) -> Route:
        prepared = self.bundle.prepared
        hasher = RequestHasher.of(prepared, name, self.epoch, shared=shared)
        caps = OutputCaps.of(prepared, name, self.cap_raises)
        if not isinstance(model := prepared.study.models[name], HostedModel):
            return Route(self._local(name, model, outcomes), hasher, caps)
        at_once = partial(self.hosted, payer, model.model_copy(update={"batch": False}))
        served = Served(name, at_once, self.terms.served)
        sender = self.hosted(payer, model, outcomes)
        return Route(sender, hasher, caps, served, model.timeout, not model.batch)

    def _local(self, name: str, model: GgufModel | RecordedModel, outcomes: Outcomes) -> Sender:
        if isinstance(model, RecordedModel):
            return LocalSender(self.bundle.recordings[name], outcomes, wants=4096, batch=8192)
        # Each further replica gets about a chunk of its own.
        wants = 1 + (model.replicas - 1) * self.bundle.task.chunk_trials
        return LocalSender(GgufAdapter(model), outcomes, wants, 512 * model.replicas)
