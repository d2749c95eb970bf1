"""The sender and the keys that go with each kind of model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from doxa.adapters import clip
from doxa.adapters.gguf.adapter import GgufAdapter
from doxa.adapters.recorded import RecordedAdapter
from doxa.adapters.settings import GgufModel, HostedModel, RecordedModel
from doxa.daemon.bundle import Bundle
from doxa.daemon.keying import Keyer
from doxa.daemon.local_sender import LocalSender
from doxa.daemon.sending import Outcomes, Sender
from doxa.studies.task import CHUNK_UNITS


class Route(NamedTuple):
    sender: Sender
    keyer: Keyer


@dataclass(frozen=True)
class Backends:
    bundle: Bundle
    epoch: int
    hosted: Callable[[str, HostedModel, Outcomes], Sender]

    def routes(self, name: str, outcomes: Outcomes) -> dict[str | None, Route]:
        """By `Ask.helper`: the model under study, and the back ends that help with its replies."""
        prepared = self.bundle.prepared
        encoder = {"clip": clip.ARCHITECTURE, "weights": clip.WEIGHTS}
        routes: dict[str | None, Route] = {
            None: Route(self._sender(name, outcomes), Keyer.of(prepared, name, self.epoch)),
            "clip": Route(
                LocalSender(clip.ClipAdapter(), outcomes, wants=1, batch=64),
                Keyer(encoder, self.epoch, prepared.study.seed, samples=False),
            ),
        }
        if reader := prepared.study.design.reader:
            # With no draw in the key, it is shown each distinct reply once.
            keyer = Keyer(prepared.source(reader), self.epoch, prepared.study.seed, samples=False)
            routes["reader"] = Route(self._sender(reader, outcomes), keyer)
        return routes

    def _sender(self, name: str, outcomes: Outcomes) -> Sender:
        match self.bundle.prepared.study.models[name]:
            case GgufModel() as model:
                # Each further replica gets about a chunk of its own.
                wants = 1 + (model.replicas - 1) * CHUNK_UNITS * len(self.bundle.task.conditions)
                return LocalSender(GgufAdapter(model), outcomes, wants, 512 * model.replicas)
            case RecordedModel():
                adapter = RecordedAdapter(self.bundle.inputs[f"recorded:{name}"])
                return LocalSender(adapter, outcomes, wants=4096, batch=8192)
            case HostedModel() as model:
                return self.hosted(name, model, outcomes)
